"""Sharing the cores between BLAS and our own threads."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  SciPy's BLAS must be loaded before the controller looks for it.
from threadpoolctl import ThreadpoolController

T = TypeVar("T")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _set_threads(counts: Sequence[int]) -> None:
    for library, count in zip(_blas().lib_controllers, counts, strict=True):
        library.set_num_threads(count)
    # threadpoolctl 3.8 reserves OpenBLAS for the thread that set it, until a block like this ends.
    with _blas().limit():
        pass


class _SharedLimit:
    """BLAS's limit is process-wide, so the first thread in sets it and the last out lifts it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._allowed: list[int] = []

    @contextmanager
    def hold(self) -> Iterator[int]:
        """Hold BLAS to one thread, and yield the number that it was allowed before."""
        with self._lock:
            if self._holders == 0:
                self._allowed = [library.num_threads for library in _blas().lib_controllers]
                _set_threads([1] * len(self._allowed))
            self._holders += 1
        try:
            yield min(self._allowed, default=os.cpu_count() or 1)
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    _set_threads(self._allowed)


_LIMIT = _SharedLimit()
one_blas_thread = _LIMIT.hold

if hasattr(os, "register_at_fork"):  # A child inherits the lock, but not the threads that hold it.
    os.register_at_fork(after_in_child=_LIMIT.reset)


def run_in_threads(work: Callable[[T], None], tasks: Sequence[T]) -> None:
    """Call `work` on every task, on as many threads as BLAS is allowed."""
    with one_blas_thread() as allowed:
        if min(allowed, len(tasks)) <= 1:
            for task in tasks:
                work(task)
            return
        pending = iter(tasks)
        lock, stop = threading.Lock(), threading.Event()

        def drain() -> None:
            try:
                while not stop.is_set():
                    with lock:
                        task = next(pending, None)
                    if task is None:
                        return
                    work(task)
            finally:  # An error or Ctrl-C in one thread ends the others after their current task.
                stop.set()

        with ThreadPoolExecutor(allowed - 1) as pool:
            helpers = [pool.submit(drain) for _ in range(min(allowed, len(tasks)) - 1)]
            drain()
            for helper in helpers:
                helper.result()
