"""A fitted function of a table's values, with its explanations."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._base.threads import one_blas_thread
from .._base.types import Array
from .._stored.formats import Versioned
from .explanations import attributions
from .fitting import Task
from .hyperparameters import Space
from .posterior import Posterior
from .rows import Rows

#: Contributions are centred, and their variances measured, on at most so many training rows.
_REFERENCE = 1000


@dataclass(frozen=True)
class Model(Versioned):
    """outputs = intercept + Σ factor·posterior.mean. Each posterior has its own `variables`."""

    task: Task
    variables: list[Array]
    posteriors: list[Posterior]
    factors: list[float]
    intercept: Array

    def encode(self, values: Array) -> Rows:
        """Return the rows that the kernels read."""
        return self.task.learner.space.groups.rows(values)

    def outputs(self, X: Rows) -> Array:
        """Return a column for each output."""
        parts = zip(self.factors, self.posteriors, strict=True)
        with one_blas_thread():  # Once for all: it takes as long as one row does.
            return self.intercept + sum(factor * posterior.mean(X) for factor, posterior in parts)

    def explain(self, X: Rows) -> Array:
        """Return the contributions and a baseline, in shape (rows, outputs, columns + 1)."""
        outputs, (means, _, origin) = self.outputs(X), self._reference
        shares = _completed(self._attributions(X), outputs - origin) - means
        return np.dstack([shares, np.broadcast_to(origin + means.sum(axis=1), outputs.shape)])

    @property
    def importances(self) -> Array:
        """Each column's share of the contributions' variance."""
        variances = self._reference[1]
        sizes = variances if variances.any() else np.ones_like(variances)
        return sizes / sizes.sum()

    def carried(self, task: Task) -> Array:
        """Return the first posterior's variables for another task on the same columns."""
        return task.learner.space.carried(self.task.learner.space, self.variables[0])

    @cached_property
    def _reference(self) -> tuple[Array, Array, Array]:
        """The contributions' means and variances, and the outputs at the mean encoded row."""
        events = self.task.events
        totals = np.cumsum(events.masses)
        chosen = np.searchsorted(totals, (np.arange(_REFERENCE) + 0.5) / _REFERENCE * totals[-1])
        places, counts = np.unique(events.places[chosen], return_counts=True)
        X, weights = self.task.learner.rows[places], counts / _REFERENCE
        shares, outputs = self._attributions(X), self.outputs(X)
        origin = weights @ (outputs - shares.sum(axis=2))
        shares = _completed(shares, outputs - origin)
        means = np.tensordot(weights, shares, 1)
        return means, weights @ np.square(shares - means).sum(axis=1), origin

    def _attributions(self, X: Rows) -> Array:
        parts, space = zip(self.factors, self.posteriors, strict=True), self.task.learner.space
        return np.sum([factor * self._by_column(p, space, X) for factor, p in parts], axis=0)

    def _by_column(self, posterior: Posterior, space: Space, X: Rows) -> Array:
        result = np.zeros((len(X), len(self.intercept), len(space.groups.keys)))
        for members, shares, centres, coef in posterior.expansions(X):
            by_group = attributions(posterior.kernel, X[members], centres, coef)
            result[members] += shares[:, None, None] * by_group
        return result @ space.groups.owners(space.n_columns)


def _completed(shares: Array, totals: Array) -> Array:
    """Share out what the quadrature and the blocks leave of the `totals`, by size."""
    sizes = np.abs(shares) + np.finfo(np.float64).tiny
    rest = totals - shares.sum(axis=2)
    return shares + sizes / sizes.sum(axis=2, keepdims=True) * rest[..., None]
