"""The exact solver, by Cholesky's method: cubic in the rows.

With L the factor of the noisy Gram matrix and t = L⁻¹·K(training rows, x), the covariance of two
new rows is K(x, x′) − tᵀt′.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from ..._base.memory import slices
from ..._base.types import Array
from ...tuning.held_out import leave_out
from ..kernel.features import Features, TrainingRows
from ..kernel.table_kernel import TableKernel
from ..plan import Plan
from .base import PREDICTION_ENTRIES, Expansion, HeldOutRows, Posterior, SetsOf, Solver
from .noisy_gram import NoisyGram


class ExactSolver(Solver):
    """It holds the whole Gram matrix."""

    def __init__(self, kernel: TableKernel, X: Features, plan: Plan, dtype: Any) -> None:
        super().__init__(kernel, plan)
        self._gram = NoisyGram(kernel.gram(X, None, dtype))

    def solve(self, noise: Array, targets: Array) -> Array:
        self._noise, self._coef = noise, self._gram.solve(noise, targets)
        self.progress.update()
        return self._coef

    def held_out(self, sets_of: SetsOf) -> HeldOutRows:
        sets = sets_of(rows := np.arange(len(self._noise)))
        if all(members.shape[1] == 1 for members, _ in sets):
            variances = 1 / self._gram.into_inverse_diagonal(self._noise)
            return HeldOutRows(rows, variances[:, None] * self._coef, variances)
        found = leave_out(self._gram.into_inverse(self._noise), self._coef, sets)
        return HeldOutRows(rows, found.residuals, found.variances)

    def posterior(self, rows: TrainingRows) -> ExactPosterior:
        return ExactPosterior(self.kernel, rows, self._noise, self._coef)


@dataclass(frozen=True)
class ExactPosterior(Posterior, tag="exact posterior"):
    """Its mean is K(·, training rows)·α."""

    def expansions(self, X: Features) -> Iterator[Expansion]:
        members, numbers = np.arange(len(X)), np.arange(len(self.coef))
        yield Expansion(members, np.ones(len(X)), self.rows.features, self.coef, numbers)

    def variance(self, X: Features) -> Array:
        parts = slices(len(X), 8 * PREDICTION_ENTRIES // len(self.coef))
        explained = [np.square(self._whitened(X[part])).sum(axis=0) for part in parts]
        return np.maximum(self.kernel.diag(X) - np.concatenate(explained), 0)

    def covariance(self, X: Features) -> Array:
        t = self._whitened(X)
        return self.kernel.gram(X) - t.T @ t

    @cached_property
    def _factor(self) -> Array:
        """It is kept from the first call on. The plan had room for two such matrices."""
        return NoisyGram(self.kernel.gram(self.rows.features)).factor(self.noise)

    def _whitened(self, X: Features) -> Array:
        factor, cross = self._factor, self.kernel.gram(X, self.rows.features).T
        return solve_triangular(factor, cross, lower=True, overwrite_b=True, check_finite=False)
