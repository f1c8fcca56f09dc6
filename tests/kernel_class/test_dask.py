"""The solver's blocks, compare and GridSearchCV on a Dask cluster of two processes."""

import os

import numpy as np
import pytest
from distributed import Client, LocalCluster
from distributed.comm import tcp
from joblib import parallel_config
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.gaussian_process.kernels import RBF
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from sklearn_ck import ConjugateKernel, ConjugateRidge, SkeletonNetClassifier, compare

from ..helpers import task

X, Y = task(ConjugateRidge(), n=1500, d=40)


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


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options)
    with cluster, Client(cluster) as client:
        yield client


def on_dask(function):
    with parallel_config(backend="dask"):
        return function()


def executed(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize("solver", ["iterative", "nystroem"])
def test_solvers_match_a_serial_run(client, solver):
    model, before = ConjugateRidge(alpha=1, solver=solver, memory_budget=8), executed(client)
    spread = on_dask(lambda: clone(model).set_params(n_jobs=-1).fit(X, Y))
    assert executed(client) > before + 2
    assert_allclose(spread.predict(X[:50]), model.fit(X, Y).predict(X[:50]), atol=1e-8)


def test_the_rows_are_sent_once(client, monkeypatch):
    sent, to_frames = [], tcp.to_frames

    async def counted(*args, **keywords):
        frames = await to_frames(*args, **keywords)
        sent.append(sum(memoryview(frame).nbytes for frame in frames))
        return frames

    monkeypatch.setattr(tcp, "to_frames", counted)  # Sees the client's and the scheduler's traffic.
    wide, before = np.tile(X, 10), executed(client)
    model = ConjugateRidge(alpha=1, solver="iterative", memory_budget=8, n_jobs=-1)
    on_dask(lambda: model.fit(wide, Y))
    assert executed(client) - before >= 30
    assert wide.nbytes < sum(sent) < 4 * wide.nbytes  # To the scheduler, and on to two workers.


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


@pytest.mark.parametrize("solver", ["iterative", "nystroem"])
def test_a_lost_worker_changes_nothing(client, solver, tmp_path):
    client.wait_for_workers(2)
    kernel = LosesAWorker(6.0, str(tmp_path / "lost"), os.getpid())
    model = ConjugateRidge(kernel, 1, solver=solver, memory_budget=8)
    survivor = on_dask(lambda: clone(model).set_params(n_jobs=-1).fit(X, Y))
    assert (tmp_path / "lost").exists()
    assert_allclose(survivor.predict(X[:50]), model.fit(X, Y).predict(X[:50]), atol=1e-8)
