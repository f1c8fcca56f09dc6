"""Rows that are no independent draws: one subject's visits, and augmented or rounded copies."""

import datetime
import enum

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.neighbors import NearestNeighbors

import sklearn_ck as ck

from ..helpers import PROCESSES, outputs, rows
from .tables import KINDS, covered

RIDGES = [ck.ConjugateRidge, ck.ConjugateRidgeClassifier]


def targets(kind, signal, rng):
    """Return a target of each subject, half of whose variance no column explains."""
    f = signal + rng.normal(size=len(signal))
    return {
        "poisson": rng.poisson(3 * np.exp(f / 2)),
        "gamma": np.exp(f / 2),
        "two": 1 * (f > 0),
        "three": np.digitize(f, [-0.6, 0.6]),
    }.get(kind, f)


def visits(kind, n_subjects, seed, n_visits=5):
    """Four columns describe a subject, and two a visit. Return the rows, targets and subjects."""
    rng = np.random.default_rng(seed)
    subjects, groups = rng.normal(size=(n_subjects, 4)), np.arange(n_subjects).repeat(n_visits)
    X = np.c_[subjects[groups], rng.normal(size=(len(groups), 2))]
    return X, targets(kind, subjects[:, 0] + subjects[:, 1] / 2, rng)[groups], groups


def process(kind, **options):
    if kind in ("two", "three"):
        return ck.ConjugateGPClassifier(**options)
    return ck.ConjugateGPRegressor(loss=kind, **options)


def loss(model, X, y):
    if is_classifier(model):
        return log_loss(y, model.predict_proba(X))
    return root_mean_squared_error(y, model.predict(X))


def over_linear(model, train, test):
    """Return the loss over that of a linear model, which cannot memorise."""
    peer = LogisticRegression() if is_classifier(model) else LinearRegression()
    return loss(model, *test[:2]) / loss(peer.fit(*train[:2]), *test[:2])


