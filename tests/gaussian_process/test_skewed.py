"""Skewed targets keep their mean, wild ones move no median, and intervals follow the weights."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from sklearn_ck import ConjugateGPRegressor
from sklearn_ck.gaussian_process import plan

from ..helpers import rows
from .tables import covered

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

SOLVERS = {"exact": {"solver": "exact"}, "local": {"solver": "local", "memory_budget": 2}}


def claims(share):
    return lambda rng, m: rng.gamma(2 * rng.poisson(share * m), 0.5) / share


def lognormal(sigma):
    return lambda rng, m: m * rng.lognormal(-(sigma**2) / 2, sigma, len(m))


#: A loss, and how to draw targets with the means m.
SKEWED = {
    "Poisson": ("poisson", lambda rng, m: rng.poisson(m)),
    "overdispersed": ("poisson", lambda rng, m: rng.poisson(rng.gamma(0.2, 100 * m)) / 20),
    "half are zero": ("poisson", claims(0.7)),
    "most are zero": ("poisson", claims(0.12)),
    "gamma": ("gamma", lambda rng, m: rng.gamma(0.3, m / 0.3)),
    "lognormal": ("gamma", lognormal(1.5)),
    "lognormal, squared": ("squared_error", lognormal(1.5)),
}


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("name", SKEWED)
def test_predictions_sum_to_the_targets_overall_and_at_the_top(name, solver, monkeypatch):
    monkeypatch.setattr(plan, "BLOCK_ROWS", 68)  # A small budget would shrink the sample too.
    (loss, draw), ratios = SKEWED[name], []
    for seed in range(6):
        X = rows(1250, 4, seed)
        means = np.exp(X[:, 0] / 2)
        y = draw(np.random.default_rng(seed + 10), means[:250])
        found = ConjugateGPRegressor(loss=loss, solver=solver).fit(X[:250], y).predict(X[250:])
        top, truth = found >= np.quantile(found, 0.8), means[250:]
        ratios.append([found.sum() / truth.sum(), found[top].sum() / truth[top].sum()])
    allowed = np.maximum([0.1, 0.25], 3 * stats.sem(ratios))
    assert (np.abs(np.mean(ratios, axis=0) - 1) < allowed).all()


HEAVY = {
    "lognormal": lognormal(2),
    "Student": lambda rng, m: m + rng.standard_t(1.5, len(m)),
    "Pareto": lambda rng, m: m * rng.pareto(1.3, len(m)),
}


@pytest.mark.parametrize("name", HEAVY)
def test_under_heavy_tails_the_default_loss_is_no_worse_than_the_mean(name):
    ratios = []
    for seed in range(6):
        X = rows(1300, 6, seed)
        y = HEAVY[name](np.random.default_rng(seed + 10), np.exp(X[:, 0] / 2))
        errors = ConjugateGPRegressor().fit(X[:300], y[:300]).predict(X[300:]) - y[300:]
        ratios.append(np.linalg.norm(errors) / np.linalg.norm(y[:300].mean() - y[300:]))
    assert np.mean(ratios) < 1.05


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("n_wild", "wild"), [(1, 1e6), (12, -1e300)])
def test_absolute_error_finds_the_median_among_wild_targets(n_wild, wild, solver):
    X, noise = rows(1300, 3), stats.expon(scale=0.6)
    signal = 10 + 2 * X[:, 0] + np.sin(2 * X[:, 1])
    y = signal + noise.rvs(1300, random_state=1)
    y[:n_wild] = wild
    model = ConjugateGPRegressor(loss="absolute_error", **SOLVERS[solver]).fit(X[:300], y[:300])
    found, std = model.predict(X[300:], return_std=True)
    errors = found - signal[300:] - noise.median()
    assert np.median(np.abs(errors)) < 0.15 and np.median(std) < 0.4
    assert abs(np.median(errors)) < (noise.mean() - noise.median()) / 2
    assert 0.85 < covered(model, X[300:], y[300:]) < 0.97
    assert_allclose(model.explain(X[300:320]).sum(axis=1), found[:20])


@pytest.mark.parametrize("level", [200, 20_000])
def test_absolute_error_follows_a_level_far_above_the_rest(level):
    X = np.c_[rows(300, 2), np.arange(300) % 8 == 0]
    y = X[:, 0] + level * X[:, 2] + rows(300, 1, 1)[:, 0] / 3
    model = ConjugateGPRegressor(loss="absolute_error").fit(X[:200], y[:200])
    assert np.abs(model.predict(X[200:]) - y[200:]).max() < level / 100


@pytest.mark.parametrize("unit", [0.002, 1, 5000])
@pytest.mark.parametrize("loss", ["poisson", "squared_error", "gamma", "absolute_error"])
def test_intervals_follow_the_weights_in_any_unit(loss, unit):
    rng, X = np.random.default_rng(0), rows(1800, 3)
    sizes, means = np.ceil(rng.lognormal(2, 1.3, 1800)), np.exp(1 + X[:, 0] / 2)
    y = {
        "poisson": rng.poisson(means * sizes) / (unit * sizes),
        "gamma": rng.gamma(2 * sizes, means / (2 * sizes)),
    }.get(loss, rng.normal(means, 2 / np.sqrt(sizes)))
    weights = unit * sizes
    model = ConjugateGPRegressor(loss=loss).fit(X[:300], y[:300], weights[:300])
    for part in np.array_split(300 + np.argsort(sizes[300:]), 3):
        assert 0.8 < covered(model, X[part], y[part], sample_weight=weights[part]) < 0.99


def test_without_weights_at_fit_a_weight_is_the_size_of_a_mean():
    X = rows(2300, 2)
    y = X[:, 0] + rows(2300, 1, 1)[:, 0] / np.where(np.arange(2300) < 300, 1, 3)
    model = ConjugateGPRegressor().fit(X[:300], y[:300])
    assert 0.8 < covered(model, X[300:], y[300:], sample_weight=np.full(2000, 9)) < 0.95


@pytest.mark.parametrize("weights", [[1, 0], [0, 0], [1, -1], [1, np.nan], [1, 1, 1], [[1, 1]]])
def test_a_weight_that_has_no_interval_is_refused(weights, unlearned):
    model = ConjugateGPRegressor().fit(rows(9, 2), np.arange(9))
    with pytest.raises(ValueError, match="sample_weight"):
        model.predict_interval(rows(2, 2), sample_weight=weights)


def policies(n, seed):
    """Return policies with a date of no effect, their exposures, chances of no claim, and rates."""
    rng = np.random.default_rng(seed)
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(1000, size=n), "D")
    X, exposures = pd.DataFrame({"start": days, "x": rng.normal(size=n)}), rng.uniform(0.1, 1, n)
    expected = 0.3 * np.exp(X.x.to_numpy() / 2) * exposures
    return X, exposures, np.exp(-expected), rng.gamma(1.5 * rng.poisson(expected), 1000) / exposures


def test_quantiles_of_claim_amounts_are_zero_as_often_as_the_amounts():
    (X, exposures, _, y), (new, later, no_claim, _) = policies(600, 0), policies(300, 1)
    model = ConjugateGPRegressor(loss="poisson").fit(X, y, exposures)
    for weights in later, None:
        found = model.predict_quantiles(new, [0.05, 0.5, 0.99], sample_weight=weights)
        assert not found[:, 0].any() and not found[no_claim > 0.75, 1].any() and found[:, 2].all()
    assert model.predict_quantiles(new, [0.5], sample_weight=np.full(300, 100.0)).all()


def test_a_date_of_no_effect_does_not_run_away_with_later_prices():
    moves = []
    for seed in range(6, 12):
        X, exposures, _, y = policies(400, seed)
        model = ConjugateGPRegressor(loss="poisson").fit(X, y, exposures)
        moves.append(model.predict(X.assign(start=pd.Timestamp("2028-06-01"))).mean() / y.mean())
    assert np.abs(np.log(moves)).mean() < 1.3  # The slope of a linear model scatters as much.


def test_rare_claims_that_nothing_predicts_are_priced_about_evenly(monkeypatch):
    """A loss that the median minimises would favour a wild kernel, which mostly predicts zero."""
    monkeypatch.setattr(plan, "SAMPLE_ROWS", 300)
    monkeypatch.setattr(plan, "BATCH_ROWS", 200)
    excess = []
    for seed in range(6):
        X, y = rows(900, 5, seed), policies(600, seed)[3] * (np.arange(600) % 3 == 0)
        found = ConjugateGPRegressor(loss="poisson").fit(X[:600], y).predict(X[600:])
        excess.append(np.log(found.mean()) - np.log(found).mean())  # Deviance, for each unit paid.
    assert np.mean(excess) < 0.1
