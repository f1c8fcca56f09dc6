"""Contributions and importances, against known truths and finite differences."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.inspection import permutation_importance

from sklearn_ck import ConjugateGPClassifier, ConjugateGPRegressor

from ..helpers import rows
from .tables import kernel_and_problem

SOLVERS = {"exact": {"solver": "exact"}, "local": {"solver": "local", "memory_budget": 2}}


def additive(n, seed):
    """Return a table, the true terms of its first four columns, and a noisy target."""
    rng = np.random.default_rng(seed)
    line, wave, jump = rng.uniform(-2, 2, (3, n))
    level = rng.integers(4, size=n)
    X = pd.DataFrame(
        {"line": line, "wave": wave, "jump": jump, "level": np.array([*"abcd"])[level]}
    )
    X = X.assign(
        id=rng.permutation(n), name=[f"batch {seed}, part {i}" for i in range(n)], constant=1
    )
    terms = np.c_[1.5 * line, 1.6 * np.sin(2 * wave), jump > 0.5, np.array([0, 2, 1, 0])[level]]
    return X, terms, 10 + terms.sum(axis=1) + 0.2 * rng.normal(size=n)


(X, TERMS, Y), (X_NEW, NEW_TERMS, Y_NEW) = additive(250, 0), additive(300, 1)


@pytest.fixture(scope="module", params=SOLVERS)
def model(request):
    return ConjugateGPRegressor(**SOLVERS[request.param]).fit(X, Y)


def test_rows_sum_to_the_prediction_from_the_training_mean(model):
    contributions = model.explain(X_NEW)
    assert contributions.shape == (len(X_NEW), X.shape[1] + 1)
    assert_allclose(contributions.sum(axis=1), model.predict(X_NEW))
    assert_allclose(contributions[:, -1], Y.mean(), atol=0.02)
    assert_allclose(model.explain(X_NEW[:1]), contributions[:1], atol=1e-8)


def test_contributions_are_an_additive_truths_centred_terms(model):
    ours, true = model.explain(X_NEW)[:, :4], NEW_TERMS - TERMS.mean(axis=0)
    assert (np.corrcoef(ours.T, true.T).diagonal(4) > 0.95).all()
    assert (np.abs(ours - true).mean(axis=0) < 0.1).all()


def test_importances_are_shares_of_the_variance_and_ids_get_none(model):
    importances = model.feature_importances_
    assert_allclose(importances[:4], TERMS.var(axis=0) / TERMS.var(axis=0).sum(), atol=0.02)
    assert importances.sum() == pytest.approx(1) and importances[4:].sum() < 1e-3
    permuted = permutation_importance(model, X_NEW, Y_NEW, n_repeats=1, random_state=0)
    assert np.argsort(importances[:4]).tolist() == permuted.importances_mean[:4].argsort().tolist()


def test_a_product_is_shared_evenly():
    X = np.random.default_rng(0).uniform(-1, 1, (150, 3))
    contributions = ConjugateGPRegressor().fit(X, X[:, 0] * X[:, 1]).explain(X)
    assert (
        np.abs(contributions[:, :3] - np.outer(X[:, 0] * X[:, 1], [0.5, 0.5, 0])).mean(0) < 0.04
    ).all()


@pytest.mark.parametrize("mixed", [False, True])
def test_attributions_are_integrated_gradients(mixed, unlearned):
    """On two-valued columns, which have only a line, the path can be walked row by row."""
    X = np.random.default_rng(0).integers(2, size=(40, 6))
    kernel, problem = kernel_and_problem(ConjugateGPRegressor(), X, X[:, 0], mixed=mixed)
    row, known = (
        problem.rows.encode(np.array([[0.8, 0.9, 0.1, 0.7, 0.3, 0.6]])),
        problem.rows.features,
    )
    path, coef = (np.arange(200)[:, None] + 0.5) / 200 * row.linear, rows(len(known), 1)

    def mean(linear):
        return np.mean(kernel.gram(replace(row[np.zeros(200, int)], linear=linear), known) @ coef)

    expected = [(mean(path + h) - mean(path - h)) / 2e-4 for h in 1e-4 * np.diag(row.linear[0])]
    assert_allclose(kernel.attributions(row, known, coef)[0, 0], expected, atol=1e-3)


def test_contributions_are_the_terms_of_an_additive_logit():
    X, slopes = rows(900, 4), np.array([2, -1, 0.5, 0])
    y = np.random.default_rng(1).random(900) < expit(X @ slopes - 1)
    model = ConjugateGPClassifier().fit(X[:600], y[:600])
    assert np.abs(model.explain(X[600:])[:, :4] - X[600:] * slopes).mean(axis=0).max() < 0.3


@pytest.mark.parametrize("solver", SOLVERS)
def test_under_a_log_link_rows_sum_to_the_logarithm(solver):
    model = ConjugateGPRegressor(loss="gamma", **SOLVERS[solver]).fit(X, np.exp(Y / 4))
    contributions = model.explain(X_NEW)
    assert_allclose(contributions.sum(axis=1), np.log(model.predict(X_NEW)))
    assert_allclose(contributions[:, :4].std(axis=0), NEW_TERMS.std(axis=0) / 4, rtol=0.1)


@pytest.mark.parametrize(("solver", "n_classes"), [("exact", 2), ("local", 3)])
def test_for_classes_rows_sum_to_the_decision_function(solver, n_classes):
    labels = np.digitize(X["line"], [-0.5, 0.5][: n_classes - 1])
    model = ConjugateGPClassifier(**SOLVERS[solver]).fit(X[:130], labels[:130])
    assert_allclose(model.explain(X_NEW).sum(axis=-1), model.decision_function(X_NEW), atol=1e-9)
    assert model.feature_importances_[0] > 0.9


@pytest.mark.parametrize(("X", "y"), [(np.ones((4, 2)), [1, 2, 3, 6]), (np.eye(4, 2), [3] * 4)])
def test_with_nothing_to_explain_all_is_baseline(X, y):
    model = ConjugateGPRegressor().fit(X, y)
    assert_allclose(model.explain(X), [[0, 0, 3]] * 4, atol=1e-9)
    assert_allclose(model.feature_importances_, 0.5)
