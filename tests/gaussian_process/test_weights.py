"""Weights as copies, as counts and as exposures."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import is_classifier
from sklearn.metrics import roc_auc_score

import sklearn_ck as ck
from sklearn_ck.tuning.observations import merge_copies

from ..helpers import outputs, rows
from .tables import KINDS, LOCAL, frame, problem


def test_draws_follow_the_share_of_the_variance_within_rows():
    cells, y, counts = (
        np.array([0, 0, 1, 1]),
        np.array([1, -1, 1, -1.0]),
        np.array([30, 10, 5, 55.0]),
    )
    each = pd.DataFrame(
        {"cell": cells.repeat(counts.astype(int)), "y": y.repeat(counts.astype(int))}
    )
    within = np.square(each.y - each.groupby("cell").y.transform("mean")).sum()
    found = merge_copies(cells, y[:, None], counts, labelled=True)
    expected = 1 + within / (each.y.var(ddof=0) * (100 - 2)) * (counts - 1)
    assert_allclose(found.observations.draws, expected[found.first])
    assert_allclose(merge_copies(np.arange(4), y[:, None], counts, True).observations.draws, 1)


@pytest.mark.parametrize("form", ["rows", "counts"])
@pytest.mark.parametrize("task", ["two", "three", "squared_error", "poisson"])
def test_a_large_experiment_shows_its_lift(task, form):
    rng, n = np.random.default_rng(1), 60_000
    X = pd.DataFrame({"arm": rng.choice(["a", "b"], n), "segment": rng.choice(list("wxyz"), n)})
    treated = (X["arm"] == "b").to_numpy()
    y = 1 * (rng.random(n) < np.where(treated, 0.065, 0.05))
    y[(y == 0) & (rng.random(n) < 0.3) & (task == "three")] = 2
    cells, model = X.assign(y=y).value_counts().reset_index(), problem(task, 1)[0]
    model.fit(*((X, y) if form == "rows" else (cells[X.columns], cells["y"], cells["count"])))
    p = model.predict_proba(X)[:, 1] if is_classifier(model) else model.predict(X)
    lift = p[treated].mean() - p[~treated].mean()
    assert lift == pytest.approx(np.mean(y[treated] == 1) - np.mean(y[~treated] == 1), rel=0.25)


@pytest.mark.parametrize("kind", [ck.ConjugateGPClassifier, ck.ConjugateRidgeClassifier])
@pytest.mark.parametrize(
    "counts", [[[400, 100], [450, 50]], [[300, 100, 100], [100, 350, 50]]], ids=["two", "three"]
)
def test_round_counts_give_their_rates(kind, counts):
    cells, y = np.indices(np.shape(counts)).reshape(2, -1)
    model = kind().fit(cells[:, None], y, np.ravel(counts))
    assert_allclose(model.predict_proba([[0], [1]]), np.divide(counts, 500), atol=0.03)


def test_many_counts_give_rates_from_rare_to_common():
    rates = np.array([0.004, 0.02, 0.1, 0.3, 0.5, 0.9])
    X, y = pd.DataFrame({"cell": list("abcdef") * 2}), np.repeat([1, 0], 6)
    model = ck.ConjugateGPClassifier().fit(X, y, 20_000 * np.r_[rates, 1 - rates])
    assert_allclose(model.predict_proba(X[:6])[:, 1], rates, rtol=0.1)


def test_shares_that_sum_to_one_keep_the_base_rate():
    X, y = np.tile(np.arange(6.0), 2)[:, None], np.repeat([1, 0], 6)
    shares = np.array([2.0, 3, 5, 8, 12, 20, 60, 58, 50, 49, 41, 37]) / 345
    found = ck.ConjugateGPClassifier().fit(X, y, shares).predict_proba(X)[:, 1]
    assert shares @ found == pytest.approx(shares @ y, abs=0.03)


def test_sample_weights_of_10000_on_a_class_keep_the_ranking():
    model, X, y = problem("two", 2300)
    plain, weighted = (
        roc_auc_score(y[300:], model.fit(X[:300], y[:300], w).decision_function(X[300:]))
        for w in (None, 1 + 9999 * y[:300])
    )
    assert weighted == pytest.approx(plain, abs=1e-6)


@pytest.mark.parametrize("unit", [1 / 365, 365])
def test_the_unit_of_exposures_does_not_matter_where_rows_share_cells(unit):
    rng = np.random.default_rng(0)
    X, exposure = rng.integers(5, size=(600, 3)), rng.uniform(0.1, 1, 600)
    y = rng.poisson(exposure * np.exp(X[:, 0] / 4 - 1)) / exposure
    model = ck.ConjugateGPRegressor(loss="poisson")
    expected = model.fit(X, y, exposure).predict(X)
    assert_allclose(unit * model.fit(X, y / unit, unit * exposure).predict(X), expected, rtol=0.1)


@pytest.mark.parametrize("options", [{}, LOCAL], ids=["exact", "local"])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_a_millionth_of_the_weights_moves_no_prediction(kind, seed, options):
    (model, X, y), rng = problem(kind, 240, seed, **options), np.random.default_rng(seed)
    X = X.iloc[rng.integers(400, size=240) % 240]  # Some rows have several targets.
    weights = rng.integers(1, 4, 240) if seed else rng.lognormal(size=240)
    predict = getattr(model, "predict_proba", model.predict)
    model.fit(X, y, weights)
    before = predict(frame(200, 9))
    model.fit(X, y, weights * (1 + 1e-6 * rng.uniform(-1, 1, 240)))
    after = predict(frame(200, 9))
    assert np.abs(after - before).max() < 0.01 * y.std()


@pytest.mark.parametrize("kind", KINDS)
def test_a_weight_near_zero_is_absence(kind):
    model, X, y = problem(kind, 120)
    kept = rows(120, 1)[:, 0] > -0.5
    expected = outputs(model.fit(X[kept], y[kept]), frame(50, 9))
    assert_allclose(outputs(model.fit(X, y, kept + 1e-9), frame(50, 9)), expected, atol=1e-3)
