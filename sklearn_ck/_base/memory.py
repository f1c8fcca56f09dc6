"""Refusing what cannot fit in memory, and cutting work into pieces that do."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

MEGABYTE = 2**20

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def machine_memory() -> int:
    """Return the bytes of memory of this machine, or of its container if that has fewer."""
    limits = [2**40]  # Windows tells neither, but refuses an allocation that it cannot back.
    with suppress(AttributeError, ValueError, OSError):
        limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Raise `MemoryError` now, rather than be killed by the system while filling `n_bytes`."""
    if n_bytes > machine_memory():
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB of memory, and this machine has "
            f"{machine_memory() / 1e9:,.1f} GB. {remedy}"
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
