"""Sharing the cores between BLAS and our own threads."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  SciPy's BLAS must be loaded before the controller looks for it.
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

#: Libraries, each with the number of threads to give back to it.
Counts = list[tuple[Any, int]]

#: How joblib and batch systems limit a worker's threads.
_VARIABLES = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"


@cache
def _libraries(user_api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=user_api)


def _is_process_wide(library: Any) -> bool:
    """Return whether a limit surely holds for every thread. MKL's and OpenMP's hold for one."""
    return getattr(library, "threading_layer", None) == "pthreads"


def _set_threads(counts: Counts) -> None:
    for library, count in counts:
        library.set_num_threads(count)
    if counts:  # threadpoolctl 3.8 reserves OpenBLAS for the thread that set it, until this ends.
        with _libraries("blas").limit():
            pass


def _limit_to_one(process_wide: bool) -> Counts:
    """Limit the libraries of one kind that have several threads, and return what they had."""
    chosen = [
        lib for lib in _libraries("blas").lib_controllers if _is_process_wide(lib) == process_wide
    ]
    counts = [(library, n) for library in chosen if (n := library.num_threads or 1) > 1]
    _set_threads([(library, 1) for library, _ in counts])
    return counts


def _allowed_without_blas() -> int:
    """Return the least of the limits that can be seen where no BLAS can, as under Accelerate."""
    given = [os.environ.get(name, "").partition(",")[0].strip() for name in _VARIABLES]
    limits = [int(text) for text in given if text.isdecimal() and int(text)]
    limits += [library.num_threads for library in _libraries("openmp").lib_controllers]
    return min([joblib.cpu_count(), *limits])


class _Holds:
    """The first holder in sets a process-wide limit, and the last out lifts it.

    Any other limit is undone by the holder that changed it, which is right whatever its scope.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._shared: Counts = []
        self._own: dict[object, tuple[int, Counts]] = {}

    @contextmanager
    def hold(self) -> Iterator[int]:
        """Hold BLAS to one thread, and yield the number that it was allowed before."""
        key, thread = object(), threading.get_ident()
        try:
            with self.lock:
                if not self._own:
                    self._shared = _limit_to_one(process_wide=True)
                self._own[key] = thread, _limit_to_one(process_wide=False)
                mine = [
                    c for holder, counts in self._own.values() if holder == thread for c in counts
                ]
                before = dict(self._shared + mine)
            limits = [before.get(library, 1) for library in _libraries("blas").lib_controllers]
            yield min(limits) if limits else _allowed_without_blas()
        finally:
            with self.lock:
                self._release(key)

    def end_all(self) -> None:
        """Lift the limits in a forked child, where their holders do not exist or never return."""
        for key in reversed(list(self._own)):
            self._release(key)
        self.lock = threading.RLock()

    def _release(self, key: object) -> None:
        if key in self._own:
            _, counts = self._own.pop(key)
            _set_threads([(library, n) for library, n in counts if library.num_threads == 1])
            _set_threads([] if self._own else self._shared)


_HOLDS = _Holds()
one_blas_thread = _HOLDS.hold

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _HOLDS.lock.acquire(),
        after_in_parent=lambda: _HOLDS.lock.release(),
        after_in_child=_HOLDS.end_all,
    )


class _AbandonedError(Exception):
    """Another thread of the same job has failed or was interrupted."""


_JOB: ContextVar[threading.Event | None] = ContextVar("job", default=None)


def checkpoint() -> None:
    """Within a long task of `run_in_threads`, give up if the job has ended."""
    if (failed := _JOB.get()) is not None and failed.is_set():
        raise _AbandonedError


def run_in_threads(work: Callable[[T], None], tasks: Sequence[T]) -> None:
    """Call `work` on every task, on as many threads as BLAS is allowed."""
    with one_blas_thread() as allowed:
        if min(allowed, len(tasks)) <= 1:
            for task in tasks:
                work(task)
            return
        pending = iter(tasks)
        lock, failed = threading.Lock(), threading.Event()

        def drain() -> None:
            token = _JOB.set(failed)
            try:
                while not failed.is_set():
                    with lock:
                        task = next(pending, None)
                    if task is None:
                        return
                    work(task)
            except _AbandonedError:
                return
            finally:
                _JOB.reset(token)

        def assist() -> None:
            with _announcing(failed), one_blas_thread():
                drain()

        with ThreadPoolExecutor(allowed - 1) as pool, _announcing(failed):
            helpers = [pool.submit(assist) for _ in range(min(allowed, len(tasks)) - 1)]
            drain()
            for helper in helpers:
                helper.result()


@contextmanager
def _announcing(failed: threading.Event) -> Iterator[None]:
    """Have an error or Ctrl-C in this thread end the others."""
    try:
        yield
    except BaseException:
        failed.set()
        raise
