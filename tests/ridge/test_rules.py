"""Data on which a rule of the tuner pays: each test fails without its rule."""

import numpy as np
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

from sklearn_ck import ConjugateRidge, ConjugateRidgeClassifier
from sklearn_ck.tuning.observations import merge_copies

from ..helpers import rows


def loss_on_the_rest(X, y, train):
    model, rest = ConjugateRidgeClassifier().fit(X[train], y[train]), slice(max(train) + 1, None)
    return log_loss(y[rest], model.predict_proba(X[rest]))


def test_a_column_of_years_does_not_flatten_the_others():
    X = rows(550, 4) + np.array([0, 0, 0, 2000])
    y = X[:, 0] + np.sin(2 * X[:, 1])
    assert ConjugateRidge().fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.98


def test_without_noise_alpha_is_no_smaller_than_it_pays_to_be():
    X = rows(200, 10)
    assert ConjugateRidge(learn_scales=False).fit(X, np.sin(X[:, 0]) + X[:, 1] ** 2).alpha_ > 1e-7


def test_the_values_of_a_lone_continuous_column_are_no_levels():
    X, bootstrap = rows(700, 1), np.random.default_rng(0).integers(100, size=500)
    assert loss_on_the_rest(X, X[:, 0] + rows(700, 1, 9)[:, 0] > 0, bootstrap) < 0.6


def test_repeats_on_a_half_filled_grid_are_new_events():
    losses = []
    for rng in map(np.random.default_rng, range(4)):
        chances = np.arange(1, 13) ** -1.2
        X = rng.choice(12, (1500, 2), p=chances / chances.sum())
        losses.append(loss_on_the_rest(X, rng.random((12, 12))[tuple(X.T)] > 0.5, np.arange(500)))
    assert np.mean(losses) < 0.128


def test_a_tight_dozen_is_a_cluster_that_new_rows_will_join():
    within, clusters = rows(800, 6), np.arange(800) % 40
    X = within / 20 + rows(40, 6, 1)[clusters]
    y = rows(40, 1, 2)[clusters, 0] + 0.1 * within[:, 0]
    assert ConjugateRidge().fit(X[:480], y[:480]).score(X[480:], y[480:]) > 0.9


def test_ten_jittered_copies_with_one_target_are_twins():
    X = rows(600, 6)
    y = np.sin(X[:, 0]) + X[:, 1] + 0.7 * rows(600, 1, 1)[:, 0]
    copies, targets = X[:50].repeat(10, axis=0) + 0.03 * rows(500, 6, 2), y[:50].repeat(10)
    assert ConjugateRidge().fit(copies, targets).alpha_ > 0.1
    chances = ConjugateRidgeClassifier().fit(copies, targets > 0).predict_proba(X[50:])
    assert log_loss(y[50:] > 0, chances) < 0.6


def test_a_dozen_rows_beat_a_coin():
    tables = [
        (X := rows(412, 3, s), X[:, 0] + 0.7 * rows(412, 1, 99 + s)[:, 0] > 0) for s in range(20)
    ]
    assert np.mean([loss_on_the_rest(X, y, np.arange(12)) for X, y in tables]) < 0.65


def test_single_rows_beside_often_repeated_ones_keep_their_weight():
    counts = np.r_[np.full(40, 70.0), np.ones(500)]
    assert_allclose(
        merge_copies(np.arange(540), rows(540, 1), counts, False).tempered_totals, counts
    )
