"""Momentum, Adam and weight decay against a plain loop, and what they carry between calls."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ck import SkeletonNetClassifier, SkeletonNetRegressor

from ..helpers import rows, task

SOLVERS = [{"momentum": 0.8, "learning_rate": 0.1}, {"solver": "adam", "learning_rate": 0.01}]
X, Y = task(SkeletonNetRegressor(), n=24)


def regressor(**arguments):
    fixed = {"batch_size": 8, "sampling": "sequential", "normalize_y": False, "random_state": 0}
    return SkeletonNetRegressor(width=[6], zero_prediction_layer=False, **fixed, **arguments)


def plain_loop(X, n_steps, learning_rate, solver="sgd", momentum=0, weight_decay=0):
    """Train one hidden layer of ReLUs as a textbook would."""
    start = regressor(learning_rate=1e-300, n_steps=1).fit(X, Y)
    weights, lifted = start.coefs_, np.c_[X, np.ones(len(X))]
    lifted /= np.linalg.norm(lifted, axis=1, keepdims=True)
    first, second = [0, 0], [0, 0]
    for t in range(1, n_steps + 1):
        batch = slice((t - 1) % 3 * 8, (t - 1) % 3 * 8 + 8)
        hidden = np.sqrt(2) * np.maximum(lifted[batch] @ weights[0], 0)
        by_output = 2 * (hidden @ weights[1] - Y[batch, None]) / 8
        by_sum = by_output @ weights[1].T * np.sqrt(2) * (hidden > 0)
        for i, g in enumerate([lifted[batch].T @ by_sum, hidden.T @ by_output]):
            g = g + weight_decay * weights[i]
            if solver == "adam":
                first[i], second[i] = 0.9 * first[i] + 0.1 * g, 0.999 * second[i] + 0.001 * g * g
                step = first[i] / (1 - 0.9**t) / (np.sqrt(second[i] / (1 - 0.999**t)) + 1e-8)
            else:
                first[i] = momentum * first[i] + g
                step = first[i] / 6
            weights[i] = weights[i] - learning_rate * step
    return weights


@pytest.mark.parametrize("arguments", [*SOLVERS, {"learning_rate": 0.1}])
@pytest.mark.parametrize("weight_decay", [0, 0.05])
def test_updates_equal_a_plain_loop(arguments, weight_decay, form):
    data = X.clip(0)
    model = regressor(n_steps=20, weight_decay=weight_decay, **arguments).fit(form(data), Y)
    expected = plain_loop(data, 20, weight_decay=weight_decay, **arguments)
    for got, wanted in zip(model.coefs_, expected, strict=True):
        assert_allclose(got, wanted, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("arguments", SOLVERS)
def test_a_stream_keeps_its_moments_through_a_pickle_and_a_failed_call(arguments):
    model = regressor(**arguments)
    for _ in range(3):
        model = pickle.loads(pickle.dumps(model.partial_fit(X, Y)))
        with pytest.raises(ValueError, match="diverged"):
            model.set_params(learning_rate=1e9).partial_fit(X, Y)
        model.set_params(**arguments)
    assert_allclose(model.coefs_[0], plain_loop(X, 9, **arguments)[0], rtol=1e-9)


@pytest.mark.parametrize("arguments", [{"momentum": 0.9}, {"solver": "adam"}])
def test_a_rate_far_too_high_is_rolled_back_and_a_warm_start_goes_on(arguments):
    model = SkeletonNetRegressor(width=32, schedule="adaptive", random_state=0, **arguments)
    X, y = task(model, n=200)
    assert model.set_params(learning_rate=300.0).fit(X, y).learning_rate_ < 1
    model.set_params(learning_rate="auto", tol=1e-6).fit(X, y)
    before = model.loss_
    assert model.score(X, y) > 0.9
    assert model.set_params(warm_start=True).fit(X, y).loss_ < 2 * before


def test_switching_the_solver_mid_stream_finds_a_new_rate():
    model = SkeletonNetClassifier(width=32, random_state=0)
    X, y = task(model)
    model.partial_fit(X, y, classes=[0, 1, 2]).set_params(solver="adam").partial_fit(X, y)
    fresh = SkeletonNetClassifier(width=32, solver="adam").partial_fit(X, y, classes=[0, 1, 2])
    assert model.learning_rate_ == fresh.learning_rate_


def test_float32_stays_float32():
    model = regressor(solver="adam", n_steps=5).fit(rows(24, 4).astype(np.float32), Y)
    assert_array_equal([a.dtype for a in model.coefs_], np.float32)
