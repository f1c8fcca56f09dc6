"""The fit to a quantity, and the quantiles of a new observation of it.

Held-out residuals are divided by their own deviations. A second process learns, from the columns
and the prediction, by how much their size still varies. What is left gives the quantiles.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import stdtrit

from .._base.state import Versioned
from .._base.types import Array
from ..table.numbers import Numbers
from ..table.schema import Feature
from .fitting import Task
from .learning import SAMPLE, Method
from .likelihoods import Gaussian, Likelihood
from .model import Model

#: L-BFGS's evaluations: from the start, from the last fit's kernel, and for the noise's size.
_EVALUATIONS, _FROM_LAST, _FOR_NOISE = 50, 3, 15

#: This share of the mean residual is added to each, lest the small ones rule their logarithms.
_FLOOR = 0.3

#: Past the largest residuals, the tails are those of Student's t with so many degrees of freedom.
_TAILS = 5


@dataclass(frozen=True)
class Quantity(Versioned):
    """A fit to standardised targets, on the distinct rows' `values`."""

    model: Model
    likelihood: Likelihood
    values: Array
    amplitude: float

    @classmethod
    def fit(cls, task: Task, likelihood: Likelihood, values: Array, last: Model | None) -> Quantity:
        """Learn the kernel, or go on from that of the `last` fit, and condition it."""
        learner, events, method = task.learner, task.events, _method(task, likelihood, _EVALUATIONS)
        variables = last.carried(task)[0] if last else learner.learn(events, method)
        if last and len(events) <= SAMPLE:
            variables = learner.on_sample(events, method.judge(1), variables, _FROM_LAST)
        process = task.solve(variables, likelihood)
        model = Model(task, [variables], [process.posterior], [1.0], process.mean)
        return cls(model, likelihood, values, process.amplitude)

    def moments(self, values: Array) -> tuple[Array, Array]:
        """Return the mean of f and its variance."""
        X = self.model.encode(values)
        return self.model.outputs(X)[:, 0], self.amplitude * self.model.posteriors[0].variance(X)

    def covariance(self, values: Array) -> tuple[Array, Array]:
        """Return the mean of f and its covariance."""
        X = self.model.encode(values)
        return self.model.outputs(X)[:, 0], self.amplitude * self.model.posteriors[0].covariance(X)

    def quantiles(self, values: Array, levels: Array) -> Array:
        """Return those of a new observation, with a column for each level."""
        (f, variances), (sizes, scores, residuals) = self.moments(values), self._noise
        noise = self.model.task.learner.space.noise(self.model.variables[0])
        centres, deviations = self._steadied(f, variances, self.amplitude * noise)
        deviations *= np.exp(sizes.outputs(sizes.encode(np.c_[values, f]))[:, 0])
        wanted = stdtrit(_TAILS, levels)
        inside = wanted.clip(scores[0], scores[-1])
        slope = np.ptp(residuals) / (np.ptp(scores) or 1)
        steps = np.interp(inside, scores, residuals) + slope * (wanted - inside)
        return _UNSTEADY[self.likelihood.power](centres[:, None] + deviations[:, None] * steps)

    @cached_property
    def _noise(self) -> tuple[Model, Array, Array]:
        """The model of log size, and the sorted residuals with the t-scores of their ranks."""
        task, power = self.model.task, self.likelihood.power
        events, space, method = task.events, task.learner.space, _method(task, self.likelihood, 30)
        _, held = task.cross_fit(method, partial(task.solve, likelihood=self.likelihood))
        f = held.outputs[:, 0]
        centres, deviations = self._steadied(f, held.variances, held.dispersions)
        residuals = (_STEADY[power](events.targets[:, 0]) - centres) / deviations
        floor = _FLOOR * np.average(np.abs(residuals), weights=events.masses) or 1
        logs = np.log(np.abs(residuals) + floor)[:, None]

        # Events on one row share the mean of their outputs, which tells none of them its target.
        predictions = np.bincount(events.places, f) / np.bincount(events.places)
        numbers = Numbers.of(predictions)
        features = space.groups.features + [Feature(space.n_columns, numbers=numbers)] * bool(
            numbers
        )
        of_logs = replace(events, targets=logs, full_weights=events.weights)
        network, options = (space.depth, space.activation), task.learner.options
        second = Task.of(features, np.c_[self.values, predictions], of_logs, network, options)
        method = second.by_evidence(Gaussian(), _FOR_NOISE, neighbours=False)
        variables, fit = second.cross_fit(method, partial(second.solve, likelihood=Gaussian()))

        left, masses = (
            (residuals / np.exp(fit.outputs[:, 0]))[task.judged],
            events.masses[task.judged],
        )
        order = np.argsort(left)
        ranks = (np.cumsum(masses[order]) - masses[order] / 2 + 0.5) / (masses.sum() + 1)
        sizes = Model(second, [variables], [fit.posterior], [1.0], fit.mean)
        return sizes, stdtrit(_TAILS, ranks), left[order]

    def _steadied(
        self, f: Array, variances: Array, dispersions: Array | float
    ) -> tuple[Array, Array]:
        """Return an observation's centre and deviation, on the scale where its noise is even."""
        power, means = self.likelihood.power, self.likelihood.mean(f)
        return _STEADY[power](means), np.sqrt(
            dispersions + variances * (means if power == 1 else 1)
        )


#: For each power of the mean in the variance, that scale and the way back.
_STEADY = (lambda y: y), (lambda y: 2 * np.sqrt(y)), np.log
_UNSTEADY = (lambda z: z), (lambda z: np.square(np.maximum(z, 0) / 2)), np.exp


def _method(task: Task, likelihood: Likelihood, n_evaluations: int) -> Method:
    return task.by_evidence(likelihood, n_evaluations, neighbours=True)
