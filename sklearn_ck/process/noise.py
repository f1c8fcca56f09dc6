"""The law of a residual: a size that varies from row to row, times one shape.

A second process learns the mean of |residual| from the columns and the prediction, under the gamma
likelihood. The shape is the empirical law of residual/size, with each size held out too.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import stdtrit

from .._base.types import Array
from .._stored.formats import Versioned
from ..table.numbers import Numbers
from ..table.schema import Feature
from .fitting import Task
from .likelihoods import Gamma
from .model import Model

_EVALUATIONS = 12

#: This share of the mean residual is added to each, since the likelihood takes no zeros.
_FLOOR = 0.05

#: Past the largest residuals, the tails are those of Student's t with so many degrees of freedom.
_TAILS = 5


@dataclass(frozen=True)
class Noise(Versioned):
    """The model of log size; and the shape, as sorted `residuals` and their ranks' t-`scores`."""

    sizes: Model
    residuals: Array
    scores: Array

    @classmethod
    def fit(cls, task: Task, values: Array, f: Array, residuals: Array, sources: Array) -> Noise:
        """Learn from the distinct rows' `values`, and each event's held-out `f` and residual.

        A residual that repeats its source's teaches nothing of the size, and takes the source's.
        """
        events, likelihood = task.events, Gamma()
        own, among_own = np.unique(sources, return_inverse=True)
        teaching, used = task.only(own)
        unit = np.average(np.abs(residuals), weights=events.masses) or 1
        targets = np.abs(residuals[own]) / unit + _FLOOR
        second = _task_of_sizes(teaching, values[used], f[own], targets)
        method = second.by_evidence(likelihood, _EVALUATIONS, neighbours=False)
        variables, fit = second.cross_fit(method, partial(second.solve, likelihood=likelihood))

        judged = task.judged[sources]
        left = (residuals / np.exp(fit.outputs[among_own, 0]))[judged]
        order = np.argsort(left)
        masses = events.masses[judged][order]
        ranks = (np.cumsum(masses) - masses / 2 + 0.5) / (masses.sum() + 1)  # i/(n + 1), if even.
        sizes = Model(second, [variables], [fit.posterior], [1.0], fit.mean)
        return cls(sizes, left[order], stdtrit(_TAILS, ranks))

    def quantiles(self, values: Array, f: Array, levels: Array) -> Array:
        """Return those of a new residual, with a column for each level."""
        wanted, curve = stdtrit(_TAILS, levels), (self.scores, self.residuals)
        inside = wanted.clip(self.scores[0], self.scores[-1])
        shape, median = np.interp(inside, *curve), np.interp(0, *curve)
        # Each tail goes on along the line from the median through its last residual.
        shape += (shape - median) * (wanted - inside) / np.where(inside == 0, 1, inside)
        return np.exp(self.sizes.outputs(self.sizes.encode(np.c_[values, f]))) * shape


def _task_of_sizes(task: Task, values: Array, f: Array, sizes: Array) -> Task:
    """Return the task of predicting the events' `sizes`, with f as one more column."""
    events, space = task.events, task.learner.space
    # Events on one row share the mean of their outputs.
    predictions = np.bincount(events.places, f) / np.bincount(events.places)
    numbers = Numbers.of(predictions)
    return Task.of(
        space.groups.features + ([Feature(space.n_columns, numbers=numbers)] if numbers else []),
        np.c_[values, predictions],
        replace(events, targets=sizes[:, None], full_weights=events.weights),
        (space.depth, space.activation),
        task.learner.options,
    )
