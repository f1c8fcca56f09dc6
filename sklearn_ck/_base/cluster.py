"""Tasks on the Dask cluster behind joblib's backend, in a way that survives the loss of workers.

joblib scatters large arguments, and Dask cannot recompute what was scattered: if a worker dies
meanwhile, joblib waits for ever. Here all data are part of tasks, which Dask itself runs again.
"""

import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

from sklearn import config_context, get_config

T = TypeVar("T")

#: Seconds between two looks at whether any worker can take a task.
_POLL = 1.0

#: Seconds to wait for such a worker, unless the backend says. It is joblib's own default.
_PATIENCE = 10


class Cluster:
    """Submits with the client and the options of the user's `backend`."""

    def __init__(self, backend: Any) -> None:
        self._backend, self._client = backend, backend.client

    @staticmethod
    def runs_this_task() -> bool:
        """Return whether the caller is itself a task on a worker."""
        from distributed import get_worker

        try:
            return get_worker() is not None
        except ValueError:
            return False

    @contextmanager
    def holding(self, shared: Any) -> Iterator[None]:
        """Keep `shared` on the cluster, as the first argument of every task."""
        self._shared = self._submit(partial(_give, shared))
        try:
            yield
        finally:
            self._shared.release()

    def run(
        self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], n_jobs: int
    ) -> Iterator[T]:
        """Yield the results in order, with two tasks under way for each of `n_jobs`."""
        under_way: deque[Any] = deque()
        try:
            for task in tasks:
                call = partial(_call, get_config(), function, task)
                under_way.append(self._submit(call, self._shared))
                if len(under_way) >= 2 * n_jobs:
                    yield self._next_result(under_way)
            while under_way:
                yield self._next_result(under_way)
        finally:
            if under_way:
                self._client.cancel(list(under_way))

    def _submit(self, call: Callable[..., Any], *arguments: Any) -> Any:
        key, options = f"sklearn_ck-{uuid4().hex}", self._backend.submit_kwargs
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # Its advice is to scatter.
            return self._client.submit(call, *arguments, key=key, **options)

    def _next_result(self, under_way: deque[Any]) -> Any:
        from distributed import TimeoutError

        future = under_way[0]
        patience = self._backend.wait_for_workers_timeout or _PATIENCE
        deadline = time.monotonic() + patience
        with self._backend.retrieval_context():  # Frees this thread's place if it is a worker's.
            while True:
                try:  # Fetching is part of the wait: a finished result can be lost too.
                    result = future.result(timeout=_POLL)
                    break
                except TimeoutError:
                    if future.status == "error":  # The task's own.
                        raise
                if self._has_worker_for(future):
                    deadline = time.monotonic() + patience
                elif time.monotonic() > deadline:
                    raise RuntimeError(
                        f"No Dask worker could take the tasks for {patience} s, so the workers "
                        "were probably killed: restart them, or pass a longer "
                        "wait_for_workers_timeout to parallel_config."
                    )
        under_way.popleft()
        return result

    def _has_worker_for(self, future: Any) -> bool:
        client, keys = self._client, [future.key, self._shared.key]
        states = client.sync(client.scheduler.get_task_status, keys=keys)
        return bool(client.nthreads()) and "no-worker" not in states.values()


def _give(shared: T) -> T:
    return shared


def _call(
    config: dict[str, Any], function: Callable[..., T], task: tuple[Any, ...], shared: Any
) -> T:
    with config_context(**config):
        return function(shared, *task)
