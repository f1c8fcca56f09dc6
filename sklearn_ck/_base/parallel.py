"""Independent tasks on whichever joblib backend is active, surviving the loss of a worker."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack
from numbers import Integral
from typing import Any, TypeVar

from joblib import effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from .checks import invalid

T = TypeVar("T")

_MAX_LOSSES = 3


def check_n_jobs(n_jobs: Any) -> int | None:
    """Return `n_jobs` as joblib takes it."""
    if n_jobs is None:
        return None
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise invalid("n_jobs", n_jobs, "None, a number of workers, or -1 for all")
    return int(n_jobs)


class Workers:
    """A context in which to run rounds of tasks. An argument that is `shared` travels only once."""

    def __init__(self, n_jobs: int | None, shared: Any = None) -> None:
        self._n_jobs, self._shared = effective_n_jobs(n_jobs), shared
        self._stack = ExitStack()
        #: Whether tasks run in this process, one after the other.
        self.serial = self._n_jobs == 1

    def __enter__(self) -> Workers:
        self._connect()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def run(self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> Iterator[T]:
        """Yield ``function(*task)`` for each task, in order.

        A lost worker takes its data with it, so the unfinished tasks are then submitted afresh.
        """
        done = losses = 0
        while done < len(tasks):
            try:
                for result in self._parallel(delayed(function)(*task) for task in tasks[done:]):
                    done += 1
                    yield result
            except Exception as error:
                losses += 1
                if losses > _MAX_LOSSES or not _is_lost_worker(error):
                    raise
                self._connect()

    def _connect(self) -> None:
        self._stack.close()
        # Local workers map a shared array for as long as `Parallel` is open. Dask must be told.
        backend = get_active_backend()[0]
        client = getattr(backend, "client", None)
        if client is not None and self._shared is not None and not self.serial:
            self._stack.enter_context(
                parallel_config("dask", client=client, scatter=[self._shared])
            )
        return_as = "generator" if backend.supports_return_generator else "list"
        parallel = Parallel(n_jobs=self._n_jobs, return_as=return_as, batch_size=1)
        self._parallel = self._stack.enter_context(parallel)


def _is_lost_worker(error: Exception) -> bool:
    # Dask is no dependency, so its error is known by name.
    killed = type(error).__name__ == "KilledWorker"
    return killed or isinstance(error, BrokenExecutor | CancelledError)
