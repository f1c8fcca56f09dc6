"""Quantiles against known laws of noise, and the noise model's late arrival."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from sklearn_ck import ConjugateGPRegressor
from sklearn_ck.gaussian_process.noise import Noise

from ..helpers import rows

SOLVERS = {"exact": {"solver": "exact"}, "local": {"solver": "local", "memory_budget": 2}}


def signal(X):
    return np.sin(3 * X[:, 0]) + X[:, 0]


#: A loss, and the law of y given X.
LAWS = {
    "uneven": ("squared_error", lambda X: stats.norm(signal(X), 0.3 * np.exp(1.2 * X[:, 1]))),
    "heavy tails": ("squared_error", lambda X: stats.t(2.5, signal(X), 0.2)),
    "prices": ("gamma", lambda X: stats.lognorm(0.7, scale=1e5 * np.exp(signal(X)))),
    "overdispersed": ("poisson", lambda X: stats.nbinom(2, 2 / (2 + 30 * np.exp(signal(X))))),
    "sparse": ("poisson", lambda X: stats.poisson(0.2 * np.exp(signal(X)))),
}


def sample(name, n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n, 2))
    return X, LAWS[name][1](X).rvs(n, random_state=rng)


def chance(law, bounds):
    """Return that of each row's interval."""
    return law.cdf(bounds[:, 1]) - law.cdf(bounds[:, 0] - 1e-9)


def score(bounds, y):
    low, high = bounds.T
    return np.mean(high - low + 20 * (np.maximum(low - y, 0) + np.maximum(y - high, 0)))


@pytest.fixture(scope="module")
def small():
    return ConjugateGPRegressor().fit(*sample("uneven", 40))


@pytest.mark.parametrize(
    ("name", "solver"),
    [*((name, "exact") for name in LAWS), ("uneven", "local"), ("overdispersed", "local")],
)
def test_intervals_hold_and_are_nearly_as_sharp_as_the_truth(name, solver):
    (loss, law_of), n = LAWS[name], 250
    model = ConjugateGPRegressor(loss=loss, **SOLVERS[solver]).fit(*sample(name, n))
    X, y = sample(name, 2000, seed=1)
    law = law_of(X)
    for coverage in (0.5, 0.99, 0.9):
        ours, true = model.predict_interval(X, coverage), np.transpose(law.interval(coverage))
        error = np.sqrt(coverage * (1 - coverage) / n)
        assert abs(chance(law, ours).mean() - chance(law, true).mean()) < 3 * error
    noisiest = np.argsort(law.std())[-400:]
    assert chance(law, ours)[noisiest].mean() > 0.82
    assert score(ours, y) < 1.25 * score(true, y)


@pytest.mark.parametrize("loss", ["squared_error", "gamma"])
@pytest.mark.parametrize("n_repeats", [0, 1], ids=["ignored", "read as a category"])
def test_intervals_hold_where_only_an_id_tells_rows_apart(n_repeats, loss):
    groups, n = np.arange(300) % 2, 200
    X = pd.DataFrame(
        {"group": pd.Categorical(groups), "id": [f"s{max(i, n_repeats)}" for i in range(300)]}
    )
    y, model = 2 * groups + rows(300, 1)[:, 0], ConjugateGPRegressor(loss=loss)
    to, back = (np.exp, np.log) if loss == "gamma" else (np.asarray, np.asarray)
    bounds = back(model.fit(X[:n], to(y[:n])).predict_interval(X[n:]))
    covered = chance(stats.norm(2 * groups[n:]), bounds).mean()
    assert covered == pytest.approx(0.9, abs=3 * np.sqrt(0.9 * 0.1 / n))


