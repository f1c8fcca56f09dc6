"""The law of a residual: a size that varies from row to row, times one shape.

A further process learns the mean of |residual| from the columns and the prediction, under the gamma
likelihood. The shape is the empirical law of residual/size, with each size held out too.

Two measurements of one thing predict each other, so their residuals are equal but for the sign.
The sizes are therefore learned as the cautious process is, without each row's nearest.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from .._base.types import Array
from .._stored.plain import Record
from ..table.quantity import quantity_groups
from ..tuning.observations import Observations
from .cautious import learn_cautious
from .conditioning import Problem, condition
from .fitting import Fit, start_kernel
from .kernel.features import TrainingRows
from .leaving_out import neighbours
from .likelihoods.gamma import Gamma
from .model import Process
from .plan import make_plan
from .readout import Readout
from .solvers import choose_solver
from .training_set import TrainingSet

#: The sizes are learned on at most so many rows.
MAX_ROWS = 3000

#: The sizes' expected noise over their signal. One residual tells little of its size.
SIZE_NOISE = 8.0

#: A residual counts as at most this many times the ninth decile, or a few wild ones would decide.
LARGEST = 8

#: This share of the mean residual is added to each, since the likelihood takes no zeros.
FLOOR = 0.01

#: Past the largest residuals, the tails are those of Student's t with so many degrees of freedom.
TAIL_FREEDOM = 5


@dataclass(frozen=True)
class Shape(Record, tag="shape"):
    """An empirical law: sorted `residuals`, and the t-`scores` of their ranks."""

    residuals: Array
    scores: Array

    @classmethod
    def of(cls, residuals: Array, masses: Array) -> Shape:
        """Return that of residuals which count as so many draws."""
        order = np.argsort(residuals)
        ranks = (np.cumsum(masses[order]) - masses[order] / 2 + 0.5) / (masses.sum() + 1)
        return cls(residuals[order], stdtrit(TAIL_FREEDOM, ranks))

    def quantiles(self, levels: Array) -> Array:
        """Each tail goes on along the line from the median through its last residual."""
        wanted, curve = stdtrit(TAIL_FREEDOM, levels), (self.scores, self.residuals)
        inside = wanted.clip(self.scores[0], self.scores[-1])
        found, median = np.interp(inside, *curve), np.interp(0, *curve)
        return found + (found - median) * (wanted - inside) / np.where(inside == 0, 1, inside)


@dataclass(frozen=True)
class Noise(Record, tag="noise"):
    """The process of the log size, and a shape for each process of the fit."""

    sizes: Process
    shapes: list[Shape]

    @classmethod
    def learn(cls, fit: Fit, seen: Observations, f: Array, residuals: Array) -> Noise:
        """Learn from observations with their held-out `f`, and each process's `residuals`."""
        numbers = np.unique(seen.rows)[:MAX_ROWS]
        kept = seen.rows <= numbers[-1]
        seen, f, residuals = seen[kept], f[kept], residuals[:, kept]
        sizes = np.abs(residuals)
        sizes = np.minimum(sizes, LARGEST * np.quantile(sizes, 0.9, axis=1, keepdims=True))
        units = sizes @ seen.masses / seen.masses.sum() + 1e-300
        sizes = np.mean(sizes / units[:, None], axis=0) + FLOOR
        places = np.searchsorted(numbers, seen.rows)
        seen = replace(seen, rows=places, targets=sizes[:, None], weights=seen.tempered)

        first = fit.model.processes[0].posterior
        layout, rows = first.kernel.layout, _with_predictions(fit, numbers, places, f)
        start = start_kernel((layout.depth, layout.activation), layout.n_columns + 1, rows, 0.0)
        plan = make_plan(len(rows), 1, replace(fit.options, solver="auto"), mild=True)  # By FLOOR.
        data = TrainingSet(rows.features, seen, np.arange(len(rows)))
        problem = Problem(Gamma(), np.log(seen.mean), rows, data, plan)
        way = neighbours(first.kernel, replace(data, features=first.rows.features[numbers]), plan)
        way = way._replace(whole_up_to=2.5)
        kernel = learn_cautious(start.expecting(SIZE_NOISE), problem, way)
        found = condition(kernel, problem, choose_solver(plan, kernel, rows), way)

        held = found.held_out  # It has the parts of the observations on some of the rows.
        judged = np.flatnonzero(np.isin(places, held.observations.rows))
        sources = judged[seen[judged].split()[0]]
        left = residuals[:, sources] / np.exp(held.outputs[:, 0])
        process = Process(found.posterior, problem.mean, found.amplitude, Readout.identity())
        return cls(process, [Shape.of(each, held.observations.masses) for each in left])

    def quantiles(self, values: Array, f: Array, factors: Array, levels: Array) -> Array:
        """Return those of the residuals, summed over the processes with their `factors`."""
        log_sizes = self.sizes.outputs(self.sizes.posterior.rows.encode(np.c_[values, f]))[0]
        return np.exp(log_sizes) * (factors.T @ [shape.quantiles(levels) for shape in self.shapes])


def _with_predictions(fit: Fit, numbers: Array, places: Array, f: Array) -> TrainingRows:
    """Return some training rows, with the mean of their observations' f as one more column."""
    rows, column = fit.model.rows, len(fit.encoding.columns)
    predictions = np.bincount(places, f) / np.bincount(places)
    more = [replace(g, column=column) for g in quantity_groups(predictions, rows.values.shape[1])]
    return TrainingRows(rows.groups + more, np.c_[rows.values[numbers], predictions])
