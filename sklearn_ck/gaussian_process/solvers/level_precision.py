"""What the blocks tell about the levels' effects: the precision H = I + Σ ΦᵀB⁻¹Φ, roughly.

H itself would be dense. Here B⁻¹ is taken for a diagonal, and moved into the loadings, in such a
way that H keeps its own diagonal. What is left is as sparse as the rows' levels are.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from ..._base.cholesky import invert_lower
from ..._base.types import Array
from .levels import Design

#: The relative residual of a solve with H.
TOLERANCE = 1e-3

#: The rounds of belief propagation, in which the levels of one row share out what it tells.
N_ROUNDS = 5


def whitened_loadings(design: Design, factor: Array) -> Array:
    """Return those of a block, given the Cholesky factor of its B."""
    result = np.empty(design.loadings.shape)
    if not result.size:
        return result
    root = np.triu(invert_lower(factor.copy(order="F")).T)
    diagonal = np.einsum("ij,ij->i", root, root)
    for g, (places, loadings) in enumerate(zip(design.places.T, design.loadings.T, strict=True)):
        levels, squares = np.unique(places, return_inverse=True)[1], diagonal * loadings**2
        sums = sparse.csr_array((loadings.astype(root.dtype), (levels, np.r_[: len(root)]))) @ root
        exact = np.einsum("ij,ij->i", sums, sums)
        result[:, g] = np.sqrt(squares * (exact / np.bincount(levels, squares))[levels])
    return result


@dataclass(frozen=True)
class LevelPrecision:
    """H = I + ΦᵀΦ, for the `design` of the training rows with their `whitened_loadings`."""

    design: Design

    def solve(self, right: Array) -> Array:
        """Return H⁻¹·right."""
        design, square = self.design, (right.size, right.size)

        def times(flat: Array) -> Array:
            return flat + design.transposed_times(design.times(flat.reshape(right.shape))).ravel()

        diagonal = self._by_level(design.loadings**2).repeat(right.shape[1])
        jacobi = LinearOperator(square, lambda flat: flat / diagonal, dtype=float)
        matrix = LinearOperator(square, times, dtype=float)
        found, _ = cg(matrix, right.ravel(), atol=TOLERANCE * np.linalg.norm(right), M=jacobi)
        return found.reshape(right.shape)

    def without(self, rows: Array) -> LevelPrecision:
        """Return the precision that the other rows give."""
        loadings = self.design.loadings.copy()
        loadings[rows] = 0
        return LevelPrecision(replace(self.design, loadings=loadings))

    def variances(self, without: Array | slice = slice(0)) -> Array:
        """Return each effect's variance, given all rows but some."""
        told = self._told.copy()
        told[without] = 0
        return 1 / self._by_level(told)

    @cached_property
    def _told(self) -> Array:
        """The precision that each row gives each of its levels, whose others are uncertain too."""
        squares, variances = self.design.loadings**2, np.ones(1)
        for _ in range(N_ROUNDS):
            own = squares * variances
            told = squares / (1 + np.maximum(own.sum(axis=1, keepdims=True) - own, 0))
            variances = 1 / np.maximum(self._by_level(told)[self.design.places] - told, 1)
        return told

    def _by_level(self, precisions: Array) -> Array:
        """Return the prior's precision plus those of a level's rows."""
        n_levels = self.design.shares.shape[1]
        return 1.0 + np.bincount(self.design.places.ravel(), precisions.ravel(), n_levels)
