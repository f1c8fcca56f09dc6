"""Both solvers against the dense form of their covariance, and the local one on workers."""

import os
import pickle
import signal
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sklearn_ck import ConjugateGPRegressor
from sklearn_ck._base.parallel import Workers
from sklearn_ck.gaussian_process import learning, leaving_out
from sklearn_ck.gaussian_process.conditioning import condition
from sklearn_ck.gaussian_process.solvers import blocks, choose_solver, landmarks
from sklearn_ck.gaussian_process.solvers.exact import ExactSolver

from ..helpers import outputs, peak_bytes, rows
from ..test_dask import cluster_client, in_time
from .tables import KINDS, LOCAL, frame, kernel_and_problem, problem

pytestmark = pytest.mark.usefixtures("unlearned")

both_solvers = pytest.mark.parametrize(
    "options", [{"solver": "exact"}, LOCAL], ids=["exact", "local"]
)


class Dense:
    """A solver's posterior, beside the covariance that it stands for, written out."""

    def __init__(self, kind, options, way=None):
        self.model, X, y = problem(kind, 300, **options)
        X = X.iloc[np.arange(300) % 260]  # Some rows have two targets.
        self.kernel, fit = kernel_and_problem(self.model, X, y, np.linspace(0.2, 0.5, 300))
        solver_of = choose_solver(fit.plan, self.kernel, fit.rows)
        self.posterior, _, self.held_out = condition(self.kernel, fit, solver_of, way)
        members = getattr(self.posterior, "blocks", [np.arange(260)])
        assert (len(members) > 3) == (options is LOCAL)
        homes = np.repeat(range(len(members)), [len(rows) for rows in members])
        self.seen, self.mean = fit.data.observations, fit.mean
        self.homes = homes[np.argsort(np.concatenate(members))][self.seen.rows]
        self.X = fit.data.features[self.seen.rows]
        self.K = self.covariance(self.X, self.homes, self.X, self.homes)
        self.A = self.K + np.diag(self.kernel.noise / self.seen.weights)

    def covariance(self, X, x_blocks, Y, y_blocks):
        kernel, Z = self.kernel, getattr(self.posterior, "landmarks", None)
        if Z is None:
            return kernel.gram(X, Y)
        among = kernel.gram(Z)
        among += landmarks.JITTER[np.float64] * among.diagonal().mean() * np.eye(len(Z))
        between = kernel.gram(X, Z) @ np.linalg.solve(among, kernel.gram(Z, Y))
        return np.where(x_blocks[:, None] == y_blocks, kernel.gram(X, Y), between)

    def shares(self, X):
        local = hasattr(self.posterior, "atlas")
        return self.posterior.atlas.shares(X).toarray() if local else np.ones((len(X), 1))


@both_solvers
@pytest.mark.parametrize("kind", ["squared_error", "three"])
def test_the_mean_is_that_of_the_dense_form(kind, options):
    dense = Dense(kind, options)
    new, coef = (
        dense.model._features(frame(40, 9)),
        np.linalg.solve(dense.A, dense.seen.targets - dense.mean),
    )
    shares = dense.shares(new)
    each = [
        dense.covariance(new, np.full(40, b), dense.X, dense.homes) for b in range(shares.shape[1])
    ]
    assert_allclose(shares.sum(axis=1), 1)
    assert_allclose(
        dense.posterior.mean(new), np.einsum("ib,bik->ik", shares, each @ coef), atol=1e-6
    )


@both_solvers
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("kind", ["squared_error", "three"])
def test_held_out_outputs_are_those_of_fits_without_them(kind, grouped, options):
    groups = np.arange(260) % 7
    dense = Dense(
        kind, options, leaving_out.own_group(groups) if grouped else leaving_out.one_draw()
    )
    seen, held = dense.seen, dense.held_out
    assert_array_equal(held.observations.targets, seen.targets)
    for i in range(0, len(seen), 9):
        together = (groups[seen.rows] == groups[seen.rows[i]]) & (dense.homes == dense.homes[i])
        rest = ~together if grouped else np.arange(len(seen)) != i
        gain = np.linalg.solve(dense.A[np.ix_(rest, rest)], dense.K[rest, i])
        assert_allclose(
            held.outputs[i], dense.mean + gain @ (seen.targets[rest] - dense.mean), atol=1e-6
        )
        assert held.variances[i] == pytest.approx(dense.K[i, i] - gain @ dense.K[rest, i], abs=1e-7)


