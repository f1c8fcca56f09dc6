"""How much more memory this process may take: the least that any of its limits leaves."""

import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path, PurePosixPath

from .cluster import current_worker

_ROOT = Path("/")

#: Windows tells no size, but refuses an allocation that it cannot back.
_UNKNOWN = 2**40

#: Threads' stacks and BLAS's buffers take address space that no array accounts for.
_RESERVED_SHARE, _MOST_RESERVED = 0.25, 2**28

#: Dask ends a worker that uses more than this share of its `memory_limit`.
_DASK_SHARE = 0.95


def free_memory(processes: int = 1) -> int:
    """Return the bytes that each of so many processes on this machine can still allocate.

    What other programs use is not counted, since it comes and goes.
    """
    mapped, data, resident = _usage()
    shared = min([_physical(), *_control_group_limits()])
    free = [(shared - resident) // processes]
    if (worker := current_worker()) and (limit := worker.memory_manager.memory_limit):
        used = worker.monitor.get_process_memory()  # As its nanny counts it.
        free.append((int(_DASK_SHARE * limit) - used) // (processes * worker.state.nthreads))
    if sys.platform != "win32":
        import resource

        for kind, used in ((resource.RLIMIT_AS, mapped), (resource.RLIMIT_DATA, data)):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                left = limit - used
                free.append(left - min(int(_RESERVED_SHARE * left), _MOST_RESERVED))
    return max(min(free), 0)


def _physical() -> int:
    with suppress(AttributeError, ValueError, OSError):
        return os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE
    return _UNKNOWN


def _usage() -> tuple[int, int, int]:
    """Return this process's address space, its data, and its resident memory that is no file's."""
    with suppress(OSError):
        pages = map(int, (_ROOT / "proc/self/statm").read_text().split())
        mapped, resident, files, _, _, data, _ = (n * mmap.PAGESIZE for n in pages)
        return mapped, data, resident - files
    return 0, 0, 0


def _control_group_limits() -> Iterator[int]:
    """Yield the limits of this process's control groups, and of every group above them."""
    lines = []
    with suppress(OSError):
        lines = (_ROOT / "proc/self/cgroup").read_text().splitlines()
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        # Version 1 mounts a tree for each controller, and version 2 one tree for all.
        names = ["memory.limit_in_bytes"] if controllers else ["memory.max", "memory.high"]
        group = PurePosixPath(path.lstrip("/"))
        for folder, name in product((group, *group.parents), names):
            with suppress(ValueError, OSError):  # "max", or a group outside this container.
                yield int((_ROOT / "sys/fs/cgroup" / controllers / folder / name).read_text())
