"""Independent tasks on whichever joblib backend is active, surviving the loss of a worker."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from numbers import Integral
from typing import Any, TypeVar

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


def run_tasks(
    function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], n_jobs: int | None
) -> Iterator[T]:
    """Yield ``function(*task)`` for each task, in order.

    joblib sends an array that several tasks share to each worker once. A lost worker takes its
    copy with it, so the unfinished tasks are then submitted afresh.
    """
    done = losses = 0
    while done < len(tasks):
        parallel = Parallel(n_jobs=n_jobs, return_as="generator", batch_size=1)
        try:
            for result in parallel(delayed(function)(*task) for task in tasks[done:]):
                done += 1
                yield result
        except Exception as error:
            losses += 1
            if losses > _MAX_LOSSES or not _is_lost_worker(error):
                raise


def _is_lost_worker(error: Exception) -> bool:
    # Dask is no dependency, so its error is known by name.
    killed = type(error).__name__ == "KilledWorker"
    return killed or isinstance(error, BrokenExecutor | CancelledError)
