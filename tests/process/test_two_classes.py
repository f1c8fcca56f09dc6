"""What only two classes have: expectation propagation, the second reading, and the link."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from scipy.stats import multivariate_normal, norm, rankdata
from sklearn.metrics import roc_auc_score

from sklearn_ck import ConjugateGPClassifier
from sklearn_ck.process import learning, propagation, rereading, two_classes
from sklearn_ck.process.propagation import by_propagation

from ..helpers import rows
from .tables import problem, task_and_variables


def converged(n, monkeypatch):
    """Return a task, its variables, and a judge that sweeps until nothing moves."""
    monkeypatch.setattr(propagation, "_SWEEPS", 40)
    task, variables = task_and_variables(*problem("two", n))
    return task, variables, lambda *batch: by_propagation(np.zeros(n), *batch)


def test_propagation_gives_the_probability_of_the_labels(unlearned, monkeypatch):
    task, variables, judge = converged(7, monkeypatch)
    space, y = task.learner.space, task.events.targets[:, 0]
    variables[0] = 2
    prior = space.kernel(variables).gram(task.learner.rows[task.events.places])
    signed = np.outer(y, y) * (prior / space.noise(variables) + 2.9 * np.eye(7))
    orthant = multivariate_normal(cov=signed, seed=0).cdf(np.linspace(-4, 4, 17)[:, None] * y)
    found = task.learner.evaluate(variables, task.events, judge)[0]
    assert found == pytest.approx(-np.log(orthant.max()), abs=0.02)


def test_the_gradient_of_propagation_is_that_of_its_value(unlearned, monkeypatch):
    task, variables, judge = converged(30, monkeypatch)

    def value(point):
        return task.learner.evaluate(point, task.events, judge)[0]

    steps = 1e-4 * np.eye(len(variables))
    expected = [(value(variables + h) - value(variables - h)) / 2e-4 for h in steps]
    assert_allclose(task.learner.evaluate(variables, task.events, judge)[1], expected, atol=1e-5)


def visits(n, seed):
    """Each guest has two usual shops, and the rare class goes to another."""
    rng = np.random.default_rng(seed)
    guests, strays = rng.integers(60, size=n), rng.random(n) < 0.15
    shops = np.where(strays, rng.integers(60, size=n), (7 * guests + rng.integers(2, size=n)) % 60)
    X = pd.DataFrame({"guest": guests, "shop": shops, "day": rng.integers(12, size=n)})
    X = X.astype("category")
    return X.assign(amount=rng.lognormal(size=n)), strays


def test_an_unusual_pair_of_usual_levels_is_noticed_and_explained(monkeypatch):
    (X, y), (X_new, y_new) = visits(500, 0), visits(1000, 1)
    model = ConjugateGPClassifier().fit(X, y)
    paired = roc_auc_score(y_new, model.decision_function(X_new))
    assert_allclose(model.feature_importances_, [0.5, 0.5, 0, 0], atol=0.1)
    rounded = X.astype({"amount": np.float32})
    assert_allclose(model.predict_proba(rounded), model.predict_proba(X), atol=1e-5)
    monkeypatch.setattr(rereading, "_PAIRED", 0)
    assert paired > 0.95 > 0.9 > roc_auc_score(y_new, model.fit(X, y).decision_function(X_new))


def test_company_is_the_count_of_the_other_rows_with_a_pair():
    rng = np.random.default_rng(0)
    seen, new = 1.0 * rng.integers(4, size=(60, 4)), 1.0 * rng.integers(-2, 5, size=(60, 4))
    pairs, both = np.array([[0, 1], [0, 3], [1, 3]]), np.r_[seen, new]
    same = both[:, None] == seen
    expected = (same[:, :, pairs].all(axis=3) & ~same.all(axis=2, keepdims=True)).sum(axis=1)
    assert_array_equal(rereading.Company(seen, pairs).counts(both), expected)


def test_a_skewed_column_is_reread_as_its_normal_scores_and_a_normal_one_stays(unlearned):
    X = np.exp(rows(400, 2) * [2, 0.001])
    fitted = ConjugateGPClassifier().fit(X, X[:, 0] > 1)._model
    expected = norm.ppf((rankdata(X, axis=0) - 0.5) / 400)
    lines, plain = fitted.rereading.rows(X).lines, fitted.encode(X).lines
    assert np.abs(lines - expected)[:, 0].mean() < 0.05 < np.abs(plain - expected)[:, 0].mean() / 5
    assert np.abs(lines - plain)[:, 1].mean() < np.abs(expected - plain)[:, 1].mean() / 2


def test_the_link_rises_everywhere_and_is_half_a_logit_in_the_middle():
    outputs = np.linspace(-0.5, 0.5, 11)
    assert_allclose(two_classes._link(outputs), logit((1 + outputs) / 2) / 2, rtol=0.04, atol=1e-9)
    assert (np.diff(two_classes._link(np.linspace(-5, 5, 201))) > 0).all()


def test_contributions_are_the_terms_of_an_additive_logit():
    X, slopes = rows(900, 4), np.array([2, -1, 0.5, 0])
    y = np.random.default_rng(1).random(900) < expit(X @ slopes - 1)
    model = ConjugateGPClassifier().fit(X[:600], y[:600])
    fitted, new = model._model, model._model.encode(X[600:])
    assert np.abs(model.explain(X[600:])[:, :4] - X[600:] * slopes).mean(axis=0).max() < 0.3
    assert np.std(fitted.outputs(new) - fitted._attributions(new).sum(axis=2)) < 0.01


@pytest.fixture
def under_adam(small_batches, monkeypatch):
    """Return rows, labels and their chances."""
    monkeypatch.setattr(learning, "_STEPS", 40)
    X = rows(1400, 5)
    chances = expit(3 * X[:, 0] * X[:, 1] - 2)
    return X, rows(1400, 1, 1)[:, 0] < norm.ppf(chances), chances


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 10, 1: 1}])
def test_adam_learns_under_class_weights(class_weight, under_adam):
    (X, y, chances), model = under_adam, ConjugateGPClassifier(class_weight=class_weight)
    scores = model.fit(X[:400], y[:400]).decision_function(X[400:])
    assert roc_auc_score(y[400:], scores) > roc_auc_score(y[400:], chances[400:]) - 0.05


def test_adam_learns_the_same_in_any_row_order(under_adam, monkeypatch):
    monkeypatch.setattr(learning, "_STEPS", 8)  # One batch of other rows would change every digit.
    (X, y, _), model = under_adam, ConjugateGPClassifier(class_weight="balanced")
    orders = np.s_[:400], np.s_[399::-1]
    assert_array_equal(*(model.fit(X[o], y[o]).decision_function(X[400:]) for o in orders))
