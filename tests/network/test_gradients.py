"""One step of Algorithm 1 against finite differences of the loss, through the public weights."""

import copy
import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ck import Activation, Skeleton, SkeletonNetClassifier, SkeletonNetRegressor
from sklearn_ck._base.inputs import dense

from ..helpers import SKIPS, outputs, rows
from ..oracles import central_differences, row_losses

RATE, WIDTH = 0.01, [3, 4, 2]


def flat(model):
    return np.concatenate([a.ravel() for a in model.coefs_[:] + model.intercepts_[:-1]])


def assert_step_descends(model, X, y, steps=None, width=WIDTH):
    """Check that a step over one batch moves every weight by −η′·steps times its gradient."""
    model.set_params(width=width, bias_fraction=0.2, learning_rate=RATE, n_steps=1, random_state=0)
    weights = np.arange(1.0, len(y) + 1)
    model.set_params(zero_prediction_layer=False, norm_penalty=0.3).fit(X, y, weights)
    probe, array_of_X = copy.deepcopy(model), dense(X)
    probe._fitted_network = functools.cache(probe._fitted_network)  # Its layout holds no weights.
    probe._checked = lambda X: X  # The fit has checked these rows.

    def objective(vector):
        for array in probe.coefs_ + probe.intercepts_[:-1]:
            array[...], vector = vector[: array.size].reshape(array.shape), vector[array.size :]
        mean = np.average(row_losses(model.loss, outputs(probe, array_of_X), y), weights=weights)
        mean += model.weight_decay / 2 * sum(np.square(a).sum() for a in probe.coefs_)
        return (
            mean
            + 0.3 * width[0 if model.skeleton is SKIPS else -1] * np.square(probe.coefs_[-1]).sum()
        )

    before, steps = flat(model), 1 / max(width) if steps is None else steps
    gradient = central_differences(objective, before)
    after = flat(model.set_params(warm_start=True).fit(X, y, weights))
    assert_allclose((before - after) / (RATE * steps), gradient, rtol=1e-6, atol=1e-7)
    assert np.count_nonzero(gradient) > len(gradient) / 2


@pytest.mark.parametrize("loss", ["log_loss", "hinge", "squared_error", "absolute_error"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_classification_loss_on_a_dag(loss, n_classes):
    model = SkeletonNetClassifier(skeleton=SKIPS, activation=["gelu", "relu", "relu"], loss=loss)
    assert_step_descends(model, rows(7, 6), np.arange(7) % n_classes)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_every_regression_loss_on_a_dag(loss, form):
    activation = Activation("tanh", gain=1.5)
    model = SkeletonNetRegressor(
        skeleton=SKIPS, activation=activation, loss=loss, normalize_y=False
    )
    assert_step_descends(model, form(rows(7, 6).clip(0)), rows(7, 2, seed=1))


@pytest.mark.parametrize("padding", ["valid", "same", "circular"])
@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("grid", [(7,), (4, 3)])
def test_convolutions(padding, shared, grid):
    skeleton = Skeleton.grid(*grid).conv(2, 1, padding, shared=shared)
    skeleton = skeleton.conv((3, 2)[: len(grid)], 2, padding, shared=shared).dense()
    model = SkeletonNetClassifier(skeleton=skeleton, activation="erf")
    assert_step_descends(model, rows(5, skeleton.n_inputs), np.arange(5) % 3)


@pytest.mark.parametrize("parametrization", ["tangent", "mean_field"])
@pytest.mark.parametrize("shared", [True, False])
def test_each_parametrization_takes_its_own_steps(parametrization, shared):
    skeleton = Skeleton.grid(3).conv(3, padding="same", shared=shared).dense().dense()
    model = SkeletonNetClassifier(skeleton=skeleton, activation="erf", weight_decay=0.2)
    # A window of 3 cells of 2 coordinates, of which 2 cells exist at the borders.
    first = np.full(18, 0.8 / 3) if shared else np.repeat(0.8 / np.array([2, 3, 2]), 18)
    hidden = np.r_[first, np.full(9 * 4, 0.8 / 9), np.full(4 * 2, 0.8 / 4)]
    biases, r = np.full((3 if shared else 9) + 4 + 2, 0.2), WIDTH[-1]
    factor = r if parametrization == "mean_field" else 1
    steps = np.r_[factor * hidden, np.full(r * 3, 1 / r), factor * biases]
    model.set_params(parametrization=parametrization)
    assert_step_descends(model, rows(5, 3), np.arange(5) % 3, steps)


def test_a_planted_wrong_derivative_is_caught():
    model = SkeletonNetClassifier(3, Activation.from_function(np.sin, lambda x: 1.01 * np.cos(x)))
    with pytest.raises(AssertionError, match="Not equal"):
        assert_step_descends(model, rows(7, 2), np.arange(7) % 2)


def grid():
    return Skeleton.grid(4, 3)


@pytest.mark.parametrize(
    "skeleton",
    [
        grid().conv(3, padding="zeros").conv(2, 2, "zeros", shared=False).conv(1).global_pool(),
        grid().conv(2, shared=False).pool(2, 1, "same").conv(1).pool(2, 1, "zeros").dense(),
        grid().pool(2, 1, "circular").normalize().conv(2).normalize().conv(2).flatten().dense(),
        grid().conv(2).conv(1).conv(1).pool((2, 1), 1).normalize().flatten(),
        grid().flatten().dense().dense().normalize().dense().normalize(),
    ],
    ids=repr,
)
def test_operations(skeleton):
    model = SkeletonNetClassifier(skeleton=skeleton, activation=Activation("erf", gain=0.8))
    assert_step_descends(model.set_params(embedding="raw"), rows(5, 24), np.arange(5) % 3)


@pytest.mark.parametrize("shared", [True, False])
def test_skips(shared):
    skeleton = grid().conv(2, shared=shared).conv(3, padding="zeros", skip=1, skip_fraction=0.3)
    skeleton = skeleton.conv(1, skip=2, shared=shared).global_pool()
    model = SkeletonNetClassifier(skeleton=skeleton, activation=Activation("tanh", gain=1.2))
    assert_step_descends(model, rows(5, 12), np.arange(5) % 3, width=[4, 4, 4])
