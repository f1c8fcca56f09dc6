"""Tables that are tiny, wide, lopsided, repetitive or empty of meaning."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from sklearn_ck import ConjugateGPClassifier, ConjugateGPRegressor, ConjugateRidgeClassifier

from ..helpers import rows

pytestmark = [
    pytest.mark.filterwarnings("ignore:The number of unique classes"),
    pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning"),
]

NEW = rows(1000, 4, 99)


def labels(chances, seed=0):
    return 1 * (np.random.default_rng(seed + 50).random(len(chances)) < chances)


def expected_loss(model, X, chances):
    return -np.mean(np.sum(np.c_[1 - chances, chances] * model.predict_log_proba(X), axis=1))


def error(model, X, truth):
    return np.sqrt(np.mean(np.square(model.predict(X) - truth)))


@pytest.mark.parametrize("kind", [ConjugateGPClassifier, ConjugateRidgeClassifier])
@pytest.mark.parametrize(("n", "most"), [(2, 0.7), (6, 0.69), (10, 0.66)])
def test_a_few_rows_do_not_lose_to_a_coin(kind, n, most):
    losses = []
    for seed in range(4):
        y = np.arange(n) % 2
        X = rows(n, 4, seed) + np.outer(2 * y - 1, [1, 0, 0, 0])
        new = NEW + np.outer(np.arange(1000) % 2 * 2 - 1, [1, 0, 0, 0])
        losses.append(expected_loss(kind().fit(X, y), new, expit(2 * new[:, 0])))
    assert np.mean(losses) < most and max(losses) < 0.8


@pytest.mark.parametrize("model", [ConjugateGPClassifier(), ConjugateRidgeClassifier(alpha=1e-3)])
@pytest.mark.parametrize("y", [[0, 0, 0, 1], [0, 1, 1, 1], [0, 1, 1, 0]])
def test_a_gate_is_learned_from_its_four_rows(model, y):
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert_array_equal(model.fit(X, y).predict(X), y)


@pytest.mark.parametrize("k", [2, 4])
def test_a_parity_of_categories_is_certain(k):
    grid = np.array(list(itertools.product([0, 1], repeat=k)))
    cells, y = pd.DataFrame(grid).astype("category"), grid.sum(axis=1) % 2
    drawn = np.random.default_rng(0).integers(len(grid), size=120)
    assert expected_loss(ConjugateGPClassifier().fit(cells.iloc[drawn], y[drawn]), cells, y) < 0.01


def test_a_wide_table_beats_a_coin():
    y = np.arange(300) % 2
    X = rows(300, 300) + 0.5 * (y[:, None] - 0.5) * (np.arange(300) < 20)
    assert expected_loss(ConjugateGPClassifier().fit(X[:100], y[:100]), X[100:], y[100:]) < 0.62


def test_a_class_of_one_percent_is_calibrated():
    X, truth = rows(700, 4, 1), expit(1.3 * NEW[:, 0] - 5.4)
    model = ConjugateGPClassifier().fit(X, labels(expit(1.3 * X[:, 0] - 5.4), 50))
    found, top = model.predict_proba(NEW)[:, 1], NEW[:, 0] > 1.3
    assert found.mean() == pytest.approx(truth.mean(), rel=0.3)
    assert found[top].mean() == pytest.approx(truth[top].mean(), rel=0.5)


def test_noise_gives_no_confidence():
    X, half = rows(150, 4), np.full(1000, 0.5)
    assert expected_loss(ConjugateGPClassifier().fit(X, labels(half[:150])), NEW, half) < 0.72
    assert error(ConjugateGPRegressor().fit(X, rows(150, 1, 1)[:, 0]), NEW, 0) < 0.25


def test_noiseless_targets_and_separable_classes_are_sharp():
    X = rows(150, 4)
    assert error(ConjugateGPRegressor().fit(X, 2 * X[:, 0]), NEW, 2 * NEW[:, 0]) < 0.05
    assert expected_loss(ConjugateGPClassifier().fit(X, X[:, 0] > 0), NEW, NEW[:, 0] > 0) < 0.05


@pytest.mark.parametrize(
    "weights",
    [np.r_[1e12, np.ones(99)], np.exp(5 * rows(100, 1, 3)[:, 0]), 1e-12 ** (np.arange(100) % 2)],
    ids=["one", "spread", "half"],
)
def test_extreme_weights_leave_a_useful_fit(weights):
    X = rows(100, 4)
    model = ConjugateGPClassifier().fit(X, labels(expit(3 * X[:, 0])), weights)
    assert expected_loss(model, NEW, expit(3 * NEW[:, 0])) < 0.6
    model = ConjugateGPRegressor().fit(X, X[:, 0] + rows(100, 1, 4)[:, 0] / 3, weights)
    assert error(model, NEW, NEW[:, 0]) < 0.4


def test_an_extreme_class_weight_moves_the_probabilities_and_keeps_their_order():
    X = rows(100, 4)
    model = ConjugateGPClassifier(class_weight={0: 1, 1: 1e12}).fit(X, labels(expit(3 * X[:, 0])))
    assert model.predict_proba(NEW)[:, 1].mean() > 0.9
    assert np.corrcoef(model.decision_function(NEW), NEW[:, 0])[0, 1] > 0.5


def test_sparse_counts_beat_their_mean():
    X, truth = rows(300, 4), np.exp(NEW[:, 0] - 2.5)
    y = np.random.default_rng(1).poisson(np.exp(X[:, 0] - 2.5))
    found = ConjugateGPRegressor(loss="poisson").fit(X, y).predict(NEW)
    deviances = [np.mean(truth * np.log(truth / p) - truth + p) for p in (found, y.mean())]
    assert deviances[0] < 0.5 * deviances[1]


@pytest.mark.parametrize("kind", [ConjugateGPClassifier, ConjugateRidgeClassifier])
def test_the_classes_within_a_tight_cluster_are_told_apart(kind):
    within = rows(1600, 6)
    X, y = within / 10 + 4 * rows(20, 6, 1)[np.arange(1600) % 20], within[:, 0] > 0
    assert kind().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.8


def test_half_of_the_rows_may_be_identical():
    X = rows(200, 4) * (np.arange(200) < 100)[:, None]
    model = ConjugateGPClassifier().fit(X, labels(expit(3 * X[:, 0])))
    assert expected_loss(model, NEW, expit(3 * NEW[:, 0])) < 0.5
    model = ConjugateGPRegressor().fit(X, X[:, 0] + rows(200, 1, 4)[:, 0] / 3)
    assert error(model, NEW, NEW[:, 0]) < 0.2


@pytest.mark.parametrize("counts", [[4] * 50, [1] * 10 + [2] * 10, [1, 1, 9], [1, 5], [1] * 5])
def test_many_classes_and_classes_of_one_row_are_predicted(counts):
    centres, names = 3 * rows(len(counts), 16), np.arange(len(counts))
    y, truth = names.repeat(counts), names.repeat(10)
    model = ConjugateGPClassifier().fit(centres[y] + rows(len(y), 16, 1), y)
    assert model.score(centres[truth] + rows(len(truth), 16, 2), truth) > 0.9


def test_two_classes_that_are_alike_leave_the_others_crisp(monkeypatch):
    def chances(X):
        return softmax(12 * X[:, [0, 0, 1, 2]], axis=1)

    X = rows(300, 4)
    y = (np.random.default_rng(1).random((300, 1)) > chances(X).cumsum(axis=1)).sum(axis=1)

    def divergence():
        logs, truth = ConjugateGPClassifier().fit(X, y).predict_log_proba(NEW), chances(NEW)
        return np.sum(truth * (np.log(truth) - logs)) / 1000

    mixed = divergence()
    monkeypatch.setattr("sklearn_ck.tuning.calibration._MIXED", 0.0)
    assert mixed < min(0.1, 0.9 * divergence())


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma"])
def test_with_nothing_to_learn_it_predicts_the_mean(loss):
    X, model = rows(30, 4), ConjugateGPRegressor(loss=loss)
    assert_allclose(model.fit(X, np.full(30, 3.0)).predict(NEW), 3)
    assert_allclose(model.fit(X[:1], [2.0]).predict(NEW), 2)
    assert_allclose(model.fit(0 * X, np.arange(1.0, 31)).predict(NEW), 15.5, rtol=1e-3)


def test_with_no_usable_column_it_predicts_the_base_rates():
    ids, y = pd.DataFrame({"id": [f"n{i}" for i in range(100)]}), np.repeat([0, 1, 2], [49, 26, 25])
    with pytest.warns(UserWarning, match="No column"):
        on_ids = ConjugateGPClassifier().fit(ids, y).predict_proba(ids[:1])
    on_zeros = ConjugateGPClassifier().fit(np.zeros((100, 2)), y).predict_proba([[0, 0]])
    assert_allclose(np.r_[on_ids, on_zeros], [[0.49, 0.26, 0.25]] * 2, atol=0.02)


def test_an_outlier_in_y_is_not_interpolated():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4))
    y = X[:, 0] + np.sin(2 * X[:, 1]) + 0.3 * rng.normal(size=500)
    y[0] += 1000
    errors = ConjugateGPRegressor().fit(X[:300], y[:300]).predict(X[300:]) - y[300:]
    assert np.sqrt(np.mean(errors**2)) < 2 * 1000 / 300  # It moves the mean by half as much.


def test_a_class_that_misses_the_held_out_fold_keeps_its_base_rate(unlearned):
    model = ConjugateGPClassifier().fit(rows(1600, 4), np.arange(1600) < 2)
    assert 1 / 3 < model.predict_proba(rows(500, 4, 1))[:, 1].mean() / (2 / 1600) < 3


@pytest.mark.parametrize(("n", "n_useless", "budget"), [(2000, 0, 2048), (2000, 3, 4)])
def test_levels_with_more_rows_than_a_batch_keep_their_means(n, n_useless, budget):
    levels = np.arange(n) % 5
    X = pd.DataFrame(rows(n, n_useless)).add_prefix("x").assign(level=pd.Categorical(levels))
    y = levels + rows(n, 1, 1)[:, 0]
    model = ConjugateGPRegressor(memory_budget=budget).fit(X, y)
    assert error(model, X, (np.bincount(levels, y) / np.bincount(levels))[levels]) < 0.05


@pytest.mark.parametrize("kind", [ConjugateGPRegressor, ConjugateGPClassifier])
def test_a_fit_that_ignores_every_column_says_so(kind):
    X = pd.DataFrame({"day": [f"day {day}" for day in range(1, 26)], "site": "a"})
    with pytest.warns(UserWarning, match="No column.*convert"):
        kind().fit(X, np.arange(25) // 13)
