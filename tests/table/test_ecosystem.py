"""Raw frames in scikit-learn's tools, and odd tables in the estimators."""

from contextlib import nullcontext

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.inspection import PartialDependenceDisplay, permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import sklearn_ck as ck

from ..helpers import ON_TABLES, PROCESSES, outputs, rows
from .loans import loans, target

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
(COLUMNS, RISK), (LATER, LATER_RISK) = loans(70), loans(200, seed=1)
FRAME, NEW = pd.DataFrame(COLUMNS), pd.DataFrame(LATER)


@pytest.fixture(scope="module", params=PROCESSES)
def model(request):
    return request.param().fit(FRAME, target(request.param(), RISK))


@pytest.mark.usefixtures("brief_learning")
def test_a_search_on_pandas_scores_as_polars_does(model):
    y, kind = target(model, RISK), type(model)
    search = GridSearchCV(make_pipeline(kind()), {f"{kind.__name__.lower()}__depth": [1]}, cv=2)
    search.set_params(refit=False).fit(FRAME, y)
    scores = cross_val_score(kind(depth=1), pl.DataFrame(COLUMNS), y, cv=2)
    assert_allclose(search.best_score_, scores.mean())


def test_stacks(model):
    stack = StackingClassifier if is_classifier(model) else StackingRegressor
    stack = stack([("gp", type(model)())], cv=2).fit(FRAME, target(model, RISK))
    assert stack.score(NEW, target(model, LATER_RISK)) > 0.75


def test_inspection_finds_what_matters(model):
    found = permutation_importance(model, NEW, target(model, LATER_RISK), n_repeats=1)
    assert set(NEW.columns[np.argsort(-found.importances_mean)[:2]]) == {"income", "grade"}
    income, grade = PartialDependenceDisplay.from_estimator(
        model,
        NEW.dropna(),  # scikit-learn's own grid takes no gaps.
        ["income", "grade"],
        categorical_features=["grade"],
        grid_resolution=3,
        ax=Figure().subplots(1, 2),
    ).pd_results
    assert (np.diff(income.average) < 0).all() and grade.average.argmax() == 2


def test_joblib_and_skops_keep_it_whole(model, tmp_path):
    import skops.io  # It takes a second, which every worker would pay at collection.

    for thing in (model, ck.TableEncoder().fit(FRAME)):
        expected, stored = outputs(thing, NEW), skops.io.dumps(thing)
        trusted = skops.io.get_untrusted_types(data=stored)
        assert all(name.startswith("sklearn_ck.") for name in trusted)
        joblib.dump(thing, tmp_path / "model")
        for again in (skops.io.loads(stored, trusted=trusted), joblib.load(tmp_path / "model")):
            assert_allclose(outputs(again, NEW), expected, atol=1e-12)


def test_a_weight_is_so_many_copies_of_a_raw_row(model):
    y, weights = target(model, RISK), np.arange(len(RISK)) % 3
    copies = np.repeat(np.arange(len(y)), weights)
    weighted = type(model)().fit(FRAME, y, weights)
    copied = type(model)().fit(FRAME.iloc[copies], y[copies])
    assert_allclose(outputs(weighted, NEW), outputs(copied, NEW), atol=1e-7)


def test_a_class_weight_moves_the_probabilities_of_noise():
    X, y = rows(60, 2), np.arange(60) % 4 == 0
    for class_weight, share in ((None, 0.25), ("balanced", 0.5), ({True: 9}, 0.75)):
        model = ck.ConjugateGPClassifier(class_weight=class_weight).fit(X, y)
        assert model.predict_proba(rows(99, 2, 1))[:, 1].mean() == pytest.approx(share, abs=0.07)


def test_ids_constants_and_codes_for_gaps_do_no_harm():
    (X, y), model = loans(150), ck.ConjugateGPRegressor()
    X = pd.DataFrame(X)
    clean = model.fit(X[["income", "grade"]], y).score(NEW[["income", "grade"]], LATER_RISK)

    def spoil(X):
        spoiled = X[["income", "grade", "id"]].fillna({"income": -9999})
        return spoiled.assign(id=X["id"].mask(X.index < 2, "twice"), row=X.index, one=1.0)

    assert model.fit(spoil(X), y).score(spoil(NEW), LATER_RISK) > clean - 0.03


@pytest.mark.parametrize("X", [[[1.0, "a"]] * 80, [[None]] * 80, [[f"L{i}"] for i in range(80)]])
def test_a_table_that_says_nothing_gives_the_base_rate(X):
    y = np.arange(80) < 19  # A handful of rows, or copies of one, are drawn towards even odds.
    with pytest.warns(UserWarning, match="No column") if X[0] != X[1] else nullcontext():
        regressor = ck.ConjugateGPRegressor().fit(X, 1.0 * y)
        classifier = ck.ConjugateGPClassifier().fit(X, y)
    assert_allclose(regressor.predict(X), y.mean(), atol=0.01)
    assert_allclose(classifier.predict_proba(X)[:, 1], y.mean(), atol=0.02)


def test_one_or_two_rows_can_be_fitted():
    assert_allclose(ck.ConjugateGPRegressor().fit(FRAME[:1], [3.0]).predict(NEW), 3)
    classifier = ck.ConjugateGPClassifier().fit(FRAME[:2], ["no", "yes"])
    assert_array_equal(classifier.predict(FRAME[:2]), ["no", "yes"])


@pytest.mark.parametrize("kind", ON_TABLES)
def test_the_frame_is_left_as_it_was(kind):
    X = pd.DataFrame({"x": [1.7e308, 0, 1, np.nan, 2, 3]})
    before = X.copy()
    outputs(kind().fit(X, [0, 1] * 3), X)
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "last",
    [
        SVC(),
        SVC(kernel=ck.ConjugateKernel()),
        ck.ConjugateRidge(),
        ck.ConjugateRidgeClassifier(learn_scales=False),
        ck.SkeletonNetClassifier(width=64, n_steps=100, random_state=0),
        ck.SkeletonNetRegressor(width=64, n_steps=100, random_state=0),
    ],
    ids=repr,
)
def test_the_encoder_serves(last):
    used = ["income", "grade", "owner", "id"]
    pipeline = make_pipeline(ck.TableEncoder(), last).fit(FRAME[used], target(last, RISK))
    least = 0.75 if is_classifier(last) else 0.5
    assert pipeline.score(NEW[used], target(last, LATER_RISK)) > least
