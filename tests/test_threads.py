"""Thread counts are obeyed and left as they were, on this machine's BLAS and on stand-ins."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import joblib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_ck._base import threads

pytestmark = pytest.mark.usefixtures("two_threads")


class PerThread(threading.local):
    threading_layer, num_threads = "openmp", 4

    def set_num_threads(self, n):
        self.num_threads = n


class ProcessWide:
    threading_layer, num_threads, set_num_threads = "pthreads", 4, PerThread.set_num_threads


class ProcessWideUnannounced(ProcessWide):
    threading_layer = None


def use_blas(monkeypatch, *libraries):
    real, blas = threads._libraries, SimpleNamespace(lib_controllers=libraries, limit=nullcontext)
    monkeypatch.setattr(threads, "_libraries", lambda api: blas if api == "blas" else real(api))


@pytest.mark.parametrize("kind", [PerThread, ProcessWide, ProcessWideUnannounced])
@pytest.mark.parametrize("leaving", [(0, 1), (1, 0)])
def test_overlapping_holds_leave_every_count_as_it_was(kind, leaving, monkeypatch):
    use_blas(monkeypatch, library := kind())
    holds = [threads.one_blas_thread(), threads.one_blas_thread()]
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        pools = first, second

        def counts():
            return [pool.submit(lambda: library.num_threads).result() for pool in pools]

        for pool, hold in zip(pools, holds, strict=True):
            pool.submit(hold.__enter__).result()
        assert counts() == [1, 1]
        for i in leaving:
            pools[i].submit(holds[i].__exit__, None, None, None).result()
        assert counts() == [4, 4]


@pytest.mark.parametrize("kind", [PerThread, ProcessWide])
def test_every_helper_runs_with_one_blas_thread(kind, monkeypatch):
    use_blas(monkeypatch, library := kind())
    seen, barrier = [], threading.Barrier(4, timeout=20)
    with threads.one_blas_thread():  # An outer hold does not take the threads away.
        threads.run_in_threads(
            lambda _: (barrier.wait(), seen.append(library.num_threads)), range(4)
        )
    assert seen == [1] * 4 and library.num_threads == 4


def test_without_a_blas_the_limits_are_still_obeyed(monkeypatch):
    def allowed():
        with threads.one_blas_thread() as n:
            return n

    use_blas(monkeypatch)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    for name in threads._VARIABLES:
        monkeypatch.delenv(name, raising=False)
    with threadpool_limits(3, "openmp"):
        assert allowed() == 3
        monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "2")  # As joblib does in its workers.
        assert allowed() == 2


def blas_threads():
    return sorted(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_child_forked_during_a_hold_has_its_threads():
    with threadpool_limits(2):
        before = blas_threads()
        with threads.one_blas_thread(), multiprocessing.get_context("fork").Pool(1) as pool:
            assert set(blas_threads()) == {1} and pool.apply(blas_threads) == before
        assert blas_threads() == before
