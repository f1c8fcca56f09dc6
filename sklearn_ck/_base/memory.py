"""Refusing what cannot fit in memory, and cutting work into pieces that do."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from .limits import free_memory

MEGABYTE = 2**20

#: Less than this is not worth the time that it takes to read the limits.
_TRIFLE = 16 * MEGABYTE


def require_memory(n_bytes: float, what: str, remedy: str, processes: int = 1) -> None:
    """Raise `MemoryError` now, rather than be killed while so many `processes` fill `n_bytes`."""
    if n_bytes > _TRIFLE and n_bytes > (free := free_memory(processes)):
        who = "this process" if processes == 1 else f"each of {processes} workers"
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.2f} GB of memory, and {who} can have "
            f"{free / 1e9:,.2f} GB more. {remedy}"
        )


def require_gram_result(n: int, m: int, remedy: str) -> None:
    """Refuse an n x m Gram matrix that cannot fit."""
    require_memory(8 * n * m, f"A {n:,} x {m:,} Gram matrix", remedy)


@cache
def keep_freed_pages() -> None:
    """Have the allocator reuse the temporaries of a hot loop, which doubles the loop's speed.

    glibc hands freed pages back to the system, to be faulted in again, until it has seen a larger
    block freed (mallopt(3), on the dynamic mmap threshold). This block is never touched.
    """
    np.empty(16 * MEGABYTE, dtype=np.uint8)


def slices(stop: int, size: int, start: int = 0) -> Iterator[slice]:
    """Cut range(start, stop) into slices of `size` items, and of one if `size` is smaller."""
    size = max(size, 1)
    for first in range(start, stop, size):
        yield slice(first, min(first + size, stop))
