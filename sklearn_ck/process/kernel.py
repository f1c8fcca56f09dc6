"""The kernel on tables, and its gradient.

With S = Σ w_g·S_g over the groups, ρ = (1 + S_xy)/√((1 + S_xx)(1 + S_yy)), and

    K = (1 − m)·κ(ρ) + m·Θ(ρ) + Σ v_g·S_g

where κ is the conjugate kernel, and Θ the tangent kernel with a diagonal of 1. The amplitude is
left to the likelihood, and κ holds a constant already.

In S, the lines times their √w may be multiplied by a matrix, the *turn*. The network then sees
combinations of columns, such as the difference of two that are nearly equal.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._base.memory import keep_freed_pages, slices
from .._base.threads import run_in_threads
from .._base.types import Array
from .._stored.formats import Versioned
from ..kernel.gradients.derivatives import kernel_and_slope
from ..kernel.gram import Tile, cut_into_tiles, store
from ..kernel.kernels import ConjugateKernel, NeuralTangentKernel, resolve
from ..kernel.loops import Loops, loops_for
from ..kernel.spheres.plan import tabulate
from ..kernel.spheres.recursion import on_equal_rows
from ..kernel.spheres.table import Table
from ..skeleton.activation import Activation
from .rows import Rows

#: The pairs in a tile whose temporaries stay in the cache.
TILE = 2**16

#: ρ is shrunk by this share. Θ is infinitely steep at 1, where it would magnify the rounding.
SHRINK = 1e-6


class Prepared(NamedTuple):
    """Rows with the weights applied. In each first axis, w comes before v."""

    #: The lines, both Σ c and 1; and the weighted lines, a choice of one Σ c, and Σ c. Their
    #: product is S + Σ D, and 1 more under w.
    plain: Array
    weighted: Array
    #: The marks, a row for each group, and their c.
    marks: Array
    centres: Array
    #: S_xx and 1/√(1 + S_xx), under w.
    squares: Array
    radii: Array

    def part(self, rows: slice) -> Prepared:
        """Return some of the rows."""
        plain, weighted, marks, centres, squares, radii = self
        return Prepared(
            plain[rows],
            weighted[:, rows],
            marks[:, rows],
            centres[rows],
            squares[rows],
            radii[rows],
        )

    def as_columns(self) -> Prepared:
        """Return only what K(·, these rows) needs."""
        none = np.zeros(0)
        return self._replace(weighted=none, centres=none, squares=none)


@dataclass(frozen=True)
class TableKernel(Versioned):
    """K for given hyperparameters."""

    depth: int
    activation: Activation
    #: w and v, in shape (2, groups).
    weights: Array
    #: m.
    roughness: float
    turn: Array | None = None

    def gram(self, X: Rows, Y: Rows | None = None, dtype: Any = np.float64) -> Array:
        """Return K(X, Y). None is `X`."""
        x = self.prepare(X)
        y = x if Y is None else self.prepare(Y)
        result = np.empty((len(X), len(y.radii)), dtype)
        loops, table = self.loops(X, result.size), self.table("network")

        def fill(tile: Tile) -> None:
            values = self.between(x.part(tile[0]), y.part(tile[1]), table, loops)
            store(
                result, result if Y is None else None, tile, values, x is y and tile[0] == tile[1]
            )

        run_in_threads(fill, cut_into_tiles(len(X), len(y.radii), TILE, Y is None))
        return result

    def inner(self, X: Rows, Y: Rows) -> Array:
        """Return S under w."""
        p, w = X.lines.shape[1], self.weights[0]
        both = np.zeros((2, len(X), len(Y)))
        both[0] = self._weighted(X) @ Y.lines.T + (X.centres @ w[p:])[:, None] + Y.centres @ w[p:]
        loops = self.loops(X, 25 * both[0].size)
        loops.subtract_distances(X.marks.T, Y.marks.T, self.weights[:, p:], both)
        return both[0]

    def squares(self, X: Rows) -> Array:
        """Return S_xx under w."""
        of_marks = 2 * (X.centres @ self.weights[0, X.lines.shape[1] :])
        return np.einsum("ij,ij->i", self._weighted(X), X.lines) + of_marks

    def diag(self, X: Rows) -> Array:
        """Return K(x, x) for each row."""
        return self.table("network")(np.full(1, SHRINK))["network"] + X.squares @ self.weights[1]

    def gram_and_pullback(self, X: Rows) -> tuple[Array, Callable[[Array], Array]]:
        """Return K(X, X), and the map from a symmetric G to the gradient of Σ G∘K.

        The gradient is by log w, log v, m and the turn's entries.
        """
        n, x, p = len(X), self.prepare(X), X.lines.shape[1]
        loops, m = self.loops(X, 25 * n * n), self.roughness
        mixture = np.array([[1 - m, m, 0, 0], [-1, 1, 0, 0], [0, 0, 1 - m, m]])
        look_up = _table(self.depth, self.activation, True).mixer(mixture, n * n // 2)
        gram, kept = np.empty((n, n)), []
        for rows in slices(n, max(TILE // n, 32)):
            tile = rows, slice(rows.start, n)
            gaps, additive = self.gaps(x.part(rows), x.part(tile[1]), loops)
            network, excess, slope = look_up(gaps.ravel(), loops).reshape(3, *gaps.shape)
            additive += network
            gram[tile], gram[tile[::-1]] = additive, additive.T
            kept.append((tile, gaps, excess, slope))

        def pullback(G: Array) -> Array:
            by_weight, by_square, by_m = np.zeros_like(self.weights), np.zeros(n), 0.0
            by_metric = np.zeros_like(self.turn, np.float64)
            for (i, k), gaps, excess, slope in kept:
                both = np.empty((2, *gaps.shape))  # The derivatives by S under w, and under v.
                np.multiply(G[i, k], 2, out=both[1])[:, : len(gaps)] /= 2  # One triangle for two.
                by_m += np.vdot(both[1], excess)
                by_rho = np.multiply(both[1], slope, out=both[0])
                along = by_rho * (1 - gaps)
                by_square[i] -= along.sum(axis=1) / 2
                by_square[k] -= along.sum(axis=0) / 2
                by_rho *= (1 - SHRINK) * x.radii[i, None]
                by_rho *= x.radii[k]
                halfway = both @ X.lines[k]
                by_weight[:, :p] += (halfway * X.lines[i]).sum(axis=1)
                if self.turn is not None:
                    by_metric += X.lines[i].T @ halfway[0]
                by_weight[:, p:] += (
                    both.sum(axis=2) @ X.centres[i] + both.sum(axis=1) @ X.centres[k]
                )
                by_weight[:, p:] -= loops.distance_sums(x.marks[:, i], x.marks[:, k], both).sum(
                    axis=1
                )
            by_square *= x.radii**2
            by_weight[0] += by_square @ X.squares
            by_log = by_weight * self.weights
            if self.turn is None:
                return np.append(by_log, by_m)
            by_metric += X.lines.T * by_square @ X.lines
            roots = np.sqrt(self.weights[0, :p])
            by_turn = (roots[:, None] * (by_metric + by_metric.T) * roots) @ self.turn
            by_log[0, :p] = (by_turn * self.turn).sum(axis=1) / 2
            return np.r_[by_log.ravel(), by_m, by_turn.ravel()]

        return gram, pullback

    def prepare(self, X: Rows) -> Prepared:
        """Apply the weights."""
        keep_freed_pages()
        n, p = X.lines.shape
        sums = self.weights[:, p:] @ X.centres.T
        plain, weighted = np.column_stack([X.lines, *sums, np.ones(n)]), np.empty((2, n, p + 3))
        weighted[0, :, :p], weighted[1, :, :p] = self._weighted(X), X.lines * self.weights[1, :p]
        squares = np.einsum("ij,ij->i", weighted[0, :, :p], X.lines) + 2 * sums[0]
        weighted[:, :, p:-1], weighted[:, :, -1] = np.eye(2)[:, None], sums
        weighted[0, :, -1] += 1
        radii = (1 + squares) ** -0.5
        return Prepared(plain, weighted, X.marks.T.copy(), X.centres, squares, radii)

    def _weighted(self, X: Rows) -> Array:
        """Return what the lines of another row are multiplied by in S."""
        w = self.weights[0, : X.lines.shape[1]]
        if self.turn is None:
            return X.lines * w
        half = np.sqrt(w)[:, None] * self.turn
        return X.lines @ (half @ half.T)

    def gaps(self, x: Prepared, y: Prepared, loops: Loops) -> tuple[Array, Array]:
        """Return 1 − ρ, and the additive term."""
        width = x.plain.shape[1]
        both = (x.weighted.reshape(-1, width) @ y.plain.T).reshape(2, len(x.plain), len(y.plain))
        loops.subtract_distances(x.marks, y.marks, self.weights[:, width - 3 :], both)
        gaps = both[0]
        gaps *= (SHRINK - 1) * x.radii[:, None]
        gaps *= y.radii
        gaps += 1
        return gaps, both[1]

    def between(self, x: Prepared, y: Prepared, table: Table, loops: Loops) -> Array:
        """Return K on one tile."""
        gaps, values = self.gaps(x, y, loops)
        values += table(gaps, loops)["network"]
        return values

    def table(self, name: str) -> Table:
        """Return, by 1 − ρ, the "network" term or its "slope" by ρ."""
        return _mixed(self.depth, self.activation, self.roughness, name)

    @staticmethod
    def loops(X: Rows, n_pairs: int) -> Loops:
        """Return the loops for so many entries."""
        return loops_for(n_pairs * (1 + X.marks.shape[1]))


@lru_cache(maxsize=4)
def _mixed(depth: int, activation: Activation, m: float, name: str) -> Table:
    slopes = name == "slope"
    matrix = np.array([[0, 0] * slopes + [1 - m, m]], np.float64)
    return _table(depth, activation, slopes).mixed(matrix, [name])


@lru_cache(maxsize=8)
def _table(depth: int, activation: Activation, slopes: bool) -> Table:
    """Return the table of κ and Θ, and then of their `slopes`."""
    both = [resolve(kind(depth, activation)) for kind in (ConjugateKernel, NeuralTangentKernel)]
    names = ["nngp", "ntk", "nngp_slope", "ntk_slope"][: 2 + 2 * slopes]

    def functions(below: Array, above: Array) -> Array:
        found = [kernel_and_slope(each, below, above) / on_equal_rows(each) for each in both]
        return np.stack(found, axis=1).reshape(4, -1)[: len(names)]

    # A gradient needs few digits, and Θ′ would give no more near ρ = 1.
    return tabulate(functions, names, np.array([[1], [1], [1e7], [1e7]])[: len(names)], depth)
