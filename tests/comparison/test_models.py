"""Which network and which kernel `compare` makes of its arguments."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from sklearn_ck import (
    ConjugateKernel,
    KernelClassRegressor,
    NeuralTangentKernel,
    SkeletonNetRegressor,
    TableEncoder,
    compare,
)

from ..helpers import task

NETWORK = SkeletonNetRegressor(n_steps=10, learning_rate=0.05, batch_size=4, random_state=0)
X, Y = task(NETWORK)
SMALL = {"widths": [8], "norm_bounds": [2], "cv": [(np.arange(40), np.arange(40, 60))]}


@pytest.mark.parametrize("seed", [None, np.random.RandomState(0)], ids=["None", "RandomState"])
def test_all_widths_get_the_same_batches(seed):
    network = clone(NETWORK).set_params(random_state=seed)
    losses = compare(network, X, Y, **SMALL | {"widths": [np.inf] * 2}).results["mean_train_loss"]
    assert losses[0] == losses[1] and network.random_state is seed


def test_without_a_seed_each_call_draws_anew():
    network = clone(NETWORK).set_params(random_state=None)
    first, second = (compare(network, X, Y, **SMALL).results["mean_train_loss"] for _ in range(2))
    assert first[0] != second[0]


TANGENT = {"parametrization": "tangent", "zero_prediction_layer": False}


@pytest.mark.parametrize(
    ("arguments", "kernel", "name"),
    [
        (TANGENT, "auto", "tangent"),
        (TANGENT, "conjugate", "conjugate"),
        ({}, "tangent", "tangent"),
        ({"parametrization": "tangent"}, "auto", "conjugate"),
        ({"zero_prediction_layer": False}, "auto", "conjugate"),
        ({**TANGENT, "train": "last_layer"}, "auto", "conjugate"),
    ],
    ids=str,
)
def test_the_kernel_is_the_one_that_is_named(arguments, kernel, name):
    architecture = {"depth": 3, "activation": "erf", "bias_fraction": 0.2, "length_scale": 2}
    network = clone(NETWORK).set_params(**architecture, **arguments, learning_rate=0.02)
    result = compare(network, X, Y, kernel=kernel, **SMALL)
    kind = NeuralTangentKernel if name == "tangent" else ConjugateKernel
    by_hand = KernelClassRegressor(kind(**architecture), norm_bound=2).fit(X[:40], Y[:40])
    assert result.results["mean_test_score"][1] == pytest.approx(by_hand.score(X[40:], Y[40:]))
    assert result.kernel == name


def test_the_table_and_every_plot_name_the_kernel():
    result = pickle.loads(pickle.dumps(compare(NETWORK, X, Y, kernel="tangent", **SMALL)))
    axes = Figure().subplots(1, 3)
    result.plot(axes[:2]), result.plot_training(axes[2])
    legends = [" ".join(text.get_text() for text in ax.get_legend().texts) for ax in axes]
    for text in (str(result), result._repr_html_(), *legends):
        assert "tangent kernel" in text and "conjugate" not in text


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_comparison_was_with_the_conjugate_kernel(version):
    path = Path(__file__).parents[1] / f"data/pickles/format_{version}/Comparison.pkl"
    assert "conjugate kernel" in str(pickle.loads(path.read_bytes())[0])


@pytest.mark.parametrize("kernel", ["ntk", None, NeuralTangentKernel()], ids=str)
def test_another_kernel_is_refused(kernel):
    with pytest.raises(ValueError, match=r"kernel=.*'conjugate', 'tangent'"):
        compare(NETWORK, X, Y, kernel=kernel)


@pytest.mark.parametrize("search_is_last", [False, True])
def test_a_fitted_search_stands_for_its_best_estimator(search_is_last):
    best = make_pipeline(MinMaxScaler(), clone(NETWORK).set_params(depth=1))
    if search_is_last:
        model = make_pipeline(MinMaxScaler(), GridSearchCV(NETWORK, {"depth": [1]}, cv=2))
    else:
        grid = {"skeletonnetregressor__depth": [1]}
        model = GridSearchCV(make_pipeline(MinMaxScaler(), NETWORK), grid, cv=2)
    with pytest.raises(ValueError, match="GridSearchCV with no best_estimator_: fit it"):
        compare(model, X, Y, **SMALL)
    before = model.fit(X, Y).predict(X)
    found, expected = (compare(m, X, Y, **SMALL).results["mean_test_loss"] for m in (model, best))
    assert found.tolist() == expected.tolist() and (model.predict(X) == before).all()


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table], ids=["pd", "pl", "pa"])
def test_raw_frames_behind_the_encoder(frame, output):
    """There are gaps and dates, and the last category is among the test rows only."""
    if frame is pa.table:  # Before that release, cross_val_score does not take it.
        pytest.importorskip("sklearn", minversion="1.7")
    table = frame(
        {
            "size": [None, *X[1:, 0].tolist()],
            "kind": ["a", "b", None] * 19 + ["new"] * 3,
            "day": np.arange(60).astype("datetime64[D]").astype("datetime64[ms]"),
        }
    )
    encoder = TableEncoder().set_output(transform=output)
    models = [clone(NETWORK).set_params(width=8), KernelClassRegressor(norm_bound=2)]
    result = compare(make_pipeline(encoder, NETWORK), table, Y, **SMALL)
    by_hand = [cross_val_score(make_pipeline(encoder, m), table, Y, cv=SMALL["cv"]) for m in models]
    assert result.results["mean_test_score"] == pytest.approx(np.ravel(by_hand))