def in_duplicate(n, with_id):
    """Return 50 subjects with two measurements each, more of the same, and their means."""
    subjects = np.r_[np.arange(100) // 2, np.arange(n - 100) % 50]
    X = pd.DataFrame({"subject": pd.Categorical(subjects), "id": [f"s{i}" for i in range(n)]})
    means = 5 * rows(50, 1, seed=1)[subjects, 0]
    return X if with_id else X[["subject"]], means + rows(n, 1)[:, 0], means


@pytest.mark.parametrize("with_id", [False, True])
def test_intervals_hold_where_everything_is_measured_twice(with_id):
    X, y, means = in_duplicate(150, with_id)
    bounds = ConjugateGPRegressor().fit(X[:100], y[:100]).predict_interval(X[100:])
    covered = chance(stats.norm(means[100:]), bounds).mean()
    assert covered == pytest.approx(0.9, abs=2 * np.sqrt(0.9 * 0.1 / 50))


def test_intervals_hold_where_many_columns_are_measured_twice_and_nearly_agree():
    X = np.r_[rows(100, 100).repeat(2, axis=0) + 1e-3 * rows(200, 100, 1), rows(400, 100, 2)]
    y = X[:, 0] + rows(600, 1, 3)[:, 0] / 2
    bounds = ConjugateGPRegressor().fit(X[:200], y[:200]).predict_interval(X[200:])
    covered = chance(stats.norm(X[200:, 0], 0.5), bounds).mean()
    assert covered == pytest.approx(0.9, abs=3 * np.sqrt(0.9 * 0.1 / 200))


def test_intervals_hold_on_average_from_30_rows_of_many_columns():
    rng, chances = np.random.default_rng(0), []
    for _ in range(8):
        X = rng.uniform(-1, 1, (230, 10))
        y = rng.normal(signal(X), 0.5)
        bounds = ConjugateGPRegressor().fit(X[:30], y[:30]).predict_interval(X[30:])
        chances.append(chance(stats.norm(signal(X[30:]), 0.5), bounds))
    assert 0.85 < np.mean(chances) < 0.97


def test_repeated_settings_each_get_their_own_noise():
    settings, sizes = np.array([["a"], ["b"], ["c"]], dtype=object), np.array([0.1, 1, 0.3])
    y = np.random.default_rng(0).normal(np.repeat([0, 5, 2], 80), np.repeat(sizes, 80))
    model = ConjugateGPRegressor().fit(np.repeat(settings, 80, axis=0), y)
    assert_allclose(np.ptp(model.predict_interval(settings), axis=1), 3.29 * sizes, rtol=0.25)


def test_weights_are_copies():
    (X, y), weights = sample("uneven", 40), np.arange(40) % 4
    weighted = ConjugateGPRegressor().fit(X, y, weights)
    copied = ConjugateGPRegressor().fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(weighted.predict_interval(X), copied.predict_interval(X), atol=1e-4)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma"])
@pytest.mark.parametrize("n", [2, 3])
def test_quantiles_never_cross_nor_leave_the_range_of_the_loss(loss, n):
    X, y = sample("overdispersed", n)
    model = ConjugateGPRegressor(loss=loss).fit(X, y + 1)
    quantiles = model.predict_quantiles(np.r_[X, 100 * X], np.linspace(0.001, 0.999, 50))
    assert np.isfinite(quantiles).all() and (np.diff(quantiles) >= 0).all()
    assert loss == "squared_error" or quantiles.min() >= 0
    assert (quantiles[:, -1] > quantiles[:, 0]).all()


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma"])
def test_a_constant_target_has_no_spread(loss):
    X = sample("uneven", 40)[0]
    model = ConjugateGPRegressor(loss=loss).fit(X, np.full(40, 3))
    assert_allclose(model.predict_interval(X, 0.8), 3)


@pytest.mark.usefixtures("brief_learning")
def test_quantiles_are_whole_for_counts_but_not_for_rates():
    X, y = sample("overdispersed", 6)
    for targets, whole in ((y, True), (y / 7, False)):
        bounds = ConjugateGPRegressor(loss="poisson").fit(X, targets).predict_interval(X)
        assert (bounds % 1 == 0).all() == whole


def test_an_interval_is_two_quantiles_in_the_order_asked_for(small):
    X = sample("uneven", 5)[0]
    assert_allclose(small.predict_interval(X, 0.8), small.predict_quantiles(X, [0.9, 0.1])[:, ::-1])


@pytest.mark.usefixtures("brief_learning")
def test_the_noise_is_learned_once_on_demand_whatever_the_threads_and_pickles(monkeypatch):
    calls, fit = [], Noise.learn
    monkeypatch.setattr(Noise, "learn", lambda *arguments: calls.append(1) or fit(*arguments))
    X, y = sample("overdispersed", 12)
    model = ConjugateGPRegressor(loss="poisson", random_state=None).fit(X, y)
    model.predict(X, return_std=True)
    before = pickle.dumps(model)
    assert not calls
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(model.predict_interval, [X] * 4))
    found.append(pickle.loads(pickle.dumps(model)).predict_interval(X))
    assert len(calls) == 1
    assert_array_equal(found, [pickle.loads(before).predict_interval(X)] * 5)


@pytest.mark.parametrize("bad", [0, 1, 90, np.nan, [], [[0.5]], "median"])
def test_levels_outside_the_unit_interval_are_refused_by_name(small, bad):
    with pytest.raises((ValueError, TypeError), match="quantiles"):
        small.predict_quantiles([[0, 0]], bad)
    with pytest.raises((ValueError, TypeError), match="coverage"):
        small.predict_interval([[0, 0]], bad)


def test_two_samples_give_an_interval_and_one_is_refused():
    X = [[1.0, 0.3, "a"], [8.0, -1.0, "b"]]
    low, high = ConjugateGPRegressor().fit(X, [1.0, 4.0]).predict_interval(X).T
    assert (low < high).all()
    with pytest.raises(ValueError, match="more samples"):
        ConjugateGPRegressor().fit(X[:1], [1.0]).predict_interval(X)
