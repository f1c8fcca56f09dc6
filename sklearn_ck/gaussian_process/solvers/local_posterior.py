"""What the local solver leaves: a mean for each block, and the covariance.

For a row x in a block whose B has the factor L, let t = L⁻¹·(R − Q)(block, x) and
g = v(x) − VᵀL⁻ᵀt. The covariance of two rows is gᵀM⁻¹g′, plus (R − Q)(x, x′) − tᵀt′ if they share
the block. A row between blocks takes the mean of their means, of their g, and of that second term.
The levels' effects add their own variances, as if they were independent of all else.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import solve_triangular

from ..._base.budget import Share
from ..._base.memory import slices
from ..._base.types import Array
from ..kernel.features import Features
from .base import Expansion, Posterior
from .blocks import Atlas
from .landmarks import Landmarks
from .levels import SplitKernel

#: The entries of g that are held at once: 128 MB.
SHARED_ENTRIES = 2**24


@dataclass(frozen=True)
class LocalPosterior(Posterior, tag="local posterior"):
    """A block's mean is R(·, its rows)·α + R(·, landmarks)·its `landmark_coef` + Φ·b."""

    atlas: Atlas
    #: The numbers of each block's training rows.
    blocks: list[Array]
    landmarks: Features
    landmark_coef: Array
    #: The inverse of the Cholesky factor of M.
    mixer: Array
    #: So many blocks keep their factors between calls.
    n_kept: int
    split: SplitKernel
    #: Each level's b, and its variance.
    effects: Array
    effect_variances: Array

    def expansions(self, X: Features) -> Iterator[Expansion]:
        for b, members, shares in self.atlas.members(X):
            rows = self.blocks[b]
            yield Expansion(members, shares, self.rows.features[rows], self.coef[rows], rows)
            yield Expansion(members, shares, self.landmarks, self.landmark_coef[b], None)

    def mean_and_distance(self, X: Features, own: Array | None = None) -> tuple[Array, Array]:
        means, nearest = super().mean_and_distance(X, own)
        return means + self._beyond_expansions(X).sum(axis=2), nearest

    def attributions(self, X: Features) -> Array:
        owners = self.split.columns[:, None] == np.arange(self.kernel.layout.n_columns)
        return super().attributions(X) + self._beyond_expansions(X) @ owners

    def variance(self, X: Features) -> Array:
        parts = slices(len(X), SHARED_ENTRIES // len(self.landmarks))
        of_levels = self.split.design(X).one_hot.power(2) @ self.effect_variances
        return np.concatenate([self._variance(X[part]) for part in parts]) + of_levels

    def covariance(self, X: Features) -> Array:
        result, shared = np.zeros((len(X), len(X))), np.zeros((len(self.landmarks), len(X)))
        for members, shares, v, t, g in self._halves(X):
            left, roots = self.split.rest(X[members]) - v.T @ v - t.T @ t, np.sqrt(shares)
            result[np.ix_(members, members)] += roots[:, None] * left * roots
            shared[:, members] += shares * g
        levels = self.split.design(X).one_hot
        result += ((levels * self.effect_variances) @ levels.T).toarray()
        return result + shared.T @ shared

    def _beyond_expansions(self, X: Features) -> Array:
        """Return what each large category adds to the expansions, whose K holds Φ·Φᵀ too."""
        result = np.zeros((len(X), self.coef.shape[1], len(self.split.shares)))
        if self.split.shares:
            result += (new := self.split.design(X)).parts(self.effects)
            for members, shares, centres, coef, _ in self.expansions(X):
                held = self.split.design(centres).transposed_times(coef)
                result[members] -= shares[:, None, None] * new[members].parts(held)
        return result

    @cached_property
    def _factors(self) -> tuple[Landmarks, Callable[[int], tuple[Array, Array]]]:
        """The landmarks, and what gives a block's Vᵀ and L. It holds no cycle back to `self`."""
        landmarks = Landmarks.of(self.split, self.landmarks)
        X, blocks, noise = self.rows.features, self.blocks, self.noise

        @lru_cache(self.n_kept)
        def factored(b: int) -> tuple[Array, Array]:
            features, rest = landmarks.block(X[blocks[b]])
            return features, rest.factor(noise[blocks[b]])

        return landmarks, factored

    def _variance(self, X: Features) -> Array:
        result, shared = np.zeros(len(X)), np.zeros((len(self.landmarks), len(X)))
        for members, shares, v, t, g in self._halves(X):
            left = self.split.rest_diag(X[members]) - _squares(v) - _squares(t)
            result[members] += shares * np.maximum(left, 0)
            shared[:, members] += shares * g
        return result + _squares(shared)

    def _halves(self, X: Features) -> Iterator[tuple[Array, Array, Array, Array, Array]]:
        """Yield the indices and shares of a block's new rows, and their v, t and M^(−1/2)·g."""
        landmarks, factored = self._factors
        for b, members, shares in self.atlas.members(X):
            block = self.rows.features[self.blocks[b]]
            (features, factor), v = factored(b), landmarks.features(X[members])
            cross = self.split.rest(X[members], block).T - features.T @ v
            t = solve_triangular(factor, cross, lower=True, check_finite=False)
            back = solve_triangular(factor, t, trans="T", lower=True, check_finite=False)
            yield members, shares, v, t, self.mixer @ (v - features @ back)


def blocks_to_keep(budget: float, largest: int, n_landmarks: int) -> int:
    """Return how many blocks' factors fit in a process's share, beside the landmarks' own."""
    numbers = Share.KEPT_FACTORS * budget / 8 - n_landmarks**2
    return max(int(numbers / (largest * (largest + n_landmarks))), 0)


def _squares(columns: Array) -> Array:
    return np.einsum("ij,ij->j", columns, columns)
