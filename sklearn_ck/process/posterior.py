"""A fitted process: its mean, and the covariance that is left.

For a row x in a block with the factor L, let t = L⁻¹·(K − Q)(block, x) and g = v(x) − VᵀL⁻ᵀt. The
covariance of two rows is gᵀM⁻¹g′, plus (K − Q)(x, x′) − tᵀt′ if they share the block. A row that
lies between blocks takes the mean of their means, of their g, and of that second term.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import pairwise

import numpy as np
from scipy.linalg import solve_triangular

from .._base.memory import require_gram_result, slices
from .._base.threads import run_in_threads
from .._base.types import Array
from .._stored.formats import State, Versioned
from .blocks import Atlas
from .kernel import TILE, Prepared, TableKernel
from .rows import Rows
from .solver import Block, Landmarks

#: A model that predicts a single row is taken to do that so often.
_AGAIN = 50


@dataclass(frozen=True)
class Posterior(Versioned):
    """The rows are sorted by block. For the arrays, see `Solution`."""

    kernel: TableKernel
    landmarks: Rows
    #: None if there is one block.
    atlas: Atlas | None
    #: The encoded training rows, which of them has each position, and where the blocks start.
    rows: Rows
    order: Array
    bounds: Array
    noise: Array
    coef: Array
    landmark_coef: Array
    mixer: Array
    #: So many rows may stay prepared between predictions: the landmarks, then the first blocks.
    n_kept: float = np.inf

    def expansions(self, X: Rows) -> Iterator[tuple[Array, Array, Prepared, Array]]:
        """Yield some rows' indices and shares, and the centres and coefficients of their mean."""
        for b, members, shares in self._members(X):
            part = self._part(b)
            centres = self.kernel.prepare(Rows.stack(self.rows[self.order[part]], self.landmarks))
            yield members, shares, centres, np.vstack([self.coef[part], self.landmark_coef[b]])

    def mean(self, X: Rows) -> Array:
        """Return a column for each output."""
        kernel, width = self.kernel, int(np.diff(self.bounds).max())
        loops = kernel.loops(X, max(len(X), _AGAIN) * width)
        between = partial(kernel.between, table=kernel.table("network"), loops=loops)
        blocks, members, shares = self._pairs(X)
        means = np.empty((len(members), self.coef.shape[1]))
        landmarks = self._columns(None) if self.atlas else None
        columns = lru_cache(2)(self._columns)  # The jobs come in order, and a block may span many.

        def fill(job: slice) -> None:
            """A job spans blocks, so that the landmarks fill a tile however few rows each has."""
            x = kernel.prepare(X[members[job]])
            shared = x.plain[:, :0] if landmarks is None else between(x, landmarks)
            for b, rows in _runs(blocks[job]):
                own = between(x.part(rows), columns(b)) @ self.coef[self._part(b)]
                means[job][rows] = own + shared[rows] @ self.landmark_coef[b]

        run_in_threads(fill, list(slices(len(members), 2 * TILE // width)))
        result = np.zeros((len(X), self.coef.shape[1]))
        np.add.at(result, members, shares[:, None] * means)
        return result

    def variance(self, X: Rows) -> Array:
        """Return that of each row."""
        parts = slices(len(X), 2**24 // (len(self.landmarks) + 1))
        return np.concatenate([self._variance(X[part]) for part in parts])

    def _variance(self, X: Rows) -> Array:
        result, shared = np.zeros(len(X)), np.zeros((len(self.landmarks), len(X)))
        for members, shares, v, t, g in self._halves(X):
            left = self.kernel.diag(X[members]) - _squares(v) - _squares(t)
            result[members] += shares * np.maximum(left, 0)
            shared[:, members] += shares * g
        return result + _squares(shared)

    def covariance(self, X: Rows) -> Array:
        """Return that of each pair of rows, with `variance` on its diagonal."""
        require_gram_result(2 * len(X), len(X), "Pass fewer rows at a time.")
        result, shared = np.zeros((len(X), len(X))), np.zeros((len(self.landmarks), len(X)))
        for members, shares, v, t, g in self._halves(X, len(X)):
            left = self.kernel.gram(X[members]) - v.T @ v - t.T @ t
            shared[:, members] += shares * g
            roots = np.sqrt(shares)
            result[np.ix_(members, members)] += roots[:, None] * left * roots
        return result + shared.T @ shared

    def _part(self, b: int) -> slice:
        return slice(*self.bounds[b : b + 2])

    def _columns(self, b: int | None) -> Prepared:
        """Return a block or the landmarks. Preparing one costs as much as 50 rows do."""
        if (found := self._prepared.get(b)) is None:
            rows = self.landmarks if b is None else self.rows[self.order[self._part(b)]]
            found = self.kernel.prepare(rows).as_columns()
            if len(self.landmarks) + (0 if b is None else self.bounds[b + 1]) <= self.n_kept:
                self._prepared[b] = found
        return found

    @cached_property
    def _prepared(self) -> dict[int | None, Prepared]:
        return {}

    def __getstate__(self) -> State:
        return {key: v for key, v in super().__getstate__().items() if key != "_prepared"}

    def _halves(self, X: Rows, size: int = 0) -> Iterator[tuple[Array, Array, Array, Array, Array]]:
        """Yield some rows' indices and shares, v, t and M^(−1/2)·g."""
        landmarks = Landmarks.of(self.kernel, self.landmarks)
        for b, members, shares in self._members(X):
            part = self._part(b)
            block = Block(self.rows[self.order[part]], keep=False)
            features, factor = block.factored(landmarks, self.noise[part])
            half = solve_triangular(factor, features.T, lower=True, check_finite=False)
            for some in slices(len(members), size or 2**23 // len(factor)):
                rows = X[members[some]]
                v = landmarks.features(rows)
                cross = self.kernel.gram(rows, block.rows).T - features.T @ v
                t = solve_triangular(factor, cross, lower=True, check_finite=False)
                yield members[some], shares[some], v, t, self.mixer @ (v - half.T @ t)

    def _members(self, X: Rows) -> Iterator[tuple[int, Array, Array]]:
        blocks, members, shares = self._pairs(X)
        return ((b, members[part], shares[part]) for b, part in _runs(blocks))

    def _pairs(self, X: Rows) -> tuple[Array, Array, Array]:
        """Return the block, the row and the share of each pair of them, sorted by block."""
        if self.atlas is None:
            return np.zeros(len(X), int), np.arange(len(X)), np.ones(len(X))
        shares = self.atlas.shares(self.kernel, X).tocoo()
        return shares.col, shares.row, shares.data


def _runs(blocks: Array) -> Iterator[tuple[int, slice]]:
    edges = [0, *(np.flatnonzero(blocks[1:] != blocks[:-1]) + 1).tolist(), len(blocks)]
    return ((int(blocks[start]), slice(start, stop)) for start, stop in pairwise(edges))


def _squares(columns: Array) -> Array:
    return np.einsum("ij,ij->j", columns, columns)
