"""`compare` against the same estimators, cross-validated by hand."""

import pickle
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, scale

from sklearn_ck import (
    Activation,
    ConjugateKernel,
    KernelClassClassifier,
    KernelClassRegressor,
    SkeletonNetClassifier,
    SkeletonNetRegressor,
    compare,
)
from sklearn_ck.kernel_class.ball import Ball
from sklearn_ck.losses import SquaredError
from sklearn_ck.network import accessors

from ..helpers import rows, task
from ..released import DATA

NETWORK = SkeletonNetClassifier(n_steps=60, random_state=0)
X, Y = task(NETWORK)
FOLDS = KFold(3, shuffle=True, random_state=0)
SMALL = {"widths": [8, 32], "norm_bounds": [2, 20], "cv": FOLDS}


@pytest.fixture(scope="module")
def result():
    return compare(make_pipeline(StandardScaler(), NETWORK), X, Y, **SMALL)


def test_every_cell_matches_a_fit_by_hand(result):
    models = [clone(NETWORK).set_params(width=width) for width in (8, 32)]
    models += [KernelClassClassifier(norm_bound=bound) for bound in (2, 20)]
    for i, (train, test) in enumerate(FOLDS.split(X)):
        for row, model in enumerate(models):
            model = make_pipeline(StandardScaler(), model).fit(X[train], Y[train])
            cells = {
                k.partition("_")[2]: v[row] for k, v in result.results.items() if f"t{i}_" in k
            }
            losses = [log_loss(Y[part], model.predict_proba(X[part])) for part in (train, test)]
            assert cells["train_loss"] == pytest.approx(losses[0], abs=1e-4)
            assert cells["test_loss"] == pytest.approx(losses[1], abs=5e-3)
            assert cells["test_score"] == model.score(X[test], Y[test])


def test_cells_that_do_not_apply_are_nan(result):
    frame = pd.DataFrame(result.results)
    assert frame["model"].tolist() == ["network"] * 2 + ["kernel_class"] * 2
    assert frame[["width", "mean_matched_norm"]].isna().sum(axis=1).tolist() == [0, 0, 2, 2]
    assert frame[["norm_bound", "mean_gap"]].isna().sum(axis=1).tolist() == [2, 2, 0, 0]


@pytest.mark.parametrize(
    ("network", "ball"),
    [
        (NETWORK, KernelClassClassifier()),
        (clone(NETWORK).set_params(loss="hinge", class_weight={0: 3}), KernelClassClassifier()),
        (SkeletonNetRegressor(n_steps=60, random_state=0), KernelClassRegressor()),
    ],
)
def test_the_matched_norm_is_the_smallest_ball_that_does_as_well(network, ball):
    shared = {k: v for k, v in network.get_params().items() if k in ("loss", "class_weight")}
    ball, fold = clone(ball).set_params(**shared, tol=1e-7), [(np.arange(45), np.arange(45, 60))]
    results = compare(network, X, Y, widths=[16], norm_bounds=[0.01], cv=fold).results
    larger, smaller = (
        ball.set_params(norm_bound=factor * results["mean_matched_norm"][0])
        .fit(X[:45], Y[:45])
        .loss_
        for factor in (1.005, 0.995)
    )
    assert larger < results["mean_train_loss"][0] < smaller


