"""The weighted ridge problem, min Σ wᵢ‖h(xᵢ) − yᵢ‖² + α‖h‖², as all its solvers see it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._base.inputs import dense
from ..._base.types import Array, Matrix
from ...kernel.operator import Operator
from ..spectrum import weighted

#: The budget is at most this share of the free memory. The rest is for tiles and fragmentation.
BUDGET_SHARE = 0.7


@dataclass(frozen=True)
class Problem:
    """Rows with centred targets and positive weights."""

    operator: Operator
    X: Matrix
    targets: Array
    weights: Array

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: Array | slice) -> Problem:
        return Problem(self.operator, self.X[rows], self.targets[rows], self.weights[rows])

    @property
    def roots(self) -> Array:
        """√w, as a column."""
        return np.sqrt(self.weights)[:, None]

    def draw(self, size: int, rng: np.random.RandomState) -> Array:
        """Return the sorted indices of at most `size` rows."""
        if len(self) <= size:
            return np.arange(len(self))
        return np.sort(rng.choice(len(self), size, replace=False))

    def merged(self) -> tuple[Problem, Array]:
        """Return the equivalent problem with equal rows made one, and where each row went."""
        seen: dict[bytes, int] = {}
        groups = np.array([seen.setdefault(key, len(seen)) for key in _row_keys(self.X)])
        if len(seen) == len(self):
            return self, groups
        weights = np.bincount(groups, self.weights)
        targets = np.zeros((len(seen), self.targets.shape[1]))
        np.add.at(targets, groups, (self.weights / weights[groups])[:, None] * self.targets)
        firsts = np.unique(groups, return_index=True)[1]
        return Problem(self.operator, self.X[firsts], targets, weights), groups

    def without_copies(self) -> Problem:
        """Merge equal rows if they are copies, which in leave-one-out would vouch for each other.

        Copies, as from resampling, are a few repeats of rows with a continuous feature. Other
        repeats are observations in their own right, and new rows will repeat them too.
        """
        merged, _ = self.merged()
        return merged if len(self) <= 5 * len(merged) and _has_continuous_column(merged.X) else self


class Fit(NamedTuple):
    """A solver's answer: h = Σ coefᵢ·κ(X[supportᵢ], ·)."""

    support: Array
    coef: Array
    alpha: float
    residual: float
    n_iter: int = 1
    #: What yᵀ·coef lacks of yᵀ(K + αW⁻¹)⁻¹y, for each output, where equal rows were merged.
    omitted: Array | float = 0.0


@dataclass(frozen=True)
class Options:
    """The estimators' arguments of the same names, checked."""

    solver: str
    #: Bytes for each process.
    budget: float
    n_components: int | None
    tol: float
    max_iter: int
    n_jobs: int | None
    verbose: bool
    rng: np.random.RandomState

    def numbers(self, share: float) -> int:
        """Return how many float64 numbers fit in a share of the budget."""
        return int(share * self.budget / 8)


def weighted_system(operator: Operator, X: Matrix, weights: Array) -> Array:
    """Return √W·K·√W."""
    matrix = operator.gram(X)
    return weighted(matrix, weights, out=matrix)


def relative_norm(residual: Array, right: Array) -> float:
    """Return ‖residual‖/‖right‖, and zero if both vanish."""
    return float(np.linalg.norm(residual) / (np.linalg.norm(right) or 1))


def _has_continuous_column(X: Matrix) -> bool:
    """Return whether some column tells nearly all of the first rows apart."""
    sample = np.sort(dense(X[:64][:, np.unique(X[:2].nonzero()[1])]), axis=0)
    n_values = 1 + np.count_nonzero(sample[1:] != sample[:-1], axis=0)
    return bool((n_values > 0.9 * len(sample)).any())


def _row_keys(X: Matrix) -> list[bytes]:
    if not sparse.issparse(X):
        return [hashlib.blake2b((row + 0).tobytes()).digest() for row in X]  # −0.0 + 0 is 0.0.
    X = sparse.csr_array(X, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    return [X.indices[a:b].tobytes() + X.data[a:b].tobytes() for a, b in pairwise(X.indptr)]
