"""Products with a Gram matrix, each tile of which is used while it is in the cache, and dropped."""

import math
from itertools import product
from typing import Any

import numpy as np

from .._base.memory import keep_freed_pages, slices
from .._base.threads import checkpoint, run_in_threads
from .._base.types import Array, Matrix
from ..skeleton.architecture import Architecture
from .gram import panel_rows, require_kernel
from .tiles import Tiles, choose_tiles

#: A product is cut into at least so many tasks, for the threads to share.
_TASKS = 32


def compute_products(
    architecture: Architecture, X: Matrix, Y: Matrix, V: Array, U: Array, dtype: type
) -> tuple[Array, Array]:
    """Return K(X, Y)·V and K(Y, X)·U."""
    require_kernel(architecture)
    keep_freed_pages()
    embedding, n, m = architecture.embedder(X.shape[1]), X.shape[0], Y.shape[0]
    tiles = choose_tiles(architecture, embedding, n * m, dtype)
    panel = min(panel_rows(embedding, Z, tiles.per_row + _TASKS * V.shape[1]) for Z in (X, Y))
    there, back = np.zeros((n, V.shape[1])), np.zeros((m, U.shape[1]))
    for rows in slices(n, panel):
        x = tiles.prepare(X[rows])
        for columns in slices(m, panel):
            more = _on_panels(tiles, x, tiles.prepare(Y[columns]), V[columns], U[rows])
            there[rows] += more[0]
            back[columns] += more[1]
    return there, back


def _on_panels(tiles: Tiles, x: Any, y: Any, V: Array, U: Array) -> tuple[Array, Array]:
    """A task is a share of the rows with a share of the columns, so sums have a fixed order."""
    height = min(len(x), max(math.isqrt(tiles.n_pairs), tiles.n_pairs // len(y), 1))
    strips, parts = list(slices(len(x), height)), list(slices(len(y), tiles.n_pairs // height))
    down = min(len(strips), _TASKS)
    across = min(len(parts), -(-_TASKS // down))
    there, back = np.zeros((across, len(x), V.shape[1])), np.zeros((down, len(y), U.shape[1]))

    def work(task: tuple[int, int]) -> None:
        i, j = task
        for rows, columns in product(strips[i::down], parts[j::across]):
            checkpoint()
            values = tiles.compute(x[rows], y[columns]).reshape(rows.stop - rows.start, -1)
            there[j, rows] += values @ V[columns]
            back[i, columns] += (U[rows].T @ values).T

    run_in_threads(work, list(product(range(down), range(across))))
    return there.sum(axis=0), back.sum(axis=0)