@pytest.mark.parametrize("early_stopping", [False, True])
def test_the_matched_score_is_the_kernel_models_at_the_matched_norm(early_stopping):
    network = SkeletonNetClassifier(
        width=16, max_iter=20, early_stopping=early_stopping, random_state=0
    )
    shared = {"cv": [(np.arange(45), np.arange(45, 60))], "scoring": "neg_log_loss"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        results = compare(network, X, Y, widths=[16], norm_bounds=[0.01], **shared).results
        held_out = accessors.held_out(network.fit(X[:45], Y[:45]))
    kept = np.delete(np.arange(45), held_out if early_stopping else [])
    ball = KernelClassClassifier(norm_bound=results["mean_matched_norm"][0]).fit(X[kept], Y[kept])
    expected = -log_loss(Y[45:], ball.predict_proba(X[45:]))
    assert_allclose(results["split0_matched_test_score"], [expected, np.nan], atol=1e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("n_features", [4, 800])
def test_the_network_that_was_passed_is_among_the_default_ones(n_features):
    """On 800 features its parametrization is not that of the other widths."""
    network, X = SkeletonNetRegressor(max_iter=2, random_state=0), rows(40, n_features)
    results = compare(network, X, X[:, 0], norm_bounds=[1], cv=2).results
    own = results["mean_test_score"][results["label"] == "width (768, 64)"]
    assert_allclose(own, [cross_val_score(network, X, X[:, 0], cv=2).mean()])


def test_a_short_run_is_level_at_its_own_fit_and_stopped_early():
    X, y = make_friedman1(240, 6, noise=1, random_state=0)
    network = SkeletonNetRegressor(n_steps=30, random_state=0)
    result = compare(network, scale(X), y, widths=[np.inf], norm_bounds=[10, 30], cv=3)
    text = str(result)
    assert text.index("is level") < text.index("is behind") < text.index("more steps")
    matched = result.results["mean_matched_test_score"][0]
    assert f"{matched:.4f}" in text.splitlines()[2] and f"{matched:.4f}" in result._repr_html_()
    assert [matched] in [
        list(line.get_ydata()) for line in result.plot(Figure().subplots())[1].lines
    ]


@pytest.mark.parametrize("path", sorted(DATA.glob("pickles/format_[12]/Comparison.pkl")))
def test_a_stored_comparison_prints_and_plots_without_matched_scores(path):
    result = pickle.loads(path.read_bytes())[0]
    assert np.isnan(result.results["split1_matched_test_score"]).all()
    assert "Against that" in str(result) and "matched score" not in str(result)
    assert "matched" not in str(result.plot(Figure().subplots())[1].get_legend().texts)


def test_the_matched_norm_at_its_two_ends():
    untrained = SkeletonNetRegressor(learning_rate=1e-300, n_steps=1)
    assert compare(untrained, X, Y, **SMALL).results["mean_matched_norm"][0] == 0
    ball = Ball(np.ones((2, 2)), np.ones(2), np.array([[1.0], [-1.0]]), SquaredError())
    assert ball.matched_norm(0.5, max_iter=100) == np.inf  # Equal rows, opposite targets.
    assert np.abs(ball.match(0.5, 1e-4, 100)[1]).max() < 1e-9


@pytest.mark.usefixtures("forkserver")
def test_frames_groups_scoring_and_workers():
    frame = pd.DataFrame({"size": X[:, 0], "kind": list("abc") * 20}, index=np.arange(60)[::-1])
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    network = SkeletonNetClassifier(width=8, early_stopping=True, random_state=0)
    model, labels = make_pipeline(encode, network), pd.Series(np.array(list("xyz"))[Y])
    shared = {"cv": GroupKFold(2), "groups": np.arange(60) % 4, "scoring": "neg_log_loss"}
    results = compare(model, frame, labels, widths=[8], norm_bounds=[3], n_jobs=2, **shared).results
    assert_allclose(
        results["mean_test_score"][0], cross_val_score(model, frame, labels, **shared).mean()
    )
    assert_allclose(results["mean_test_score"], -results["mean_test_loss"])


class Resampling(Pipeline):
    """Trains on other rows than it is given, as imbalanced-learn's pipelines do."""

    def fit(self, X, y):
        return super().fit(X[::2], y[::2])


MASK = np.arange(60) % 4 > 0
NARROW = SkeletonNetClassifier(width=8, n_steps=60, random_state=0)
AS_CROSS_VAL_SCORE = {
    "Arrow": (NARROW, pa.table(dict(zip("abcd", X.T, strict=True))), pa.array(Y), FOLDS),
    "polars": (NARROW, pl.DataFrame(X, orient="row"), pl.Series(Y), 3),
    "COO": (NARROW, sparse.coo_array(X), Y.tolist(), 3),
    "tuples": (NETWORK, X, Y, [(tuple(range(40)), tuple(range(40, 60)))]),
    "masks": (NARROW, pd.DataFrame(X), Y, [(MASK, ~MASK)]),
    "texts": (make_pipeline(CountVectorizer(), NARROW), [f"w{y} and" for y in Y], Y, 2),
    "nested": (make_pipeline("passthrough", make_pipeline(StandardScaler(), NARROW)), X, Y, 2),
    "sampler": (Resampling([("scale", StandardScaler()), ("net", NARROW)]), X, Y, 2),
}


@pytest.mark.parametrize("name", AS_CROSS_VAL_SCORE)
def test_it_takes_what_cross_val_score_takes(name):
    if name == "Arrow":  # Before that release, cross_val_score does not take it.
        pytest.importorskip("sklearn", minversion="1.7")
    model, X, y, cv = AS_CROSS_VAL_SCORE[name]
    shared = {"cv": cv, "scoring": "neg_log_loss"}
    widths = ["auto" if model is NETWORK else 8]
    results = compare(model, X, y, widths=widths, norm_bounds=[3], **shared).results
    assert_allclose(results["mean_test_score"][0], cross_val_score(model, X, y, **shared).mean())
    assert_allclose(results["mean_test_score"], -results["mean_test_loss"])


def test_a_scorer_may_ask_about_other_rows():
    def on_copies(model, X, y):
        return model.score(X[::-1].copy(), y[::-1])

    plain, copied = (compare(NETWORK, X, Y, scoring=s, **SMALL) for s in (None, on_copies))
    assert_allclose(copied.results["mean_test_score"], plain.results["mean_test_score"])


def test_ctrl_c_ends_it():
    def slope(x):
        if x.shape == (20, 8):  # A batch of a fold's training rows.
            raise KeyboardInterrupt
        return np.cos(x)

    network = clone(NETWORK).set_params(activation=Activation.from_function(np.sin, slope))
    with pytest.raises(KeyboardInterrupt):
        compare(network, X, Y, **SMALL)


def test_each_gram_matrix_is_computed_once(monkeypatch, capsys):
    shapes, call = [], ConjugateKernel.__call__

    def counted(*arguments):
        shapes.append((gram := call(*arguments)).shape)
        return gram

    monkeypatch.setattr(ConjugateKernel, "__call__", counted)
    compare(SkeletonNetRegressor(n_steps=5), X, rows(60, 2), verbose=True, **SMALL)
    assert shapes == [(40, 40), (20, 40)] * 3 and "100%" in capsys.readouterr().err


def test_the_table_has_a_line_per_row(result):
    lines = str(result).splitlines()
    assert len({len(line) for line in lines[:6]}) == 1 and "accuracy" in lines[0]
    for line, score in zip(lines[2:6], result.results["mean_test_score"], strict=True):
        assert f"{score:.4f}" in line


@pytest.mark.parametrize("n_axes", [1, 2])
def test_the_plot_draws_on_given_axes_and_keeps_text_as_text(result, n_axes, monkeypatch, tmp_path):
    figure = Figure()
    monkeypatch.setattr(result, "scoring", r"$\not{math$")
    left, right = result.plot(figure.subplots(1, n_axes))
    figure.savefig(tmp_path / "plot.png")
    assert left.figure is figure and right.get_ylabel() == result.scoring
    assert set(result.results["mean_matched_norm"][:2]) <= set(left.lines[0].get_xdata())


def test_the_plot_names_the_extra(result, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.axes", None)
    with pytest.raises(ImportError, match=r"sklearn-ck\[plot\]"):
        result.plot()


def test_a_ball_that_did_not_converge_is_named(monkeypatch):
    monkeypatch.setattr("sklearn_ck.comparison.sides.MAX_ITER", 1)
    with pytest.warns(ConvergenceWarning, match="norm_bounds=.*20.*upper bound"):
        compare(NETWORK, X, Y, **SMALL)
