"""A costly Gram matrix, block by block on workers, with a progress bar."""

import math

import numpy as np
from tqdm.auto import tqdm

from ..._base.parallel import Workers
from ..._base.types import Array, Matrix
from ...kernel.gram import cut_into_tiles
from ...kernel.operator import Operator
from .problem import Options

#: A matrix is cut into so many blocks a side, but a block needs so many rows to repay preparing
#: them, and no more are taken than keep it under about so many seconds.
_BLOCKS, _LEAST_ROWS, _BLOCK_SECONDS = 8, 16, 60


def gram_in_blocks(operator: Operator, X: Matrix, options: Options) -> Array:
    """Return K(X, X)."""
    n = X.shape[0]
    if not operator.is_costly():
        return operator.gram(X)
    by_time = int(n * math.sqrt(_BLOCK_SECONDS / operator.seconds(n * n)))
    side = max(min(-(-n // _BLOCKS), by_time), _LEAST_ROWS)
    tasks, gram = cut_into_tiles(n, n, side * side, upper=True), np.empty((n, n))
    bar = tqdm(desc="Gram matrix", total=len(tasks), unit="block", disable=not options.verbose)
    with bar, Workers(options.n_jobs, shared=(operator, X)) as workers:
        for block, (rows, columns) in zip(workers.run(_block, tasks), tasks, strict=True):
            gram[rows, columns], gram[columns, rows] = block, block.T
            bar.update()
    return gram


def _block(shared: tuple[Operator, Matrix], rows: slice, columns: slice) -> Array:
    operator, X = shared
    return operator.gram(X[rows], None if rows == columns else X[columns])
