"""One pass over awkward and bad input, for every public entry point."""

import functools
import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.gaussian_process.kernels import DotProduct

import sklearn_ck as ck
from sklearn_ck import Activation, ConjugateKernel, Skeleton, theory

from .helpers import ESTIMATORS, KERNELS, NETWORKS, outputs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X = (np.random.default_rng(0).integers(-100, 256, size=(24, 3))).clip(0).astype(float)
Y = np.arange(24) % 3
ENTRY_POINTS = [*KERNELS, *ESTIMATORS, ck.compare]


def quick(kind):
    model, settings = kind(), {"width": 8, "n_steps": 10, "random_state": 0}
    return model.set_params(**{k: v for k, v in settings.items() if k in model.get_params()})


def run(entry, X, y=Y):
    """Send rows through an entry point, and return numbers that depend on them."""
    if entry in KERNELS:
        return entry()(X)
    if entry is ck.compare:
        arguments = {"widths": [4], "norm_bounds": [2], "cv": 2}
        return entry(quick(ck.SkeletonNetRegressor), X, y, **arguments).results["mean_test_loss"]
    return outputs(quick(entry).fit(X, y), X)


@functools.cache
def on_a_clean_array(entry):
    return run(entry, X)


def with_duplicate_entries(X):
    cells = sparse.coo_array(X / 2)
    return sparse.coo_array((np.tile(cells.data, 2), np.tile([cells.row, cells.col], 2)), X.shape)


def with_cell(value):
    table = X.astype(type(value) if isinstance(value, float | complex) else object)
    table[5, 1] = value
    return table


FORMS = {
    "list": lambda X: X.tolist(),
    "uint8": lambda X: X.astype(np.uint8),
    "object": lambda X: X.astype(object),
    "big-endian": lambda X: X.astype(">f8"),
    "Fortran": np.asfortranarray,
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "pandas": lambda X: pd.DataFrame(X, columns=list("abc")).astype({"a": "Int64"}),
    "polars": lambda X: pl.DataFrame(X, orient="row"),
    "CSR": sparse.csr_matrix,
    "CSC of uint8": lambda X: sparse.csc_array(X.astype(np.uint8)),
    "COO with duplicates": with_duplicate_entries,
}

BAD_ROWS = {
    "NaN": (with_cell(np.nan), "NaN.*[Ii]mpute"),
    "infinity": (with_cell(np.inf), "infinity.*drop"),
    "sparse NaN": (sparse.csr_array(with_cell(np.nan)), "NaN.*[Ii]mpute"),
    "None": (with_cell(None), "NaN"),
    "complex": (with_cell(1j), "Complex"),
    "text": (with_cell("7"), "strings.*encode"),
    "text column": (pd.DataFrame({"n": Y, "town": ["a"] * 24}), "'town'.*encode"),
    "date column": (pd.DataFrame({"day": pd.date_range("2020", periods=24)}), "'day'.*encode"),
    "masked": (np.ma.masked_equal(X, 0), "masked"),
    "ragged": ([[1, 2]] * 23 + [[1]], "differ in length"),
    "1-D": (X[:, 0], "1-?D"),
    "3-D": (X[:, :, None], "dim 3"),
    "no columns": (X[:, :0], "0 feature"),
    "no rows": (X[:0], "0 sample|0, 24"),
}

#: Values just past each argument's limits.
BAD_ARGUMENTS = {
    "shrinkage": [-1, "auto", np.nan],
    "depth": [0, 10_001, 2.0, True],
    "activation": ["Relu", np.tanh, ["relu"]],
    "bias_fraction": [-1e-9, 1, np.nan, [0.1] * 3],
    "skeleton": ["dense", Skeleton.grid(3).conv(2)],
    "embedding": [None],
    "length_scale": [0, np.inf, [1, 1], [1, -1, 1], "1"],
    "width": [0, 1.5, [], "wide"],
    "loss": ["huber"],
    "learning_rate": [0, np.nan, "constant"],
    "schedule": ["invscaling"],
    "batch_size": [0],
    "max_iter": [0, np.inf],
    "n_steps": [0],
    "zero_prediction_layer": ["no"],
    "sampling": [True],
    "train": ["first"],
    "iterate": ["mean"],
    "norm_penalty": [-1e-9],
    "early_stopping": [None],
    "validation_fraction": [0, 1],
    "n_iter_no_change": [0],
    "tol": [-1e-9, np.nan],
    "class_weight": ["even", {7: 1}, {0: -1}],
    "normalize_y": ["yes"],
    "warm_start": [2],
    "verbose": [-1],
    "random_state": [-1, "seed"],
    "kernel": ["rbf"],
    "norm_bound": [0, np.inf],
    "solver": ["lbfgs"],
    "parametrization": ["ntk"],
    "momentum": [-1e-9, 1],
    "weight_decay": [-1e-9],
    "margin": [-1e-9],
    "alpha": [-1e-9, "scale", [1, 2]],
    "memory_budget": [0.99],
    "n_components": [0],
    "n_jobs": [0],
    "learn_scales": ["yes", None],
    "alpha_per_target": ["auto"],
}

