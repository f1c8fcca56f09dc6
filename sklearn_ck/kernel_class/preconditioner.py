"""An approximate inverse of √W·K·√W + αI, in memory that is linear in the rows.

Landmarks capture the smooth part of the kernel, as FFᵀ. What they miss is local, so of the rest we
keep the blocks B within clusters of nearby rows. With B = RRᵀ and Z = R⁻¹F, Woodbury's identity is

    (FFᵀ + B)⁻¹ = R⁻ᵀ·(I − Z·(I + ZᵀZ)⁻¹·Zᵀ)·R⁻¹.
"""

import math

import numpy as np
from scipy import linalg
from scipy.linalg.blas import dgemm, dsyrk

from .._base.memory import slices
from .._base.types import Array, Matrix
from .expansion import gram
from .nystroem import choose_landmarks, features
from .ridge_exact import cholesky
from .ridge_problem import Problem, Resources
from .spectrum import weighted


class Preconditioner:
    """Holds R and Zᵀ for each cluster, within two thirds of the memory budget."""

    def __init__(self, problem: Problem, alpha: float, resources: Resources) -> None:
        n = len(problem)
        # Beyond about 14√n columns, setting up costs more than the passes that it saves.
        columns = max(min(resources.numbers(0.65) // n, int(14 * math.sqrt(n)), n // 2), 3)
        rows, factor = choose_landmarks(problem, columns // 2, resources.rng)
        landmarks, core = problem.X[rows], np.eye(len(rows), order="F")
        self._clusters = []
        for cluster in _clusters(problem.X, np.arange(n), columns - columns // 2, resources.rng):
            part = problem[cluster]
            low_rank = features(part.kernel, part.X, landmarks, factor) * part.roots.T
            block = weighted(gram(part.kernel, part.X), part.weights)
            floor = 1e-10 * block.diagonal().mean()
            block -= dgemm(1.0, low_rank, low_rank, trans_a=True)
            root, _ = cholesky(block, max(alpha, floor))
            z = _solve(root, low_rank.T)
            core = dsyrk(1.0, z, 1.0, core, trans=True, lower=True, overwrite_c=True)
            self._clusters.append((cluster, root, z))
        self._core = linalg.cho_factor(core, lower=True, overwrite_a=True)

    def __call__(self, residual: Array) -> Array:
        """Return the approximate inverse times `residual`."""
        halves = [_solve(root, residual[cluster]) for cluster, root, _ in self._clusters]
        pairs = list(zip(self._clusters, halves, strict=True))
        inner = sum(dgemm(1.0, z, half, trans_a=True) for (_, _, z), half in pairs)
        inner = linalg.cho_solve(self._core, inner, check_finite=False)
        result = np.empty_like(residual)
        for (cluster, root, z), half in pairs:
            result[cluster] = _solve(root, half - dgemm(1.0, z, inner), "T")
        return result


def _solve(root: Array, right: Array, trans: str = "N") -> Array:
    return linalg.solve_triangular(root, right, trans, lower=True, check_finite=False)


def _clusters(X: Matrix, rows: Array, size: int, rng: np.random.RandomState) -> list[Array]:
    """Cut `rows` across their main axis, again and again, into clusters of about `size`."""
    count = -(-len(rows) // size)
    if count == 1:
        return [np.sort(rows)]
    sample = X[rng.choice(rows, min(len(rows), 200), replace=False)].astype(np.float64)
    sample = sample / (abs(sample).max() or 1)
    axis = rng.standard_normal(X.shape[1])
    for _ in range(10):  # The power method.
        heights = sample @ axis
        axis = sample.T @ (heights - heights.mean())
        axis /= np.linalg.norm(axis) or 1
    heights = np.concatenate([X[rows[part]] @ axis for part in slices(len(rows), size)])
    halves = np.split(rows[np.argsort(heights, kind="stable")], [len(rows) * (count // 2) // count])
    return [cluster for half in halves for cluster in _clusters(X, half, size, rng)]
