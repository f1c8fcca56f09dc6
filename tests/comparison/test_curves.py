"""Infinite widths, labels, training curves, and their picture."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from sklearn_ck import Comparison, SkeletonNetRegressor, compare

from ..helpers import task

X, Y = task(SkeletonNetRegressor(), n=90)
FOLDS = [(np.arange(60), np.arange(60, 90)), (np.arange(20, 90), np.arange(20))]
NETWORK = {"learning_rate": 0.2, "normalize_y": False, "random_state": 0}


@pytest.fixture(scope="module")
def result():
    network = SkeletonNetRegressor(n_steps=30, **NETWORK)
    widths = [(8, 4), np.inf, (4, 8), 8, 8]
    return compare(network, X, Y, widths=widths, norm_bounds=[1, 3], cv=FOLDS)


def test_every_row_has_its_own_label(result):
    networks = ["width (8, 4)", "width inf", "width (4, 8)", "width 8", "width 8 #2"]
    assert result.results["label"].tolist() == [*networks, "norm 1", "norm 3"]
    assert list(result.curves) == networks and "(4, 8)" in repr(result)


@pytest.mark.parametrize(("label", "width"), [("width inf", np.inf), ("width (4, 8)", (4, 8))])
def test_a_curve_is_that_of_shorter_runs(result, label, width):
    curve, (train, test) = result.curves[label], FOLDS[1]
    assert curve["steps"][[0, -1]].tolist() == [0, 30]
    for i, n_steps in list(enumerate(curve["steps"]))[1:]:
        network = SkeletonNetRegressor(width=width, n_steps=n_steps, **NETWORK)
        errors = np.square(network.fit(X[train], Y[train]).predict(X) - Y)
        assert_allclose(curve["train_loss"][1, i], errors[train].mean())
        assert_allclose(curve["test_loss"][1, i], errors[test].mean())


def test_a_fold_that_has_stopped_has_nan():
    network = SkeletonNetRegressor(batch_size=2, max_iter=2, random_state=0)
    folds = [FOLDS[0], (np.arange(10), np.arange(10, 20))]
    with pytest.warns(UserWarning, match="max_iter"):
        result = compare(network, X, Y, widths=[4], norm_bounds=[1], cv=folds)
    curve = result.curves["width 4"]
    assert curve["steps"][np.isfinite(curve["test_loss"][1])].tolist() == [0, 1, 2, 3, 4, 6, 8, 11]
    assert curve["test_loss"][1, 7] == result.results["split1_test_loss"][0]


@pytest.mark.parametrize(("own", "count"), [(64, 3), (100, 4), ((64, 8), 4), (np.inf, 4)])
def test_the_models_own_width_is_among_the_defaults(own, count):
    network = SkeletonNetRegressor(width=own, n_steps=2)
    result = compare(network, X, Y, norm_bounds=[1], cv=2)
    assert len(result.curves) == count and f"width {own}" in result.curves


def test_the_picture_has_each_curve_and_each_level(result):
    ax = result.plot_training(Figure().subplots())
    lines = {line.get_label(): line.get_ydata() for line in ax.lines}
    assert_allclose(lines["width inf"], result.curves["width inf"]["train_loss"].mean(axis=0))
    assert_allclose(lines["norm 3"], result.results["mean_train_loss"][-1])


def test_legends_are_clear_of_the_data(result):
    figure = Figure(figsize=(15, 5), layout="constrained")
    axes = figure.subplots(1, 3)
    result.plot(axes[:2]), result.plot_training(axes[2])
    figure.draw_without_rendering()
    for ax in axes:
        box = ax.get_legend().get_window_extent()
        assert 0 <= box.y0 < box.y1 < ax.xaxis.label.get_window_extent().y0 + 1


def test_text_stays_text_in_a_notebook(result):
    html = Comparison(result.results, "<i>", "<b>&$")._repr_html_()
    assert "&lt;b&gt;&amp;$" in html and "<i>" not in html and html.count("<tr>") == 8


def test_an_older_comparison_gains_labels_and_says_that_it_has_no_curves():
    path = Path(__file__).parents[1] / "data/pickles/format_1/Comparison.pkl"
    old = pickle.loads(path.read_bytes())[0]
    assert old.results["label"].tolist() == ["width 2", "norm 1"] and "<table" in old._repr_html_()
    with pytest.raises(ValueError, match="run compare again"):
        old.plot_training()
