"""What the kernel learns across columns and across levels."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ck import ConjugateGPRegressor
from sklearn_ck.process import hyperparameters

from ..helpers import rows
from .tables import problem, task_and_variables


def test_a_wave_across_the_columns_is_found_by_the_turn(small_batches, monkeypatch):
    X = rows(900, 6)
    truth = np.sin(X @ [1, -1, 1, 1, -1, 1])

    def error():
        model = ConjugateGPRegressor().fit(X[:500], truth[:500] + rows(500, 1, 1)[:, 0] / 10)
        return np.std(model.predict(X[500:]) - truth[500:])

    turned = error()
    monkeypatch.setattr(hyperparameters, "_TURNED", 5)
    assert turned < error() / 2


def test_the_order_of_the_rows_changes_nothing_under_adam(small_batches):
    X, order = rows(300, 5), np.random.default_rng(0).permutation(300)
    y = np.sin(2 * (X[:, 0] - X[:, 1])) + rows(300, 1, 1)[:, 0] / 3
    first, second = (ConjugateGPRegressor().fit(X[o], y[o]) for o in (order, order[::-1]))
    assert_array_equal(first.predict(X), second.predict(X))


def test_a_turn_is_carried_to_a_table_with_other_groups():
    model, X, y = problem("squared_error", 30)
    first, variables = task_and_variables(model, X, y, turned=True)
    second = task_and_variables(model, X.assign(z=1.0, x=X.x.mask(X.x > 1)), y)[0]
    old, new = first.learner.space, second.learner.space
    assert old.groups.keys[:5] == [*((j, "", "line") for j in range(4)), (2, "", "flag")]
    assert [key[0] for key in new.groups.keys[:5]] == [0, 2, 3, 0, 2]
    expected, kept = np.eye(5), [0, 1, 2, 4]
    expected[np.ix_(kept, kept)] = old.kernel(variables).turn[np.ix_([0, 2, 3, 4], [0, 2, 3, 4])]
    assert_allclose(new.kernel(new.carried(old, variables)).turn, expected)


def test_a_turn_does_not_fit_the_noise_of_a_wide_table(small_batches, monkeypatch):
    X = rows(700, 40)
    truth = X.sum(axis=1) / 40**0.5

    def error():
        model = ConjugateGPRegressor().fit(X[:300], truth[:300] + rows(300, 1, 1)[:, 0])
        return np.std(model.predict(X[300:]) - truth[300:])

    turned = error()
    monkeypatch.setattr(hyperparameters, "_TURNED", 5)
    assert turned < 1.1 * error()


def test_a_new_level_is_taken_to_be_like_the_rare_ones():
    codes = np.r_[np.arange(5).repeat(30), np.arange(5, 45)]
    y = (codes >= 5) + rows(190, 1)[:, 0] / 10
    model = ConjugateGPRegressor().fit(pd.DataFrame({"shop": codes.astype(str)}), y)
    assert_allclose(model.predict(pd.DataFrame({"shop": ["3", "7", "new"]})), [0, 1, 1], atol=0.1)


def test_levels_that_are_equally_common_are_told_apart_as_ever():
    X, y = pd.DataFrame({"shop": np.arange(25).repeat(4).astype(str)}), rows(25, 1).repeat(4)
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