@both_solvers
def test_the_variance_within_a_block_is_the_dense_forms(options, monkeypatch):
    monkeypatch.setattr(blocks, "N_SHARING", 1)
    dense = Dense("squared_error", options)
    new = dense.model._features(frame(40, 9))
    homes = dense.shares(new).argmax(axis=1)
    cross = dense.covariance(new, homes, dense.X, dense.homes)
    expected = dense.covariance(new, homes, new, homes) - cross @ np.linalg.solve(dense.A, cross.T)
    assert_allclose(dense.posterior.variance(new), expected.diagonal(), atol=1e-7)
    assert_allclose(dense.posterior.covariance(new), expected, atol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_one_block_is_the_exact_solver_and_several_are_near_it(kind):
    model, X, y = problem(kind, 150, solver="exact")
    new = frame(100, 9)
    exact = outputs(model.fit(X, y), new)
    assert_allclose(outputs(model.set_params(solver="local").fit(X, y), new), exact, atol=1e-9)
    error = np.abs(outputs(model.set_params(**LOCAL).fit(X, y), new) - exact).mean()
    assert model.solver_ == "local" and 1e-6 < error < 0.25 * exact.std()


def test_the_number_of_workers_changes_nothing():
    model, X, y = problem("poisson", 500, **LOCAL)
    serial = outputs(model.fit(X, y), X)
    with parallel_config(backend="threading"):  # Processes have their turn on Dask.
        assert_allclose(outputs(model.set_params(n_jobs=2).fit(X, y), X), serial, atol=1e-9)


def test_a_worker_killed_from_outside_changes_nothing(forkserver, monkeypatch):
    model, X, y = problem("squared_error", 900, **LOCAL)
    expected, run = model.fit(X, y).predict(X), Workers.run
    with cluster_client(2) as client:
        victims = [client.run(os.getpid).popitem()[1]]

        def kill_after_a_result(*arguments):
            for result in run(*arguments):
                if victims:
                    os.kill(victims.pop(), signal.SIGKILL)
                yield result

        monkeypatch.setattr(Workers, "run", kill_after_a_result)
        spread = in_time(lambda: clone(model).set_params(n_jobs=-1).fit(X, y))
        assert not victims and client.run_on_scheduler(
            lambda dask_scheduler: dask_scheduler.n_tasks
        )
    assert_allclose(spread.predict(X), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "n", "budget", "name"),
    [("squared_error", 9000, 32, "local"), ("squared_error", 1290, 32, "exact")],
)
def test_the_solvers_peak_memory_is_within_the_budget(kind, n, budget, name):
    model, X, y = problem(kind, n, memory_budget=budget)
    clone(model).fit(X[:1290], y[:1290])  # Imports and tables are made once.
    assert peak_bytes(lambda: model.fit(X, y)) < budget * 2**20
    assert model.solver_ == name


def test_predictions_leave_nothing_in_memory():
    X = rows(2000, 80)
    model = ConjugateGPRegressor(**LOCAL).fit(X, X[:, 0])
    expected = pickle.loads(pickle.dumps(model)).predict(X)  # Imports and tables are made once.
    tracemalloc.start()
    same = np.array_equal(model.predict(X), expected)
    left = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert same and left < 2**18


def test_the_factors_that_variances_leave_in_memory_are_within_the_budget():
    X = rows(3000, 3)
    model = ConjugateGPRegressor(solver="local", memory_budget=4).fit(X, X[:, 0])
    tracemalloc.start()
    model.predict(X, return_std=True)
    left = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 0.3 < left / (4 * 2**20) < 1


def test_an_exact_solve_beyond_the_budget_is_refused():
    model, X, y = problem("gamma", 300, solver="exact", memory_budget=1)
    with pytest.raises(MemoryError, match="solver='local'"):
        model.fit(X, y)


@pytest.mark.parametrize(("kind", "arguments"), [("two", {}), ("squared_error", LOCAL)])
def test_a_pickle_is_linear_in_the_rows(kind, arguments):
    sizes = []
    for n in (200, 400):
        model, X, y = problem(kind, n, **arguments)
        expected = outputs(model.fit(X, y), X[:9])
        sizes.append(len(stored := pickle.dumps(model)))
        assert_array_equal(outputs(pickle.loads(stored), X[:9]), expected)
    assert (sizes[1] - sizes[0]) / 200 < 8 * 50  # A row has 5 values.


@pytest.mark.parametrize("kind", ["squared_error", "two"])
@pytest.mark.parametrize("solver", ["exact", "local"])
def test_float32_leaves_the_outputs_as_they_are(solver, kind, monkeypatch):
    model, X, y = problem(kind, 1300, solver=solver, memory_budget=64)
    single = outputs(model.fit(X[:1200], y[:1200]), X[1200:])
    monkeypatch.setattr(learning, "LOUD", np.inf)
    double = outputs(model.fit(X[:1200], y[:1200]), X[1200:])
    assert 0 < np.abs(single - double).max() < 0.005 * double.std()


def test_the_other_rows_do_not_give_away_a_held_out_one_by_summing_to_zero():
    X, y = rows(80, 2), rows(80, 1, 1)[:, 0]
    kernel, fit = kernel_and_problem(ConjugateGPRegressor(), X, y)
    network, additive = kernel.terms
    kernel = replace(kernel, terms=[network, replace(additive, relevance=np.full(2, 20.0))])
    held = condition(kernel, fit, ExactSolver, leaving_out.one_draw()).held_out
    assert np.std(held.outputs - held.observations.targets) > 1
