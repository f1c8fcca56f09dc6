"""Tasks on the Dask cluster behind joblib's backend, in a way that survives the loss of workers.

joblib scatters large arguments, and Dask cannot recompute what was scattered: if a worker dies
meanwhile, joblib waits for ever. Here all data are part of tasks, which Dask itself runs again.
"""

import sys
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

from sklearn import config_context, get_config

T = TypeVar("T")

#: Seconds between two looks at whether any worker can take a task.
_POLL = 1.0

#: Seconds to wait for such a worker, unless the backend says. It is joblib's own default.
_PATIENCE = 10


def current_worker() -> Any:
    """Return the Dask worker whose task this is, or None."""
    if (distributed := sys.modules.get("distributed")) is not None:
        with suppress(ValueError):
            return distributed.get_worker()
    return None


class Cluster:
    """Submits with the client and the options of the user's `backend`.

    joblib has no call that returns what was passed to `parallel_config`, so those three arguments
    are read from the backend's attributes of the same names, here alone.
    """

    def __init__(self, backend: Any) -> None:
        self._client, self._options = backend.client, backend.submit_kwargs
        self._patience = backend.wait_for_workers_timeout or _PATIENCE
        self._retrieval = backend.retrieval_context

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
        key = f"sklearn_ck-{uuid4().hex}"
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # Its advice is to scatter.
            return self._client.submit(call, *arguments, key=key, **self._options)

    def _next_result(self, under_way: deque[Any]) -> Any:
        from distributed import TimeoutError

        future, patience = under_way[0], self._patience
        deadline = time.monotonic() + patience
        with self._retrieval():  # Frees this thread's place if it is a worker's.
            while True:
                try:  # Fetching is part of the wait: a finished result can be lost too.
                    result = future.result(timeout=_POLL)
                    break
                except TimeoutError:
                    if future.status == "error":  # The task's own.
                        raise
                if self._has_worker():
                    deadline = time.monotonic() + patience
                elif time.monotonic() > deadline:
                    raise RuntimeError(
                        f"No Dask worker could take the tasks for {patience} s, so the workers "
                        "were probably killed: restart them, or pass a longer "
                        "wait_for_workers_timeout to parallel_config."
                    )
        under_way.popleft()
        return result

    def _has_worker(self) -> bool:
        """Return whether some worker may take our tasks."""
        allowed = self._allowed_workers()
        if "resources" in self._options:  # Who has them is not told, but a fit one would be busy.
            return any(map(self._client.processing().get, allowed))
        return bool(allowed)

    def _allowed_workers(self) -> set[str]:
        """Return the addresses of the live workers that were chosen: by address, name or host."""
        from distributed.comm import get_address_host

        live, chosen = set(self._client.nthreads()), self._options.get("workers")
        if chosen is None or self._options.get("allow_other_workers"):
            return live
        allowed: set[str] = set()
        for entry in [chosen] if isinstance(chosen, str | int) else chosen:
            on_host = {address for address in live if get_address_host(address) == entry}
            with suppress(TypeError, ValueError):  # The name or host of no live worker.
                allowed.update(on_host or self._client.nthreads([entry]))
        return allowed


def _give(shared: T) -> T:
    return shared


def _call(
    config: dict[str, Any], function: Callable[..., T], task: tuple[Any, ...], shared: Any
) -> T:
    with config_context(**config):
        return function(shared, *task)
