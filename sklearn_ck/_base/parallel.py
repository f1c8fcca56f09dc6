"""Independent tasks on whichever joblib backend is active, surviving the loss of a worker."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from numbers import Integral
from typing import Any, TypeVar

from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from .checks import invalid
from .cluster import Cluster, current_worker

T = TypeVar("T")

#: If so many workers are lost with no result in between, a task is itself the cause.
_MAX_LOSSES = 3


def check_n_jobs(n_jobs: Any) -> int | None:
    """Return `n_jobs` as joblib takes it."""
    if n_jobs is None:
        return None
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise invalid("n_jobs", n_jobs, "None, a number of workers, or -1 for all")
    return int(n_jobs)


class Workers:
    """A context in which to run rounds of tasks. What is `shared` travels only once."""

    def __init__(self, n_jobs: int | None, shared: Any = None) -> None:
        backend = get_active_backend()[0]
        self._cluster = Cluster(backend) if hasattr(backend, "client") else None
        if n_jobs is None and self._cluster is not None and current_worker():
            n_jobs = 1  # To Dask's backend, None is the whole cluster even within a search.
        self._n_jobs, self._shared = effective_n_jobs(n_jobs), shared
        #: Whether tasks run in this process, one after the other.
        self.serial = n_jobs == 1 or (self._n_jobs == 1 and self._cluster is None)
        #: How many tasks share this machine's memory, as far as can be known.
        self.local = self._n_jobs if self._cluster is None else 1
        self._stack = ExitStack()

    def __enter__(self) -> Workers:
        if self._cluster is None:
            self._connect()
        elif not self.serial:
            self._stack.enter_context(self._cluster.holding(self._shared))
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def run(self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> Iterator[T]:
        """Yield ``function(shared, *task)`` for each task, in order."""
        if self.serial:
            return (function(self._shared, *task) for task in tasks)
        if self._cluster is not None:
            return self._cluster.run(function, tasks, self._n_jobs)
        return self._run_on_joblib(function, tasks)

    def _run_on_joblib(
        self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]
    ) -> Iterator[T]:
        """A lost worker breaks the pool, so the unfinished tasks then go to a new one."""
        done = losses = 0
        while done < len(tasks):
            calls = (delayed(function)(self._shared, *task) for task in tasks[done:])
            try:
                for result in self._parallel(calls):
                    done, losses = done + 1, 0
                    yield result
            except BrokenExecutor:
                losses += 1
                if losses > _MAX_LOSSES:
                    raise
                self._connect()

    def _connect(self) -> None:
        """Open a pool. Its workers map the shared arrays for as long as it stays open."""
        self._stack.close()
        return_as = "generator" if get_active_backend()[0].supports_return_generator else "list"
        parallel = Parallel(n_jobs=self._n_jobs, return_as=return_as, batch_size=1)
        self._parallel = self._stack.enter_context(parallel)
