"""The regressor's error bars on rows that are no independent draws."""

import numpy as np
import pytest

from sklearn_ck import ConjugateRidge

from ..helpers import rows


def function(X):
    return np.sin(2 * X[:, 0]) + X[:, 1]


def noisy(X, seed):
    return function(X) + 0.4 * rows(len(X), 1, seed)[:, 0]


@pytest.mark.parametrize("n_copies", [2, 8])
def test_near_copies_make_it_no_surer(n_copies):
    X, new = rows(150, 4), rows(500, 4, 1)
    y, copies = noisy(X, 2), np.tile(X, (n_copies, 1)) + 1e-3 * rows(150 * n_copies, 4, 3)
    once, stacked = ConjugateRidge().fit(X, y), ConjugateRidge().fit(copies, np.tile(y, n_copies))
    ratio = stacked.predict(new, True)[1].mean() / once.predict(new, True)[1].mean()
    assert 0.85 < ratio < 1.25
    assert stacked.noise_std_ == pytest.approx(0.4, rel=0.2)


def test_they_cover_new_subjects():
    X, new, subjects = rows(200, 4), rows(2000, 4, 1), np.arange(200).repeat(6)
    visits = X[subjects] + 0.1 * rows(1200, 4, 2)
    model = ConjugateRidge().fit(visits, noisy(X, 3)[subjects] + 0.05 * rows(1200, 1, 4)[:, 0])
    mean, std = model.predict(new, return_std=True)
    assert np.mean(np.abs(noisy(new, 5) - mean) < 2 * np.hypot(std, model.noise_std_)) > 0.85