NETWORK, PLAN = ck.SkeletonNetClassifier(), {"norm_bound": 1, "epsilon": 0.1, "n_features": 2}
BAD_CALLS = [
    (lambda: Activation("tanh", gain=0), "gain=0"),
    (lambda: Activation("tanh", slope=0.1), "slope=0.1"),
    (lambda: Activation("exp", gain=30), "moderate gain"),
    (lambda: Activation("relu").dual(1.001), "rho=1.001"),
    (lambda: Activation.from_function(np.sum), "f=.*same shape"),
    (lambda: Activation.from_function(np.log), "finite on the whole line"),
    (lambda: Skeleton.fully_connected(10_001), "depth=10001"),
    (lambda: Skeleton.grid(2, 2, 2), r"shape=\(2, 2, 2\)"),
    (lambda: Skeleton.grid(1_000_001), "1,000,001 input nodes"),
    (lambda: Skeleton.grid(1000, 1000).conv(1).dense(), "1,000,001 inner nodes"),
    (lambda: Skeleton.grid(4).conv(5), "size=5"),
    (lambda: Skeleton.grid(4).conv(5, padding="circular"), "size=5"),
    (lambda: Skeleton.grid(4).conv(2, stride=0), "stride=0"),
    (lambda: Skeleton.grid(4).dense().conv(1), "conv needs a grid"),
    (lambda: Skeleton.from_graph({"out": (None, [0])}, [[0], [1]]), "columns="),
    (lambda: ConjugateKernel(2, skeleton=Skeleton.fully_connected())(X), "depth=2.*not both"),
    (lambda: ConjugateKernel(skeleton=Skeleton.grid(2).dense())(X), "3 features.*multiple of 2"),
    (lambda: ConjugateKernel(embedding="none")([[1 + 2e-5]]), "norm 1.00002"),
    (lambda: ConjugateKernel()(X, X[:, :2]), "3 features and Y has 2"),
    (lambda: ConjugateKernel()(X, X, eval_gradient=True), "Y=None"),
    (lambda: ConjugateKernel(bias_fraction_bounds=(0.1, 1)).bounds, "bias_fraction_bounds="),
    (lambda: ConjugateKernel(length_scale_bounds=(2, 1)).bounds, "length_scale_bounds="),
    (lambda: ConjugateKernel.from_variances(2, "relu", 0, 1), "weight_var=0"),
    (lambda: ck.NeuralTangentKernel(activation="step")(X), "step.*gradient"),
    (lambda: ck.SkeletonNetRegressor(activation="step").fit(X, Y), "step.*gradient"),
    (lambda: ck.SkeletonNetRegressor(n_steps=5, early_stopping=True).fit(X, Y), "not both"),
    (lambda: ck.SkeletonNetClassifier().partial_fit(X, Y), "classes must be passed"),
    (lambda: ck.SkeletonNetClassifier().partial_fit(X, Y, [0, 1]), r"labels \[2\]"),
    (lambda: ck.KernelClassRegressor(normalize_y=False).fit(X, 1e200 * Y), "normalize_y=True"),
    (
        lambda: ck.ConjugateRidge(DotProduct(0, "fixed"), solver="nystroem").fit(0 * X, Y),
        "not zero",
    ),
    (lambda: ck.compare(ck.ConjugateRidge(), X, Y), "model=.*SkeletonNet"),
    (lambda: ck.compare(NETWORK, X, Y, widths=[]), "widths="),
    (lambda: ck.compare(NETWORK, X, Y, norm_bounds=[0]), "norm_bounds=0"),
    (lambda: ck.compare(NETWORK, X, Y, scoring=["accuracy"]), "one scorer"),
    (lambda: theory.complexity("relu"), "model='relu'"),
    (lambda: theory.prescription(NETWORK, **PLAN, delta=1), "delta=1"),
    (lambda: theory.kernel_width(NETWORK, epsilon=0, delta=0.1), "epsilon=0"),
    (lambda: theory.regret_bound(norm_bound=1, learning_rate=0, n_steps=1), "learning_rate=0"),
    (lambda: theory.margin_loss([0, 5], np.eye(3)[:2]), r"y=\[0, 5\]"),
    (lambda: theory.transfer(ck.KernelPerceptron(), NETWORK), "not fitted"),
]


