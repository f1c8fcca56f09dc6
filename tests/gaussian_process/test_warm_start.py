"""A warm start does a fraction of the work, and ends about where a cold fit does."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sklearn_ck import ConjugateGPClassifier, ConjugateGPRegressor
from sklearn_ck.gaussian_process import learning

SOLVERS = {"exact": {"solver": "exact"}, "local": {"solver": "local", "memory_budget": 1}}
RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (400, 3))
TRUTH = 3 + np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2]
Y = TRUTH + 0.1 * RNG.normal(size=len(X))


def error(model):
    return np.sqrt(np.mean((model.predict(X[200:]) - TRUTH[200:]) ** 2))


@pytest.mark.parametrize("solver", SOLVERS)
def test_one_more_row_takes_few_evaluations(solver, monkeypatch):
    model = ConjugateGPRegressor(warm_start=True, **SOLVERS[solver]).fit(X[:100], Y[:100])
    calls, evaluate = [], learning.evaluate
    monkeypatch.setattr(learning, "evaluate", lambda *a, **k: calls.append(1) or evaluate(*a, **k))
    cold = clone(model).fit(X[:101], Y[:101])
    n_cold = len(calls)
    model.fit(X[:101], Y[:101])
    assert len(calls) - n_cold <= n_cold / 5
    assert error(model) < 1.05 * error(cold)


def test_a_long_loop_does_not_stay_with_its_first_kernel():
    model = ConjugateGPRegressor(warm_start=True)
    for n in range(3, 80, 6):
        model.fit(X[:n], Y[:n])
    assert error(model) < 1.1 * error(clone(model).fit(X[:n], Y[:n]))


@pytest.mark.parametrize("change", ["targets", "columns", "loss"])
def test_another_problem_starts_cold(change):
    model = ConjugateGPRegressor(warm_start=True).fit(X[:30], Y[:30])
    rows, y = X[:30, : 3 - (change == "columns")], Y[30:60] if change == "targets" else Y[:30]
    model.set_params(loss="gamma" if change == "loss" else "squared_error")
    assert_array_equal(model.fit(rows, y).predict(rows), clone(model).fit(rows, y).predict(rows))


def test_new_rows_may_bring_a_level_a_gap_and_new_intervals():
    frame = pd.DataFrame(X[:64], columns=[*"abc"]).assign(kind=["p", "q"] * 30 + ["new"] * 4)
    frame.loc[63, "b"], y = np.nan, Y[:64] + 2 * (frame["kind"] == "new")
    model = ConjugateGPRegressor(warm_start=True).fit(frame[:60], y[:60])
    before = model.predict_interval(frame[60:])
    after = model.fit(frame, y).predict_interval(frame[60:])
    assert_allclose(model.predict(frame[60:]), y[60:], atol=0.3)
    assert (after.mean(axis=1) > before.mean(axis=1) + 1).all()


def test_a_class_that_had_no_weight_starts_cold():
    y, model = np.digitize(X[:200, 0], [0, 0.8]), ConjugateGPClassifier(warm_start=True)
    model.fit(X[:200], y, y < 2).fit(X[:200], y)
    assert_array_equal(model.predict_proba(X), clone(model).fit(X[:200], y).predict_proba(X))
