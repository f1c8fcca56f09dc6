"""What must not change a fit at all, and what may change it only gradually."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

from sklearn_ck import ConjugateRidge, ConjugateRidgeClassifier

from ..helpers import outputs, rows

pytestmark = pytest.mark.usefixtures("shared_scales")

X, NEW = rows(150, 4), rows(400, 4, seed=9)


def truth(X):
    return X[:, 0] + np.sin(2 * X[:, 1])


Y = truth(X) + 0.7 * rows(150, 1, seed=1)[:, 0]


def score(X, y, weights=None, new=NEW, **arguments):
    return ConjugateRidge(**arguments).fit(X, y, weights).score(new, truth(NEW))


@pytest.mark.parametrize("kind", [ConjugateRidge, ConjugateRidgeClassifier])
@pytest.mark.parametrize("seed", range(3))
def test_the_units_of_columns_and_of_weights_change_nothing(kind, seed):
    rng = np.random.default_rng(seed)
    units, weights = 10 ** rng.uniform(-6, 6, 4), rng.uniform(0.5, 2, 150)
    y = Y if kind is ConjugateRidge else Y > 0
    expected = outputs(kind().fit(X, y, weights), NEW)
    found = outputs(kind().fit(X * units, y, weights * units[0]), NEW * units)
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_error_bars_are_the_same_for_copies_and_weights_in_any_order(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(0, 5, 150)
    copies = rng.permutation(np.arange(150).repeat(counts))
    models = ConjugateRidge().fit(X[copies], Y[copies]), ConjugateRidge().fit(X, Y, counts)
    assert_allclose(*(np.append(m.predict(NEW, True), m.noise_std_) for m in models), atol=1e-6)


@pytest.mark.parametrize("weight", [1e-7, 1e-12])
def test_rows_of_negligible_weight_change_nothing(weight):
    junk, weights = 3 * rows(900, 5, seed=4), np.r_[np.ones(150), np.full(900, weight)]
    light = ConjugateRidge().fit(np.r_[X, junk[:, :4]], np.r_[Y, junk[:, 4]], weights)
    expected = ConjugateRidge().fit(X, Y).predict(NEW, return_std=True)
    assert_allclose(light.predict(NEW, return_std=True), expected, atol=0.02)


@pytest.mark.parametrize("n", [20, 30])
def test_negligible_rows_change_nothing_beside_few_others(n):
    weights = np.where(np.arange(150) < n, 1, 1e-12)
    light = ConjugateRidge().fit(X, np.where(weights == 1, Y, 5 * X[:, 3]), weights)
    expected = ConjugateRidge().fit(X[:n], Y[:n]).predict(NEW, return_std=True)
    assert_allclose(light.predict(NEW, return_std=True), expected, atol=0.02)


def test_negligible_rows_change_nothing_in_a_rare_class():
    y, weights = np.r_[Y > 1.6, np.ones(100, bool)], np.repeat([1, 1e-12], [150, 100])
    assert y[:150].sum() < 25
    light = ConjugateRidgeClassifier().fit(np.r_[X, rows(100, 4, 4)], y, weights)
    expected = ConjugateRidgeClassifier().fit(X, y[:150]).predict_proba(NEW)
    assert_allclose(light.predict_proba(NEW), expected, atol=0.02)


def test_a_class_of_three_rows_is_in_the_sample():
    X, y = rows(2700, 3), np.arange(2700) >= 2497
    X[y, 0] += 7
    model = ConjugateRidgeClassifier(learn_scales=False, memory_budget=4).fit(X[:2500], y[:2500])
    assert model.predict(X[2500:]).mean() > 0.5


def test_noisy_means_on_a_grid_are_smoothed_whatever_their_counts():
    rng, grid = np.random.default_rng(0), np.indices((12, 12)).reshape(2, -1).T / 3.5 - 1.6
    counts, rates = rng.integers(2, 9, 144), 0.5 + np.sin(grid[:, 0]) / 4
    found = rng.binomial(counts, rates) / counts
    error = np.std(ConjugateRidge().fit(grid, found, counts).predict(grid) - rates)
    assert error < 0.4 * np.std(found - rates)


def with_twins(distance=1e-3, share=1.0, copies=1):
    twins = np.tile(np.arange(int(150 * share)), copies)
    return score(np.r_[X, X[twins] + distance * rows(len(twins), 4, 3)], np.r_[Y, Y[twins]])


def with_a_cell_at(value, count=1):
    return score(np.where((np.arange(150) < count)[:, None] * [0, 0, 1, 0], value, X), Y)


def with_heavy_rows(count, weight):
    return score(X, Y, np.where(np.arange(150) < count, weight, 1))


def on_a_grid(levels):
    cells = np.random.default_rng(0).integers(levels, size=(900, 2)) / levels * 3 - 1.5
    y = cells[:, 0] + rows(900, 1)[:, 0] / 2 > 0
    model = ConjugateRidgeClassifier().fit(cells[:200], y[:200])
    return 1 - log_loss(y[200:], model.predict_proba(cells[200:]))


#: For each threshold, a score and the values that cross it.
SWEEPS = {
    "the twins' distance": (with_twins, [0.01, 0.05, 0.1, 0.15, 0.2, 0.27, 0.35, 0.45]),
    "the twins' share": (lambda share: with_twins(share=share), [0, 0.02, 0.04, 0.08, 0.3]),
    "the twins' number": (lambda copies: with_twins(copies=copies), [1, 2, 4]),
    "a heavy weight": (lambda w: score(X, Y, np.r_[w, np.ones(149)]), [1, 20, 40, 1e3, 1e6]),
    "light weights": (
        lambda w: score(X, Y, np.where(np.arange(150) < 30, w, 1)),
        [0.05, 0.02, 1e-3, 2e-4, 5e-5, 1e-6],
    ),
    "the heavy rows' number": (lambda n: with_heavy_rows(n, 50), [1, 15, 26, 27, 28, 30, 31, 33]),
    "that of heavier rows": (lambda n: with_heavy_rows(n, 1e3), [1, 15, 26, 27, 28, 30, 31, 33]),
    "whole weights": (lambda e: score(X, Y, 1 + np.arange(150) % 3 + e), [0, 1e-6]),
    "a wild cell": (with_a_cell_at, [5, 15, 25, 40, 1e2, -9999]),
    "the wild cells' share": (lambda n: with_a_cell_at(-9999, n), [5, 7, 9, 12]),
    "an offset": (lambda c: score(X + c, Y, new=NEW + c), [0.9, 1.1, 5, 9, 11]),
    "a grid's levels": (on_a_grid, [10, 19, 21, 30, 60]),
}


@pytest.mark.filterwarnings("ignore:The columns of X")
@pytest.mark.parametrize("name", SWEEPS)
def test_no_threshold_is_a_cliff(name):
    function, values = SWEEPS[name]
    scores = np.array([function(value) for value in values])
    assert np.abs(np.diff(scores)).max() < 0.08 and scores.min() > 0.5, scores


@pytest.mark.parametrize("count", [12, 14, 15, 16, 18])
def test_rows_that_turn_negligible_leave_a_fit_as_good_as_that_on_the_rest(count):
    assert with_heavy_rows(count, 1e9) > score(X[:count], Y[:count]) - 0.05


def test_alpha_suits_the_weights_of_the_final_fit():
    y = truth(X) + 0.7 * rows(150, 1, seed=2)[:, 0]
    assert score(X, y, np.where(np.arange(150) < 30, 1e3, 1)) > 0.75


def test_learning_scales_begins_without_a_cliff():
    gains = [
        score(X[i : i + 30], Y[i : i + 30]) - score(X[i : i + 29], Y[i : i + 29])
        for i in range(0, 121, 15)
    ]
    assert abs(np.mean(gains)) < 0.1