@pytest.mark.parametrize("entry", ENTRY_POINTS)
@pytest.mark.parametrize("form", FORMS)
def test_ordinary_input_equals_a_clean_array(entry, form):
    assert_allclose(run(entry, FORMS[form](X)), on_a_clean_array(entry), rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("entry", ENTRY_POINTS)
def test_memory_mapped_rows_and_a_series_of_targets(entry, tmp_path):
    np.save(tmp_path / "X.npy", X)
    mapped, series = np.load(tmp_path / "X.npy", mmap_mode="r"), pd.Series(Y, index=Y)
    assert_allclose(run(entry, mapped, series), on_a_clean_array(entry))


@pytest.mark.parametrize("entry", ENTRY_POINTS)
@pytest.mark.parametrize("rows", [X[:, :1], X * [1, 0, 0] + 5, 0 * X, 1e200 * X, 1e-200 * X])
def test_degenerate_rows_give_finite_results(entry, rows):
    assert np.isfinite(run(entry, rows)).all()


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("n", [1, 24])
def test_one_row_and_one_class(kind, n):
    if is_classifier(kind()):
        with pytest.raises(ValueError, match="one class"):
            run(kind, X[:n], np.full(n, 7))
    elif is_regressor(kind()):
        assert_allclose(run(kind, X[:n], np.full(n, 7)), 7)
    else:
        assert run(kind, X[:n], None).shape == (n, 3 if kind is ck.Whitener else 8)


@pytest.mark.parametrize("entry", ENTRY_POINTS)
@pytest.mark.parametrize("name", BAD_ROWS)
def test_bad_rows_are_refused_by_cause(entry, name):
    with pytest.raises(ValueError, match=BAD_ROWS[name][1]):
        run(entry, BAD_ROWS[name][0])


@pytest.mark.parametrize("kind", [*KERNELS, *ESTIMATORS])
def test_every_argument_is_refused_with_its_value_and_a_remedy(kind):
    names = [name for name in kind().get_params() if not name.endswith("_bounds")]
    for name, value in [(n, v) for n in names for v in BAD_ARGUMENTS[n]]:
        model = kind().set_params(**{name: value})
        with pytest.raises(ValueError, match=f"{name}=.+: (pass|add) ") as caught:
            model(X) if kind in KERNELS else model.fit(X, Y)
        if np.isscalar(value):
            assert f"{name}={value!r}" in str(caught.value)


@pytest.mark.parametrize(("call", "message"), BAD_CALLS, ids=[message for _, message in BAD_CALLS])
def test_bad_calls(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("kind", [k for k in ESTIMATORS if not hasattr(k, "transform")])
def test_a_failed_fit_leaves_the_fitted_state_whole(kind):
    model = quick(kind).fit(pd.DataFrame(X, columns=list("abc")), Y)
    before = pickle.dumps(model)
    failures = [
        (Y[:-1],),
        (np.where(Y, Y, np.nan),),
        (None,),
        (pd.array([None, *Y[1:]], "string"),),
    ]
    if kind is not ck.KernelPerceptron:
        failures += [(Y, weights) for weights in (0 * Y, Y - 1, Y[:5], np.full(24, np.nan))]
    for arguments in failures:
        with pytest.raises(ValueError, match=r"\by\b|sample_weight"):
            model.fit(X[:, :2], *arguments)
        assert pickle.dumps(model) == before


HUGE = np.broadcast_to(np.arange(2.0), (3_000_000, 2))
TOO_LARGE = [
    *(lambda kind=kind: kind()(HUGE) for kind in KERNELS),
    *(lambda kind=kind: kind(width=10**7).fit(X, Y) for kind in [*NETWORKS, ck.SkeletonFeatures]),
    lambda: ConjugateKernel()(HUGE, eval_gradient=True),
    lambda: ck.KernelClassRegressor().fit(HUGE, HUGE[:, 0]),
    lambda: ck.ConjugateRidge(solver="exact").fit(HUGE, HUGE[:, 0]),
    lambda: ck.compare(ck.SkeletonNetRegressor(), HUGE, HUGE[:, 0]),
]


@pytest.mark.parametrize("call", TOO_LARGE)
def test_what_cannot_fit_in_memory_is_refused(call):
    with pytest.raises(MemoryError) as caught:
        call()
    assert re.search(r"needs [\d,.]+ GB.* Pass ", str(caught.value))
