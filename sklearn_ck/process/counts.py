"""The likelihood of counts, whose variance is φ·V(μ) with V(μ) = μ·(1 + k·μ)/(1 + k).

That is the negative binomial's variance, from Poisson's at k = 0 to gamma's at k = ∞. Under
Poisson's alone, a fit would trust large overdispersed counts too much, and follow their noise.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, xlogy

from .._base.types import Array
from .._stored.formats import Versioned
from .fitting import Task
from .likelihoods import Poisson

#: k is chosen among these, by a first fit of so many evaluations to so many events.
_CHOICES, _EVALUATIONS, _EVENTS = np.logspace(-2, 2, 17), 15, 700


@dataclass(frozen=True)
class Counts(Versioned, Poisson):
    """For y ≥ 0 with a mean of 1."""

    k: float = 1.0

    def value(self, f: Array, y: Array) -> Array:
        logs = np.logaddexp(0, f + np.log(self.k)) - np.log1p(self.k * y)
        return (1 + self.k) * (xlogy(y, y) - y * f + (y + 1 / self.k) * logs)

    def slopes(self, f: Array, y: Array) -> tuple[Array, Array, Array]:  # type: ignore[override]
        share, total = expit(f + np.log(self.k)), (1 + self.k) * (y + 1 / self.k)
        return total * share - (1 + self.k) * y, total * share * (1 - share), 1 - 2 * share

    def variance(self, means: Array) -> Array:
        """Return V."""
        return means * (1 + self.k * means) / (1 + self.k)

    def steady(self, y: Array) -> Array:
        """Return ∫ dy/√V, whose noise is even."""
        return 2 * np.sqrt(1 + 1 / self.k) * np.arcsinh(np.sqrt(self.k * y))

    def unsteady(self, z: Array) -> Array:
        """Return the y of such a z, and 0 below the least."""
        return np.sinh(np.maximum(z, 0) / (2 * np.sqrt(1 + 1 / self.k))) ** 2 / self.k

    def suited_to(self, task: Task) -> Counts:
        """Return that whose variance best describes a first fit's held-out residuals."""
        task = task.only(slice(_EVENTS))[0]
        learner, events = task.learner, task.events
        if not np.ptp(events.targets):
            return self
        task = Task(learner, replace(events, full_weights=events.weights))
        variables = learner.learn(task.events, task.by_evidence(self, _EVALUATIONS, False))
        means = np.exp(task.solve(variables, self, leave_out=True).outputs[:, 0])
        squares = events.weights * np.square(events.targets[:, 0] - means)

        def misfit(counts: Counts) -> float:
            """Return the normal law's negated log likelihood, at the best φ."""
            variances = counts.variance(means)
            return np.log(np.mean(squares / variances)) + np.log(variances).mean()

        return min((Counts(float(k)) for k in _CHOICES), key=misfit)