@pytest.mark.parametrize("options", [{}, {"solver": "local", "memory_budget": 4}], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_new_subjects_get_an_honest_answer_and_known_ones_a_sharp_one(kind, options):
    (X, y, groups), new = visits(kind, 120, 0, n_visits=6), visits(kind, 1000, 1, n_visits=1)
    later = np.arange(len(y)) % 6 == 0
    model = process(kind, **options).fit(X[~later], y[~later])
    most = 1.2 if kind == "absolute_error" else 1.15  # A median is less efficient than a mean.
    assert over_linear(model, (X, y), new) < most
    assert loss(model, X[later], y[later]) < 0.5 * loss(model, *new[:2])
    told = process(kind, **options).fit(X, y, groups=groups)
    assert over_linear(told, (X, y), new) < most
    for each in (model, told):
        assert is_classifier(each) or 0.8 < covered(each, *new[:2]) < 0.99
        found = outputs(each, new[0][:20])
        found = np.log(found) if kind in ("poisson", "gamma") else found
        assert_allclose(each.explain(new[0][:20]).sum(axis=-1), found, atol=1e-9)
        assert_allclose(outputs(each, new[0][7:8]), outputs(each, new[0])[7:8], atol=1e-8)


@pytest.mark.parametrize("kind", ["squared_error", "two"])
def test_it_holds_for_many_visits_in_blocks(kind):
    train, new = visits(kind, 1200, 0), visits(kind, 2000, 1, n_visits=1)
    model = process(kind).fit(*train[:2])
    assert model.solver_ == "local" and over_linear(model, train, new) < 1.1
    assert is_classifier(model) or 0.8 < covered(model, *new[:2]) < 0.97


@pytest.mark.parametrize("kind", [*PROCESSES, *RIDGES])
@pytest.mark.parametrize(("n_subjects", "n_visits"), [(100, 5), (40, 60)])
def test_groups_of_any_size_are_held_out_whole(kind, n_subjects, n_visits):
    task = "two" if is_classifier(kind()) else "squared_error"
    X, y, groups = visits(task, n_subjects, 2, n_visits)
    model = kind().fit(X, y, groups=groups)
    assert over_linear(model, (X, y), visits(task, 2000, 1, 1)) < 1.2


@pytest.mark.parametrize("kind", ["two", "three"])
def test_the_ridge_has_a_temperature_for_new_subjects(kind):
    (X, y, _), new = visits(kind, 120, 0, n_visits=6), visits(kind, 1000, 1, n_visits=1)
    later = np.arange(len(y)) % 6 == 0
    model = ck.ConjugateRidgeClassifier().fit(X[~later], y[~later])
    assert loss(model, *new[:2]) < loss(DummyClassifier().fit(X, y), *new[:2])
    assert loss(model, X[later], y[later]) < 0.5 * loss(model, *new[:2])


def independent(kind, n, seed):
    X = rows(n, 5, seed)
    return X, targets(kind, 1.5 * X[:, 0] - X[:, 1], np.random.default_rng(seed + 1))


@pytest.mark.parametrize("copy", ["jittered", "rounded"])
@pytest.mark.parametrize("kind", ["squared_error", "two", "three"])
def test_near_copies_do_not_vouch_for_each_other(kind, copy):
    X, y = independent(kind, 160, 4)
    copies = [X + rows(160, 5, 9 + i) / 5 for i in range(3)] if copy == "jittered" else [X.round(1)]
    model = process(kind).fit(np.vstack([X, *copies]), np.tile(y, 1 + len(copies)))
    assert over_linear(model, (X, y), independent(kind, 3000, 6)) < 1.25


def test_rows_interpolated_in_a_rare_class_keep_the_ranking():
    """As SMOTE does. One table has about 25 rows of that class, so the mean of several counts."""
    gaps = []
    for seed in range(4):
        X, rng = rows(3300, 8, seed), np.random.default_rng(seed + 1)
        y = rng.random(3300) < expit(1.5 * X[:, 0] - X[:, 1] - 3)
        rare = X[:300][y[:300]]
        i, near = rng.integers(len(rare), size=240), NearestNeighbors().fit(rare).kneighbors()[1]
        made = rare[i] + rng.random((240, 1)) * (rare[near[i, rng.integers(5, size=240)]] - rare[i])
        train = np.r_[X[:300], made], np.r_[y[:300], np.ones(240, bool)]
        ours, linear = (
            roc_auc_score(y[300:], model.fit(*train).decision_function(X[300:]))
            for model in (ck.ConjugateGPClassifier(), LogisticRegression())
        )
        gaps.append(linear - ours)
    assert np.mean(gaps) < 0.07


@pytest.mark.parametrize("kind", [ck.ConjugateGPClassifier, ck.ConjugateRidgeClassifier])
def test_a_class_smaller_than_a_neighbourhood_is_still_found(kind):
    X, y = rows(500, 3), np.arange(500) >= 394
    X[y, 0] += 7
    assert kind().fit(X[:400], y[:400]).predict(X[400:]).mean() > 0.8


Ward = enum.Enum("Ward", list("abcdefghij"))
LABELS = {
    "text": lambda g: [f"patient {i}" for i in g],
    "a pandas column": lambda g: pd.Series(g, index=g[::-1]).astype("category"),
    "a frame": lambda g: pd.DataFrame({"id": g / 2}),
    "polars": lambda g: pl.Series(g).cast(str),
    "dates": lambda g: [datetime.date(2020, 1, 1 + i) for i in g],
    "tuples": lambda g: [("site", i) for i in g.tolist()],
    "members of an enum": lambda g: [Ward(i + 1) for i in g],
    "mixed types": lambda g: [i if i < 5 else str(i) for i in g.tolist()],
}


@pytest.mark.parametrize("kind", [*PROCESSES, *RIDGES])
def test_labels_of_any_type_and_rows_in_any_order_give_the_same(kind, brief_learning):
    X, y, groups = visits("two", 10, 0)
    expected, order = outputs(kind().fit(X, y, groups=groups), X), np.argsort(X[:, 5])
    for name, labels in LABELS.items():
        found = outputs(kind().fit(X[order], y[order], groups=labels(groups[order])), X)
        assert_allclose(found, expected, atol=1e-6, err_msg=name)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (np.arange(49), "one label for each of the 50 rows"),
        (np.zeros((50, 2)), "one label for each"),
        ("patient", "one label for each"),
        (["a"] * 49 + [None], "groups has missing"),
        (np.r_[np.nan, np.arange(49)], "groups has missing"),
        (pd.Series(["a", "b", pd.NA, "c", "d"] * 10), "groups has missing"),
        (["a"] * 50, "single label"),
    ],
)
@pytest.mark.parametrize("kind", [*PROCESSES, *RIDGES])
def test_bad_groups_are_refused(kind, groups, message):
    with pytest.raises(ValueError, match=message):
        kind().fit(*visits("two", 10, 0)[:2], groups=groups)


@pytest.mark.parametrize("kind", [*PROCESSES, *RIDGES])
def test_groups_are_routed_beside_a_group_splitter(kind, brief_learning):
    (X, y, groups), cv = visits("two", 20, 0), GroupKFold(2)
    expected = [
        kind().fit(X[a], y[a], groups=groups[a]).score(X[b], y[b])
        for a, b in cv.split(X, y, groups)
    ]
    with config_context(enable_metadata_routing=True):
        model = kind().set_fit_request(groups=True)
        assert_allclose(cross_val_score(model, X, y, cv=cv, params={"groups": groups}), expected)
