"""Rows unlike any training row: far values, first gaps, new levels and later dates."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

import sklearn_ck as ck
from sklearn_ck.gaussian_process import forecasting
from sklearn_ck.gaussian_process.objectives import marginal_likelihood
from sklearn_ck.gaussian_process.solvers.noisy_gram import NoisyGram

from ..helpers import rows
from .tables import covered, kernel_and_problem, problem
from .test_gradients import assert_gradient

both_solvers = pytest.mark.parametrize(
    "options",
    [{"solver": "exact"}, {"solver": "local", "memory_budget": 2}],
    ids=["exact", "local"],
)


def widths(model, X):
    return np.diff(model.predict_interval(X)).ravel()


@both_solvers
@pytest.mark.parametrize("side", [1, -1])
def test_far_values_stay_on_their_side_and_grow_unsure(side, options):
    rng = np.random.default_rng(0)
    X = np.c_[rng.uniform(0, 10, 250) * side, rng.normal(size=250)]
    far, x = np.c_[side * np.array([9, 25, 100, 1e4, 1e12]), np.zeros(5)], side * X[:, 0]
    risk = ck.ConjugateGPClassifier(**options).fit(X, rng.random(250) < expit(2 * x - 14))
    assert risk.predict_proba(far)[:, 1].min() > 0.7
    model = ck.ConjugateGPRegressor(**options).fit(X, 2 * x + rng.normal(0, 0.2, 250))
    means, std = model.predict(far, return_std=True)
    assert means.min() > 17 and (np.diff(std) > 0).all() and (np.diff(widths(model, far)) > 0).all()
    assert covered(model, far[:2], 2 * side * far[:2, 0]) == 1
    assert_allclose(model.predict(far, return_cov=True)[1].diagonal(), std**2)


def test_a_code_is_a_gap_only_if_the_fit_saw_it():
    X = rows(300, 2)
    y, coded = 3 * X[:, 0] + X[:, 1], X.copy()
    coded[:6, 0] = -9999
    model = ck.ConjugateGPRegressor().fit(coded[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.99
    code, far = model.predict([[-9999, 0], [-500, 0]])
    assert abs(code) < 3 < 6 < -far


def test_a_few_large_real_values_are_no_codes():
    x = np.r_[np.random.default_rng(0).uniform(0, 10, 150), 400, 700, 1000][:, None]
    found = ck.ConjugateGPRegressor().fit(x, 2 * x[:, 0]).predict([[401], [999], [1001]])
    assert_allclose(found, [802, 1998, 2002], rtol=0.05)


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_under_a_log_link_any_date_has_finite_answers(loss):
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=100, freq="9D").as_unit("s")})
    y = 1 + np.random.default_rng(0).poisson(np.exp(1 + np.arange(100) / 40))
    far = pd.DataFrame({"day": np.array(["1700-01-01", "2030-01-01", "9999-12-31"], "M8[s]")})
    model = ck.ConjugateGPRegressor(loss=loss).fit(X, y)
    answers = *model.predict(far, return_std=True), model.predict_interval(far), model.sample_y(far)
    assert all(np.isfinite(answer).all() for answer in answers)


def test_a_long_tail_of_real_values_is_no_set_of_codes():
    x = np.exp(4 * rows(2000, 1))
    features = ck.TableEncoder(n_bins=0).fit(x).transform(np.sort(x, axis=0))
    assert features.shape[1] == 1 and (np.diff(features[:, 0]) >= 0).all()


@both_solvers
@pytest.mark.parametrize("loss", ["squared_error", "gamma"])
@pytest.mark.parametrize("unseen", ["gap", "level"])
def test_a_first_gap_and_a_new_level_widen_the_interval(unseen, loss, options):
    rng = np.random.default_rng(1)
    shops = np.r_[
        rng.integers(12, size=250), 12 + np.arange(400) if unseen == "level" else [0] * 400
    ]
    X = pd.DataFrame({"shop": pd.Categorical(shops), "x": rng.normal(size=650)})
    f = rng.normal(size=412)[shops] + X["x"].to_numpy() + rng.normal(0, 0.1, 650)
    y = np.exp(f) if loss == "gamma" else f
    new = X[250:].assign(x=np.nan) if unseen == "gap" else X[250:]
    model = ck.ConjugateGPRegressor(loss=loss, **options).fit(X[:250], y[:250])
    assert 0.75 < covered(model, new, y[250:]) < 0.995


def shops(n_days, seed):
    """Return three rising series in one shuffled table, with a second date that tells nothing."""
    rng, days = np.random.default_rng(seed), np.tile(np.arange(n_days), 3)
    shop = np.repeat([0, 1, 2], n_days)
    X = pd.DataFrame(
        {
            "born": pd.to_datetime(rng.integers(9000, size=len(days)), unit="D"),
            "day": pd.to_datetime(18_000 + 3 * days, unit="D"),
            "shop": np.array(list("abc"))[shop],
        }
    )
    order = rng.permutation(len(days))
    y = 5 * shop + days / 10 + rng.normal(0, 0.4, len(days))
    return X.iloc[order], y[order], days[order] >= 0.8 * n_days


@both_solvers
def test_the_trend_of_stacked_series_goes_on(options):
    X, y, later = shops(120, 0)
    model = ck.ConjugateGPRegressor(**options).fit(X[~later], y[~later])
    assert np.std(model.predict(X[later]) - y[later]) < 0.55
    assert abs(np.mean(model.predict(X[later]) - y[later])) < 0.4
    assert covered(model, X[later], y[later]) > 0.75
    assert_allclose(model.explain(X[later]).sum(axis=1), model.predict(X[later]))


@pytest.mark.parametrize(("n", "day"), [(1, "9999-12-31"), (25, "9999-12-31"), (2, "1970-01-01")])
def test_a_wild_date_does_not_set_the_range(n, day):
    X, y, later = shops(80, 1)
    X = X.astype({"day": "M8[s]"})
    X.iloc[np.flatnonzero(~later)[:n], 1] = np.datetime64(day, "s")
    model = ck.ConjugateGPRegressor().fit(X[~later], y[~later])
    assert np.abs(model.predict(X[later]) - y[later]).mean() < 0.8


@both_solvers
def test_a_random_walk_grows_unsure_at_both_ends(options):
    X, shares, growths = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=260)}), [], []
    for y in rows(5, 260, 1).cumsum(axis=1):
        model = ck.ConjugateGPRegressor(**options).fit(X[40:220], y[40:220])
        shares.append([covered(model, X[part], y[part]) for part in (np.s_[:40], np.s_[220:])])
        growths.append(widths(model, X.iloc[[0, 259]]) / widths(model, X.iloc[[39, 220]]))
    assert (np.mean(shares, axis=0) > 0.65).all()
    assert (np.median(growths, axis=0) > 2.5).all()


def test_the_trend_is_an_integrated_brownian_motion_with_its_gradient(unlearned):
    X, y, _ = shops(12, 0)
    model = ck.ConjugateGPRegressor()
    kernel, fit = kernel_and_problem(model, X[["day", "shop"]], y)
    days = pd.to_datetime(18_000 + np.array([-11, 0, 11, 33, 66]), unit="D")
    new = model._features(pd.DataFrame({"day": days, "shop": "a"}))
    u, s = np.array([-1, 0, 1, 3, 6]) / 3, (np.arange(-1000, 2000) + 0.5) / 1000
    ramps = np.where(s > 0, u[:, None] - s, s - u[:, None]).clip(0)
    weight = np.exp(kernel.terms[2].theta + kernel.terms[2].relevance[0])
    assert_allclose(
        kernel.terms[2].gram(new, new, None), weight * ramps @ ramps.T / 1000, atol=1e-5
    )
    assert_allclose(kernel.diag(new), kernel.gram(new).diagonal())
    assert np.linalg.eigvalsh(kernel.gram(new)).min() > 0
    assert_gradient(kernel, fit.data, marginal_likelihood(fit.likelihood, fit.mean))


def test_forecast_errors_are_those_of_fits_to_the_earlier_rows(monkeypatch):
    monkeypatch.setattr(forecasting, "ORIGINS", [0.5])
    X, y = (
        pd.DataFrame({"day": pd.date_range("2020-01-01", periods=41)}),
        rows(41, 1)[:, 0].cumsum(),
    )
    model = ck.ConjugateGPRegressor().fit(X, y)
    posterior, z = model._fit.model.processes[0].posterior, (y - y.mean()) / y.std()
    A = posterior.kernel.gram(model._features(X)) + posterior.kernel.noise * np.eye(41)
    gains = np.linalg.solve(A[:21, :21], A[:21, 21:31])
    variances = A.diagonal()[21:31] - np.sum(gains * A[:21, 21:31], axis=0)
    expected = 5 / 3 * np.mean(np.square(z[21:31] - z[:21] @ gains) / variances)
    assert forecasting.forecast_errors(posterior) == pytest.approx([expected], rel=1e-4)


@pytest.mark.parametrize("kind", [ck.ConjugateRidge, ck.ConjugateRidgeClassifier])
@pytest.mark.parametrize("unit", [1, 300])
def test_a_component_of_rounding_errors_does_not_collapse_the_ridge(kind, unit):
    X = unit * rows(400, 3)
    X, y = np.c_[X, X[:, 0] + X[:, 1]], X[:, 0] + unit * np.sin(2 * X[:, 2] / unit)
    y = y if kind is ck.ConjugateRidge else y > 0
    model = make_pipeline(PCA(), kind()).fit(X[:200], y[:200])
    assert model.score(X[200:].round(6), y[200:]) > model.score(X[200:], y[200:]) - 0.01 > 0.8


@pytest.mark.parametrize("options", [{}, {"solver": "local", "memory_budget": 4}], ids=str)
def test_factors_are_kept_out_of_the_pickle_and_shared_by_threads(options, unlearned, monkeypatch):
    model, X, y = problem("squared_error", 300, **options)
    expected = model.fit(X, y).predict_interval(X[:1])
    size = len(stored := pickle.dumps(model))
    again = pickle.loads(stored)
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(again.predict_interval, [X[:1]] * 4)), [expected] * 4)
    assert len(pickle.dumps(again)) < 1.01 * size
    monkeypatch.setattr(NoisyGram, "factor", None)
    assert_array_equal(again.predict_interval(X[:1]), expected)
