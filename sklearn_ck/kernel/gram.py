"""Gram matrices, tile by tile on threads, in memory that follows the result."""

import math
from functools import partial

import numpy as np

from .._base.inputs import numbers_per_row
from .._base.memory import MEGABYTE, keep_freed_pages, require_gram_result, require_memory, slices
from .._base.threads import run_in_threads
from .._base.types import Array, Matrix
from ..skeleton.architecture import Architecture
from .derivatives import BiasGroups
from .gradient import GradientTiles
from .pairs import Spheres
from .recursion import on_equal_rows
from .tiles import Tiles, choose_tiles

Tile = tuple[slice, slice]

#: Rows are embedded in panels of this size, so that no copy of the whole input is made.
_PANEL_BYTES = 26 * MEGABYTE


def compute_gram(
    architecture: Architecture,
    tangent: bool,
    X: Matrix,
    Y: Matrix | None,
    dtype: type = np.float64,
    n_calls: int = 1,
) -> Array:
    """Return the kernel between checked rows.

    `dtype` is that of the inner products alone. `n_calls` like this one will share any table.
    """
    symmetric = Y is None
    Y = X if Y is None else Y
    embedding = architecture.embedder(X.shape[1])
    result = _allocate(X.shape[0], Y.shape[0])
    on_diagonal = compute_diag(architecture, tangent, X if symmetric else X[:1])
    keep_freed_pages()
    tiles = choose_tiles(architecture, tangent, n_calls * result.size // (1 + symmetric))
    stored = X.shape[1] if Spheres.stacks(embedding) else max(map(numbers_per_row, (X, Y)))
    panel = _PANEL_BYTES // (8 * (stored + embedding.sizes.size))
    for rows in slices(X.shape[0], panel):
        x = Spheres.embed(embedding, X[rows], dtype)
        for columns in slices(Y.shape[0], panel, rows.start * symmetric):
            same = symmetric and columns == rows
            y = x if same else Spheres.embed(embedding, Y[columns], dtype)
            mirror = result[columns, rows] if symmetric else None
            work = partial(_fill, tiles, x, y, result[rows, columns], mirror)
            run_in_threads(work, cut_into_tiles(len(x), len(y), tiles.n_pairs, same))
            del y, work
    if symmetric:
        np.fill_diagonal(result, on_diagonal)
    return result


def compute_gram_with_gradient(
    architecture: Architecture,
    tangent: bool,
    X: Matrix,
    bias_groups: BiasGroups,
    n_scales: int,
) -> tuple[Array, Array]:
    """Return the kernel among checked rows, and its gradient for the log biases and log scales."""
    n, n_free = X.shape[0], len(bias_groups) + n_scales
    if n_free == 0:
        return compute_gram(architecture, tangent, X, None), np.empty((n, n, 0))
    on_diagonal = compute_diag(architecture, tangent, X)
    remedy = "Pass fewer rows, or fix some hyperparameters."
    require_memory(8 * n * n * (1 + n_free), f"A {n:,} x {n:,} x {n_free:,} gradient", remedy)
    result, gradient = np.empty((n, n)), np.empty((n, n, n_free))
    keep_freed_pages()
    tiles = GradientTiles(architecture, tangent, X, bias_groups, n_scales)

    def fill(tile: Tile) -> None:
        for whole, part in zip((result, gradient), tiles(X[tile[0]], X[tile[1]]), strict=True):
            _store(whole, whole, tile, part, tile[0] == tile[1])

    run_in_threads(fill, cut_into_tiles(n, n, tiles.n_pairs, True))
    np.fill_diagonal(result, on_diagonal)
    return result, gradient


def compute_diag(architecture: Architecture, tangent: bool, X: Matrix) -> Array:
    """Return the kernel of each checked row with itself."""
    architecture.require_duals()
    embedding = architecture.embedder(X.shape[1])
    if embedding.name == "none":  # Refuse the rows that a Gram matrix would refuse.
        for rows in slices(X.shape[0], 1024):
            embedding(X[rows])
    return np.full(X.shape[0], on_equal_rows(architecture, tangent))


def _allocate(n: int, m: int) -> Array:
    remedy = "Pass fewer rows at a time, or use a method that works in blocks, such as Nystroem."
    require_gram_result(n, m, remedy)
    return np.empty((n, m))


def cut_into_tiles(n: int, m: int, n_pairs: int, upper: bool) -> list[Tile]:
    """Cut an n x m matrix, or its `upper` triangle, into tiles as square as possible."""
    side = max(math.isqrt(n_pairs), 1)
    height = side if upper else min(n, max(side, n_pairs // m))
    width = side if upper else n_pairs // height
    # Going down the columns keeps the threads on different pages of the result.
    return [(r, c) for c in slices(m, width) for r in slices(c.stop if upper else n, height)]


def _fill(
    tiles: Tiles,
    x: Spheres,
    y: Spheres,
    result: Array,
    mirror: Array | None,
    tile: Tile,
) -> None:
    rows, columns = tile
    values = tiles.compute(x[rows], y[columns]).reshape(rows.stop - rows.start, -1)
    _store(result, mirror, tile, values, x is y and rows == columns)


def _store(result: Array, mirror: Array | None, tile: Tile, values: Array, diagonal: bool) -> None:
    if diagonal:  # BLAS need not round both triangles alike.
        result[tile] = (values + values.swapaxes(0, 1)) / 2
        return
    result[tile] = values
    if mirror is not None:
        mirror[tile[::-1]] = values.swapaxes(0, 1)
