"""The weighted ridge problem, min Σ wᵢ‖h(xᵢ) − yᵢ‖² + α‖h‖², as all its solvers see it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._base.inputs import row_keys
from ..._base.types import Array, Matrix
from ...kernel.operator import Operator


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

    def gram(self, rows: Array, operator: Operator | None = None) -> Array:
        """Return the Gram matrix of some rows, by default under the problem's own kernel."""
        return (operator or self.operator).gram(self.X[rows])

    def draw(self, size: int, rng: np.random.RandomState) -> Array:
        """Return the sorted indices of at most `size` rows."""
        if len(self) <= size:
            return np.arange(len(self))
        return np.sort(rng.choice(len(self), size, replace=False))

    def merged(self) -> tuple[Problem, Array]:
        """Return the equivalent problem with equal rows made one, and where each row went."""
        _, groups = np.unique(row_keys(self.X), return_inverse=True)
        return self.grouped(groups), groups

    def grouped(self, groups: Array) -> Problem:
        """Return each group's first row, with the group's mean target and total weight."""
        rows, weights = np.unique(groups, return_index=True)[1], np.bincount(groups, self.weights)
        targets, shares = self.targets[rows], (self.weights / weights[groups])[:, None]
        np.add.at(targets, groups, shares * (self.targets - targets[groups]))
        return Problem(self.operator, self.X[rows], targets, weights)


class Fit(NamedTuple):
    """A solver's answer: h = Σ coefᵢ·κ(X[supportᵢ], ·)."""

    support: Array
    coef: Array
    #: One per output, with any jitter.
    alphas: Array
    #: yᵀ(K + αW⁻¹)⁻¹y for each output.
    energy: Array
    residual: float
    n_iter: int = 1


#: Returns `Problem.gram` as a solver would approximate it, in a fresh array.
GramOf = Callable[[Array, Operator | None], Array]

#: Given the kernel as a solver will see it, returns an alpha for each output.
AlphaChoice = Callable[[GramOf], Array]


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


def solve_by_alpha(solve: Callable[[Problem, float], Fit], problem: Problem, alphas: Array) -> Fit:
    """Solve once for each distinct alpha, and put the outputs together again."""
    coef, used, energy = (
        np.empty_like(problem.targets),
        np.empty_like(alphas),
        np.empty_like(alphas),
    )
    residual, n_iter = 0.0, 0
    for alpha in np.unique(alphas).tolist():
        outputs = alphas == alpha
        fit = solve(replace(problem, targets=problem.targets[:, outputs]), alpha)
        coef[:, outputs], used[outputs], energy[outputs] = fit.coef, fit.alphas, fit.energy
        residual, n_iter = max(residual, fit.residual), max(n_iter, fit.n_iter)
    return Fit(np.arange(len(problem)), coef, used, energy, residual, n_iter)


def relative_norm(residual: Array, right: Array) -> float:
    """Return ‖residual‖/‖right‖, and zero if both vanish."""
    return float(np.linalg.norm(residual) / (np.linalg.norm(right) or 1))
