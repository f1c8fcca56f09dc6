"""Gram matrices, tile by tile on threads, in memory that follows the result."""

import math
from functools import partial
from typing import Any

import numpy as np

from .._base.inputs import numbers_per_row
from .._base.memory import MEGABYTE, keep_freed_pages, slices
from .._base.threads import run_in_threads
from .._base.types import Array, Matrix
from ..skeleton.architecture import Architecture
from ..skeleton.embedding import Embedding
from .cost import estimate_seconds, require_room_and_time, warn_if_long
from .covariance.tiles import CovarianceTiles
from .spheres.pairs import Spheres
from .spheres.recursion import on_equal_rows
from .tiles import Tiles, choose_tiles

Tile = tuple[slice, slice]

#: Rows are embedded in panels of this size, so that no copy of the whole input is made.
_PANEL_BYTES = 26 * MEGABYTE

#: So few multiplications take less time than holding BLAS to one thread does.
_TRIFLE = 2**19


def compute_gram(
    architecture: Architecture,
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
    require_room_and_time(architecture, X.shape[0], Y.shape[0], symmetric)
    result = np.empty((X.shape[0], Y.shape[0]))
    require_kernel(architecture)
    keep_freed_pages()
    n_pairs = n_calls * result.size // (1 + symmetric)
    tiles = choose_tiles(architecture, embedding, n_pairs, dtype)
    panel = min(panel_rows(embedding, Z, tiles.per_row) for Z in (X, Y))
    for rows in slices(X.shape[0], panel):
        x = tiles.prepare(X[rows])
        for columns in slices(Y.shape[0], panel, rows.start * symmetric):
            same = symmetric and columns == rows
            y = x if same else tiles.prepare(Y[columns])
            mirror = result[columns, rows] if symmetric else None
            work = partial(_fill, tiles, x, y, result[rows, columns], mirror)
            tasks = cut_into_tiles(len(x), len(y), tiles.n_pairs, same)
            if len(tasks) == 1 and result.size * X.shape[1] < _TRIFLE:
                work(*tasks)
            else:
                run_in_threads(work, tasks)
            del y, work
    if symmetric and not architecture.wiring.pooled:  # BLAS rounds ⟨x, x⟩ in its own way.
        np.fill_diagonal(result, _on_diagonal(architecture, embedding, X))
    return result


def compute_diag(architecture: Architecture, X: Matrix) -> Array:
    """Return the kernel of each checked row with itself."""
    require_kernel(architecture)
    embedding = architecture.embedder(X.shape[1])
    if embedding.name == "none":  # Refuse the rows that a Gram matrix would refuse.
        for rows in slices(X.shape[0], 1024):
            embedding(X[rows])
    warn_if_long(estimate_seconds(architecture, X.shape[0]), "This diagonal")
    return _on_diagonal(architecture, embedding, X)


def require_kernel(architecture: Architecture) -> None:
    """Refuse an architecture whose kernel does not exist or cannot be computed."""
    architecture.require_duals()
    if architecture.tangent:
        architecture.require_derivatives("the tangent kernel")
    if architecture.on_spheres:
        on_equal_rows(architecture)


def _on_diagonal(architecture: Architecture, embedding: Embedding, X: Matrix) -> Array:
    if architecture.on_spheres:
        return np.full(X.shape[0], on_equal_rows(architecture))
    tiles = CovarianceTiles(architecture, embedding, X.shape[0])
    panels = slices(X.shape[0], panel_rows(embedding, X, tiles.per_row))
    return np.concatenate([tiles.diag(X[rows]) for rows in panels])


def panel_rows(embedding: Embedding, X: Matrix, per_row: int) -> int:
    """Return how many rows to prepare at a time."""
    stored = X.shape[1] if Spheres.stacks(embedding) else numbers_per_row(X)
    return _PANEL_BYTES // (8 * (stored + embedding.sizes.size + per_row))


def cut_into_tiles(n: int, m: int, n_pairs: int, upper: bool) -> list[Tile]:
    """Cut an n x m matrix, or its `upper` triangle, into tiles as square as possible."""
    side = max(math.isqrt(n_pairs), 1)
    height = side if upper else min(n, max(side, n_pairs // m))
    width = side if upper else n_pairs // height
    # Going down the columns keeps the threads on different pages of the result.
    return [(r, c) for c in slices(m, width) for r in slices(c.stop if upper else n, height)]


def _fill(tiles: Tiles, x: Any, y: Any, result: Array, mirror: Array | None, tile: Tile) -> None:
    rows, columns = tile
    values = tiles.compute(x[rows], y[columns]).reshape(rows.stop - rows.start, -1)
    store(result, mirror, tile, values, x is y and rows == columns)


def store(result: Array, mirror: Array | None, tile: Tile, values: Array, diagonal: bool) -> None:
    """Write a tile, and its transpose into any `mirror`."""
    if diagonal:  # BLAS need not round both triangles alike.
        result[tile] = (values + values.swapaxes(0, 1)) / 2
        return
    result[tile] = values
    if mirror is not None:
        mirror[tile[::-1]] = values.swapaxes(0, 1)
