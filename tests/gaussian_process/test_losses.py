"""The Poisson and gamma losses, against known means and scikit-learn's models."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import nbinom
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import mean_tweedie_deviance

from sklearn_ck import ConjugateGPRegressor
from sklearn_ck.gaussian_process.likelihoods import Counts

SOLVERS = {"exact": {"solver": "exact"}, "local": {"solver": "local", "memory_budget": 2}}
RNG = np.random.default_rng(0)
X, X_NEW = RNG.uniform(-1, 1, (2, 250, 3))
MEANS, NEW_MEANS = (5 * np.exp(np.sin(3 * rows[:, 0]) + rows[:, 1]) for rows in (X, X_NEW))
TARGETS = {"poisson": RNG.poisson(MEANS * RNG.gamma(5, 0.2, 250)), "gamma": RNG.gamma(2, MEANS / 2)}


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("gamma", 2)])
def test_the_mean_is_unbiased_and_nearer_the_truth_than_boostings(solver, loss, power):
    ours = ConjugateGPRegressor(loss=loss, **SOLVERS[solver])
    models = ours, HistGradientBoostingRegressor(loss=loss, max_iter=30)
    means = [model.fit(X, TARGETS[loss]).predict(X_NEW) for model in models]
    deviances = [mean_tweedie_deviance(NEW_MEANS, each, power=power) for each in means]
    assert deviances[0] < deviances[1]
    assert np.mean(means[0] / NEW_MEANS) == pytest.approx(1, abs=0.12)  # The median is 0.84.


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_noise_of_large_overdispersed_counts_is_not_followed(solver):
    counts = np.random.default_rng(0).poisson(20 * TARGETS["gamma"])
    ours = ConjugateGPRegressor(loss="poisson", **SOLVERS[solver]).fit(X, counts)
    assert np.abs(np.log(ours.predict(X_NEW) / (20 * NEW_MEANS))).mean() < 0.2


@pytest.mark.parametrize("k", [0.01, 1, 100])
def test_the_likelihood_of_counts_is_the_negative_binomial(k):
    counts, y, f, h = Counts(k=k), np.array([0.0, 1, 7]), np.array([0.5, -1, 2]), 1e-5
    best, here = (nbinom.logpmf(y, 1 / k, 1 / (1 + k * means)) for means in (y, np.exp(f)))
    assert_allclose(counts.value(f, y), (1 + k) * (best - here))
    above, below = (
        np.array(
            [counts.value(g, y), counts.derivatives(g, y)[0], np.log(counts.derivatives(g, y)[1])]
        )
        for g in (f + h, f - h)
    )
    assert_allclose(counts.derivatives(f, y), (above - below) / (2 * h), atol=1e-6)


def test_rates_with_exposures_as_weights_give_the_pooled_rate():
    groups, exposures = np.arange(200) % 2, np.random.default_rng(0).uniform(1, 10, 200)
    counts = np.random.default_rng(1).poisson(exposures * (0.3 + 2 * groups))
    model = ConjugateGPRegressor(loss="poisson").fit(groups[:, None], counts / exposures, exposures)
    pooled = np.bincount(groups, counts) / np.bincount(groups, exposures)
    assert_allclose(model.predict([[0], [1]]), pooled, rtol=0.03)


@pytest.mark.parametrize("loss", TARGETS)
def test_the_targets_unit_does_not_matter(loss):
    small, large = (
        ConjugateGPRegressor(loss=loss).fit(X[:40], unit * TARGETS[loss][:40]).predict(X_NEW) / unit
        for unit in (2.0**-20, 2.0**30)
    )
    assert_allclose(small, large, rtol=1e-6)


@pytest.mark.parametrize(
    ("loss", "y"),
    [("poisson", [1, -1, 2]), ("poisson", [0, 0, 0]), ("gamma", [1, 0, 2]), ("gamma", [1, -1, 2])],
)
def test_a_target_outside_the_range_is_refused_by_name(loss, y):
    with pytest.raises(ValueError, match=f"loss='{loss}' needs y .*pass loss='squared_error'"):
        ConjugateGPRegressor(loss=loss).fit(X[:3], y)


def test_a_row_without_weight_may_hold_any_target():
    model = ConjugateGPRegressor(loss="gamma").fit(X[:3], [2, -1, 2], [1, 0, 1])
    assert_allclose(model.predict(X[:3]), 2)


def test_an_unknown_loss_is_refused_with_the_choices():
    with pytest.raises(ValueError, match=r"loss.*poisson"):
        ConjugateGPRegressor(loss="huber").fit(X, MEANS)
