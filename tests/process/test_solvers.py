"""Both solvers against the dense form of their covariance, and the local one on workers."""

import os
import pickle
import signal
import tracemalloc

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from sklearn_ck import ConjugateGPClassifier, ConjugateGPRegressor
from sklearn_ck._base.parallel import Workers
from sklearn_ck.kernel.loops import numpy_loops
from sklearn_ck.process import fitting, kernel, solver
from sklearn_ck.process.likelihoods import Gaussian

from ..helpers import outputs, peak_bytes, rows
from ..test_dask import cluster_client, in_time
from .tables import KINDS, frame, problem, task_and_variables

pytestmark = pytest.mark.usefixtures("unlearned")

LOCAL = {"solver": "local", "memory_budget": 1}


def dense_form(posterior):
    """Return each distinct row's block, and the covariance of rows in given blocks."""
    kernel, Z = posterior.kernel, posterior.landmarks

    def covariance(X, x_blocks, Y, y_blocks):
        if not len(Z):
            return kernel.gram(X, Y)
        among = kernel.gram(Z)
        among += solver._JITTER[np.float64] * among.diagonal().mean() * np.eye(len(Z))
        between = kernel.gram(X, Z) @ np.linalg.solve(among, kernel.gram(Z, Y))
        return np.where(x_blocks[:, None] == y_blocks, kernel.gram(X, Y), between)

    sizes = np.diff(posterior.bounds)
    return np.arange(len(sizes)).repeat(sizes)[np.argsort(posterior.order)], covariance


@pytest.mark.parametrize("arguments", [{"solver": "exact"}, LOCAL], ids=["exact", "local"])
@pytest.mark.parametrize("kind", ["squared_error", "three"])
def test_a_solve_is_the_dense_form_of_its_covariance(kind, arguments):
    model, X, y = problem(kind, 300, **arguments)
    X = X.iloc[np.arange(300) % 260]  # Some rows have two targets.
    task, variables = task_and_variables(model, X, y, np.linspace(0.5, 2, 300))
    events, fit = task.events, task.solve(variables, Gaussian(), leave_out=True)
    posterior, (blocks, covariance) = fit.posterior, dense_form(fit.posterior)
    assert (blocks.max() > 3) == (arguments is LOCAL) and len(events) > len(blocks)
    seen = task.learner.rows[events.places], blocks[events.places]
    noise = task.learner.space.noise(variables) / events.full_weights
    inverse = np.linalg.inv(covariance(*seen, *seen) + np.diag(noise))
    coef, diagonal = inverse @ (events.targets - fit.mean), inverse.diagonal()
    assert_allclose(fit.outputs, events.targets - coef / diagonal[:, None], atol=1e-6)
    assert_allclose(fit.variances / fit.amplitude, 1 / diagonal - noise, atol=1e-7)

    new = model._model.encode(model._values(frame(40, 9)))
    shares = np.ones((40, 1))
    if posterior.atlas:
        shares = posterior.atlas.shares(posterior.kernel, new).toarray()
    crosses = np.array([covariance(new, np.full(40, b), *seen) for b in range(blocks.max() + 1)])
    assert_allclose(shares.sum(axis=1), 1)
    assert_allclose(posterior.mean(new), np.einsum("ib,bik->ik", shares, crosses @ coef), atol=1e-6)


