"""The solver's blocks, compare and GridSearchCV on a Dask cluster of two processes."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
from distributed import Client, LocalCluster
from distributed.comm import tcp
from joblib import parallel_config
from joblib.parallel import get_active_backend
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.gaussian_process.kernels import RBF
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from sklearn_ck import ConjugateKernel, ConjugateRidge, Skeleton, SkeletonNetClassifier, compare
from sklearn_ck._base.cluster import Cluster

from .helpers import task

X, Y = task(ConjugateRidge(), n=1500, d=40)

ridge = partial(ConjugateRidge, learn_scales=False)  # Learning them never leaves the client.


class LosesAWorker(RBF):
    """An RBF kernel that ends the first worker process to call it, and leaves a file to say so."""

    def __init__(self, length_scale, marker, parent):
        super().__init__(length_scale)
        self.marker, self.parent = marker, parent

    def __call__(self, *rows):
        if os.getpid() != self.parent and not os.path.exists(self.marker):
            os.close(os.open(self.marker, os.O_CREAT))
            os._exit(1)
        return super().__call__(*rows)


@contextmanager
def cluster_client(n_workers, **more):
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    cluster = LocalCluster(
        n_workers=n_workers, threads_per_worker=1, processes=True, **options, **more
    )
    with cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def client(forkserver):
    with cluster_client(2) as client:
        yield client


def on_dask(function, **options):
    with parallel_config(backend="dask", **options):
        return function()


def restore_workers(client):
    """Wait for two workers. Now and then a nanny goes down with its worker: add another."""
    try:
        client.wait_for_workers(2, timeout=12)
    except TimeoutError:
        client.cluster.scale(len(client.cluster.worker_spec) + 1)
        client.wait_for_workers(2, timeout=60)


def executed(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize("solver", ["iterative", "nystroem"])
def test_solvers_match_a_serial_run(client, solver):
    model, before = ridge(alpha=1, solver=solver, memory_budget=8), executed(client)
    spread = on_dask(lambda: clone(model).set_params(n_jobs=-1).fit(X, Y))
    assert executed(client) > before + 2
    assert_allclose(spread.predict(X[:50]), model.fit(X, Y).predict(X[:50]), atol=1e-8)


@pytest.fixture
def sent(monkeypatch):
    sent, to_frames = [], tcp.to_frames

    async def counted(*args, **keywords):
        frames = await to_frames(*args, **keywords)
        sent.append(sum(memoryview(frame).nbytes for frame in frames))
        return frames

    monkeypatch.setattr(tcp, "to_frames", counted)  # Sees the client's and the scheduler's traffic.
    return sent


def test_the_rows_are_sent_once(client, sent):
    wide, before = np.tile(X, 10), executed(client)
    model = ridge(alpha=1, solver="iterative", memory_budget=8, n_jobs=-1)
    on_dask(lambda: model.fit(wide, Y))
    assert executed(client) - before >= 30
    assert wide.nbytes < sum(sent) < 4 * wide.nbytes  # To the scheduler, and on to two workers.


def test_nystroem_sends_its_landmarks_and_factor_once(client, sent):
    wide, before = np.tile(X, 10), executed(client)
    model = ridge(alpha=1, solver="nystroem", n_components=100, memory_budget=1, n_jobs=-1)
    on_dask(lambda: model.fit(wide, Y))
    n_tasks, basis, answer = executed(client) - before, model.X_fit_.nbytes, 8 * 100**2
    assert n_tasks >= 10
    # Each thing goes to the scheduler and on from there.
    assert sum(sent) < 2.2 * (wide.nbytes + basis + answer + n_tasks * answer)


@pytest.mark.parametrize("solver", ["iterative", "nystroem"])
def test_the_backends_options_are_kept(client, solver):
    def counts():
        return client.run(lambda dask_worker: dask_worker.state.executed_count)

    before, (chosen, other) = counts(), counts()
    model = ridge(alpha=1, solver=solver, memory_budget=8, n_jobs=-1)
    on_dask(lambda: model.fit(X, Y), workers=[chosen])
    assert counts()[chosen] > before[chosen] and counts()[other] == before[other]


def test_workers_may_be_chosen_by_address_name_or_host(client):
    names = client.run(lambda dask_worker: dask_worker.name)
    address = min(names)

    def allowed(workers):
        with parallel_config(backend="dask", workers=workers):
            return Cluster(get_active_backend()[0])._allowed_workers()

    assert allowed([address]) == allowed([names[address], "gone"]) == {address}
    assert allowed("127.0.0.1") == allowed(["gone", "127.0.0.1"]) == set(names)
    assert not allowed(["gone"])


def test_an_estimator_in_a_search_fans_out_only_if_asked(client):
    def n_tasks(n_jobs):
        model = ridge(solver="iterative", memory_budget=2, tol=0.1, n_jobs=n_jobs)
        search, before = GridSearchCV(model, {"alpha": [1]}, cv=2, refit=False), executed(client)
        on_dask(lambda: search.fit(X, Y))
        return executed(client) - before

    assert n_tasks(None) <= 2 < 10 < n_tasks(-1)


def test_compare_and_grid_search_match_serial_runs(client):
    network = SkeletonNetClassifier(n_steps=50, random_state=0)
    data = task(network, n=90)

    def run(n_jobs):
        results = compare(network, *data, widths=[8], norm_bounds=[5], cv=3, n_jobs=n_jobs).results
        search = GridSearchCV(
            SVC(kernel=ConjugateKernel()), {"kernel__depth": [1, 3]}, n_jobs=n_jobs
        )
        scores = search.fit(*data).cv_results_["mean_test_score"]
        return np.r_[results["mean_test_loss"], results["mean_matched_norm"][0], scores]

    assert_allclose(on_dask(lambda: run(-1)), run(None), rtol=1e-8)


def test_the_exact_solver_spreads_a_costly_gram_matrix(client):
    kernel = ConjugateKernel(skeleton=Skeleton.grid(5, 8).conv(2).global_pool())
    model, before = ConjugateRidge(kernel, solver="exact", random_state=0), executed(client)
    spread = on_dask(lambda: clone(model).set_params(n_jobs=-1).fit(X[:100], Y[:100]))
    assert executed(client) > before + 10
    assert_allclose(spread.predict(X[-9:]), model.fit(X[:100], Y[:100]).predict(X[-9:]), atol=1e-9)


@pytest.mark.parametrize("solver", ["iterative", "nystroem"])
def test_a_lost_worker_changes_nothing(client, solver, tmp_path):
    restore_workers(client)
    kernel = LosesAWorker(6.0, str(tmp_path / "lost"), os.getpid())
    model = ConjugateRidge(kernel, 1, solver=solver, memory_budget=8)
    survivor = on_dask(lambda: clone(model).set_params(n_jobs=-1).fit(X, Y))
    assert (tmp_path / "lost").exists()
    assert_allclose(survivor.predict(X[:50]), model.fit(X, Y).predict(X[:50]), atol=1e-8)


def ridge_job(solver):
    model = ridge(alpha=1, solver=solver, memory_budget=4, tol=0.05)
    return lambda n_jobs: clone(model).set_params(n_jobs=n_jobs).fit(X, Y).predict(X[:50])


def compare_job(n_jobs):
    network = SkeletonNetClassifier(n_steps=300, random_state=0)
    result = compare(network, X[:200], Y[:200] > 0, widths=[8, 16], cv=3, n_jobs=n_jobs)
    return result.results["mean_test_loss"]


def in_time(function, **options):
    """Run on Dask in a thread, so that a hang fails the test and does not block it."""
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(on_dask, function, **options).result(timeout=90)
    finally:
        pool.shutdown(wait=False)


@pytest.mark.parametrize(
    ("job", "n_before"),
    [(ridge_job("iterative"), 18), (ridge_job("nystroem"), 1), (compare_job, 4)],
    ids=["late", "early", "midway"],
)
def test_a_worker_killed_from_outside_changes_nothing(client, job, n_before, monkeypatch):
    restore_workers(client)
    (victim, pid), submitted, submit = client.run(os.getpid).popitem(), [], client.submit

    def kill_and_submit(*arguments, **options):
        if len(submitted) == n_before:
            os.kill(pid, signal.SIGKILL)
        submitted.append(None)
        return submit(*arguments, **options)

    monkeypatch.setattr(client, "submit", kill_and_submit)
    assert_allclose(in_time(lambda: job(-1)), job(None), atol=1e-8)
    assert len(submitted) > n_before
    while victim in client.nthreads():
        time.sleep(0.05)


def test_losing_the_only_allowed_worker_is_an_error(client):
    restore_workers(client)
    address, pid = client.run(os.getpid).popitem()
    os.kill(pid, signal.SIGKILL)  # Its replacement has another address.
    with pytest.raises(RuntimeError, match="No Dask worker"):
        in_time(lambda: ridge_job("iterative")(-1), workers=[address], wait_for_workers_timeout=1)


def test_a_fit_stays_within_its_workers_memory_limit(forkserver):
    def fit(solver):
        X, y = task(ConjugateRidge(), n=9500)
        model = ConjugateRidge(ConjugateKernel(), 1.0, solver=solver, tol=0.05)
        return model.fit(X, y).score(X[:99], y[:99])

    with cluster_client(1, memory_limit="700MB") as client:
        assert client.submit(fit, "auto").result(90) > 0.9
        with pytest.raises(MemoryError, match="solver='iterative'"):
            client.submit(fit, "exact").result(90)
