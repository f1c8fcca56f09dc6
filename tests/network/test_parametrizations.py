"""What each parametrization does as the width grows."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ck import NeuralTangentKernel, Skeleton, SkeletonNetClassifier, SkeletonNetRegressor

from ..helpers import SKIPS, rows, task

SKELETONS = {
    "graph": SKIPS,
    "shared": Skeleton.grid(3, 2).conv(2, 1, "same").dense(),
    "unshared": Skeleton.grid(6).conv(3, 1, "same", shared=False).conv(2, 2).dense(),
}


@pytest.mark.parametrize("name", SKELETONS)
def test_the_empirical_tangent_kernel_converges_as_the_root_of_the_width(name):
    X, widths, errors = rows(8, 6), [16, 256], []
    architecture = {"skeleton": SKELETONS[name], "bias_fraction": 0.2}
    model = SkeletonNetRegressor(**architecture, parametrization="tangent", learning_rate=1e-9)
    model.set_params(zero_prediction_layer=False, n_steps=1)
    for width in widths:
        fits = (model.set_params(width=width, random_state=s).fit(X, X[:, :2]) for s in range(40))
        grams = [fit.empirical_tangent_kernel(X, at="init") for fit in fits]
        errors.append(grams - NeuralTangentKernel(**architecture)(X))
    slope = np.polyfit(np.log(widths), np.log(np.square(errors).mean(axis=(1, 2, 3))) / 2, 1)[0]
    assert slope == pytest.approx(-0.5, abs=0.1)
    assert (np.abs(errors[-1].mean(axis=0)) < 4 * errors[-1].std(axis=0) / np.sqrt(40)).all()


@pytest.mark.parametrize("parametrization", ["paper", "tangent", "mean_field"])
@pytest.mark.parametrize("name", SKELETONS)
def test_a_small_step_moves_the_outputs_by_the_tangent_kernel(parametrization, name, form):
    X, new, y = form(rows(7, 6)), form(rows(5, 6, seed=1)), rows(7, 1, seed=2).ravel()
    model = SkeletonNetRegressor(activation="erf", skeleton=SKELETONS[name], width=5, n_steps=3)
    model.set_params(bias_fraction=0.1, normalize_y=False, parametrization=parametrization)
    model.set_params(learning_rate=0.1, random_state=0).fit(X, y)
    moved = copy.deepcopy(model).set_params(learning_rate=1e-7, n_steps=1, warm_start=True)
    change = (moved.fit(X, y).predict(new) - model.predict(new)) / 1e-7
    expected = model.empirical_tangent_kernel(new, X) @ (y - model.predict(X)) * 2 / 7
    assert_allclose(change, expected, rtol=1e-4, atol=1e-7)


def test_features_stop_moving_with_width_unless_under_mean_field():
    X, y = task(SkeletonNetRegressor())

    def drift(parametrization, width):
        model = SkeletonNetRegressor(width=width, learning_rate=0.1, n_steps=60, random_state=0)
        model.set_params(parametrization=parametrization).fit(X, y)
        return np.std(model.representation(X) - model.representation(X, at="init"))

    assert drift("paper", 512) < drift("paper", 32) / 8
    assert drift("mean_field", 512) == pytest.approx(drift("mean_field", 32), rel=0.3)
    assert drift("mean_field", 512) > 0.1


def test_only_mean_field_learns_a_sparse_parity():
    X = np.random.default_rng(0).choice([-1.0, 1.0], (3500, 40))
    y, model = X[:, :3].prod(axis=1), SkeletonNetClassifier(width=128, random_state=0)
    assert model.fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) < 0.6
    model.set_params(parametrization="mean_field")
    assert model.fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.98


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("n_features", "fixed", "expected"),
    [
        (769, {}, "mean_field"),
        (768, {}, "paper"),
        (769, {"width": 8}, "paper"),
        (769, {"n_steps": 2}, "paper"),
        (769, {"learning_rate": 1.0}, "paper"),
    ],
)
def test_auto_is_algorithm_1_whenever_anything_is_fixed(n_features, fixed, expected):
    model = SkeletonNetClassifier(max_iter=1, **fixed).fit(rows(4, n_features), [0, 1, 0, 1])
    assert model.parametrization_ == expected