@pytest.mark.parametrize("arguments", [{"solver": "exact"}, LOCAL], ids=["exact", "local"])
def test_the_variance_within_a_block_is_the_dense_forms(arguments, monkeypatch):
    monkeypatch.setattr("sklearn_ck.process.blocks._SHARING", 1)
    task, variables = task_and_variables(*problem("squared_error", 300, **arguments))
    posterior = task.solve(variables, Gaussian()).posterior
    (blocks, covariance), known = dense_form(posterior), task.learner.rows
    new = task.learner.space.groups.rows(np.c_[frame(40, 9).iloc[:, :4], np.arange(40) % 4])
    homes = np.zeros(40, int)
    if posterior.atlas:
        homes = posterior.atlas.shares(posterior.kernel, new).toarray().argmax(axis=1)
    A = covariance(known, blocks, known, blocks) + task.learner.space.noise(variables) * np.eye(300)
    cross = covariance(new, homes, known, blocks)
    expected = covariance(new, homes, new, homes) - cross @ np.linalg.solve(A, cross.T)
    assert_allclose(posterior.variance(new), expected.diagonal(), atol=1e-7)
    assert_allclose(posterior.covariance(new), expected, atol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_one_block_is_the_exact_solver_and_several_are_near_it(kind):
    model, X, y = problem(kind, 150, solver="exact")
    new = frame(100, 9)
    exact = outputs(model.fit(X, y), new)
    assert_allclose(outputs(model.set_params(solver="local").fit(X, y), new), exact, atol=1e-9)
    error = np.abs(outputs(model.set_params(**LOCAL).fit(X, y), new) - exact).mean()
    assert model.solver_ == "local" and 1e-6 < error < 0.25 * exact.std()


@pytest.mark.parametrize(
    ("offset", "heaviest"), [(0, 1), (-5, 1), (0, 1e6)], ids=["even", "rare", "heavy"]
)
def test_in_blocks_two_classes_take_two_solves_and_lose_little(offset, heaviest, monkeypatch):
    X = rows(3600, 3)
    chances = expit(offset + 2 * X[:, 0] + X[:, 1] * X[:, 2])
    y = np.random.default_rng(1).random(3600) < chances
    weights = np.ones(1600)
    weights[np.argmax(np.abs(y - chances)[:1600])] = heaviest

    def loss(model):
        logs = model.fit(X[:1600], y[:1600], weights).predict_log_proba(X[1600:])
        return -np.mean(np.sum(np.c_[1 - chances, chances][1600:] * logs, axis=1))

    with monkeypatch.context() as patch:  # With few events, the exact solver goes on to the mode.
        patch.setattr(fitting, "SAMPLE", 1600)
        exact, calls, solve = loss(ConjugateGPClassifier()), [], solver.Solver.solve
    monkeypatch.setattr(solver.Solver, "solve", lambda *a: calls.append(1) or solve(*a))
    model = ConjugateGPClassifier(solver="local", memory_budget=8, warm_start=True)
    cold, warm = loss(model), loss(model)
    assert len(calls) == 2 + 2 and cold < 1.03 * exact
    assert warm == pytest.approx(cold, rel=1e-3)


def test_a_warm_start_from_the_mode_to_one_newton_step_calibrates_anew(small_samples):
    model, X, y = problem("two", 620, warm_start=True)
    warm = model.fit(X[:590], y[:590]).fit(X, y).decision_function(X)
    assert_allclose(warm, ConjugateGPClassifier().fit(X, y).decision_function(X))


def test_many_rows_get_the_compiled_loops_however_few_fall_in_a_block(monkeypatch):
    model, X, y = problem("squared_error", 600, **LOCAL)
    posterior, sizes = model.fit(X, y)._model.posteriors[0], []
    monkeypatch.setattr(kernel, "loops_for", lambda n: sizes.append(n) or numpy_loops)
    model.predict(X)
    assert len(posterior.bounds) > 10 and min(sizes) > len(X) * posterior.landmarks.marks.size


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


@pytest.mark.parametrize(("shape", "least"), [((2000, 80), 0.1), ((100, 2000), 0)], ids=str)
def test_what_predictions_leave_in_memory_is_within_the_budget(shape, least):
    """On the wide table, the landmarks alone are too large to keep."""
    X, budget = rows(*shape), 1
    model = ConjugateGPRegressor(solver="local", memory_budget=budget).fit(X, X[:, 0])
    expected = pickle.loads(pickle.dumps(model)).predict(X)  # Imports and tables are made once.
    tracemalloc.start()
    same = np.array_equal(model.predict(X), expected)
    left = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert same and least < left / (budget * 2**20) < 0.5
    assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize("name", ["exact", "local"])
def test_a_block_too_large_to_keep_is_prepared_once_a_call(name, monkeypatch):
    X, calls, as_columns = rows(100, 600), [], kernel.Prepared.as_columns
    model = ConjugateGPRegressor(solver=name, memory_budget=1).fit(X, X[:, 0])
    monkeypatch.setattr("sklearn_ck.process.posterior.TILE", 200)  # Each block takes many jobs.
    monkeypatch.setattr(kernel.Prepared, "as_columns", lambda x: calls.append(x) or as_columns(x))
    with threadpool_limits(1):
        model.predict(X)
    assert len({each.plain.tobytes() for each in calls}) == len(calls) >= 1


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
    assert (sizes[1] - sizes[0]) / 200 < 8 * 50  # An encoded row has 13 numbers.


@pytest.mark.parametrize("solver", ["exact", "local"])
def test_float32_leaves_the_probabilities_as_they_are(solver, request, monkeypatch):
    if solver == "local":  # It takes one Newton step, as on the large tables that it is for.
        request.getfixturevalue("small_samples")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1300, 3))
    y = X[:, 0] * X[:, 1] + rng.normal(size=1300) > 0
    model = ConjugateGPClassifier(solver=solver, memory_budget=64)
    single = model.fit(X[:1200], y[:1200]).predict_proba(X[1200:])
    monkeypatch.setattr("sklearn_ck.process.conditioning.LOUD", np.inf)
    double = model.fit(X[:1200], y[:1200]).predict_proba(X[1200:])
    assert 0 < np.abs(single - double).max() < 0.005
