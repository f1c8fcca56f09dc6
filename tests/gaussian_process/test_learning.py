"""What the kernel learns across columns and across levels."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ck import ConjugateGPRegressor
from sklearn_ck.gaussian_process.kernel import inner_product

from ..helpers import rows


def test_a_wave_across_the_columns_is_found_by_the_mixing_matrix(small_batches, monkeypatch):
    X = rows(900, 6)
    truth = np.sin(X @ [1, -1, 1, 1, -1, 1])

    def error():
        model = ConjugateGPRegressor().fit(X[:500], truth[:500] + rows(500, 1, 1)[:, 0] / 10)
        return np.std(model.predict(X[500:]) - truth[500:])

    mixed = error()
    monkeypatch.setattr(inner_product, "MAX_MIXED_LINES", 5)
    assert mixed < error() / 2


def test_the_order_of_the_rows_changes_nothing_under_adam(small_batches):
    X, order = rows(300, 5), np.random.default_rng(0).permutation(300)
    y = np.sin(2 * (X[:, 0] - X[:, 1])) + rows(300, 1, 1)[:, 0] / 3
    first, second = (ConjugateGPRegressor().fit(X[o], y[o]) for o in (order, order[::-1]))
    assert_array_equal(first.predict(X), second.predict(X))


def test_the_mixing_matrix_does_not_fit_the_noise_of_a_wide_table(small_batches, monkeypatch):
    X = rows(700, 40)
    truth = X.sum(axis=1) / 40**0.5

    def error():
        model = ConjugateGPRegressor().fit(X[:300], truth[:300] + rows(300, 1, 1)[:, 0])
        return np.std(model.predict(X[300:]) - truth[300:])

    mixed = error()
    monkeypatch.setattr(inner_product, "MAX_MIXED_LINES", 5)
    assert mixed < 1.1 * error()


def test_many_levels_are_told_apart():
    X, y = pd.DataFrame({"shop": pd.Categorical(np.arange(25).repeat(4))}), rows(25, 1).repeat(4)
    y += rows(100, 1, 1)[:, 0] / 100
    assert_allclose(ConjugateGPRegressor().fit(X, y).predict(X), y, atol=0.05)


def test_the_ids_of_later_rows_do_little_harm():
    harms = []
    for seed in range(6):
        X, ids = rows(400, 3, seed), np.arange(400)[:, None]
        y = X[:, 0] + X[:, 1] * X[:, 2] + rows(400, 1, 50 + seed)[:, 0]
        without, with_ids = (
            ConjugateGPRegressor().fit(table[:100], y[:100]).score(table[100:], y[100:])
            for table in (X, np.c_[X, ids])
        )
        harms.append(without - with_ids)
    assert np.mean(harms) < 0.05  # As any other column, it costs 0.13.


def test_a_column_of_years_counts_where_it_matters():
    years = 1900 + np.random.default_rng(0).permutation(100)
    X, y = np.c_[years, rows(100, 4)], np.sin(years / 10) + rows(100, 1, 1)[:, 0] / 5
    assert ConjugateGPRegressor().fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.8
