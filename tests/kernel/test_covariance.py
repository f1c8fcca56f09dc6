"""Pools, skips, padding with zeros and raw rows, against reference values and a plain recursion."""

import json
import math
import pickle
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sklearn_ck import Activation, ConjugateKernel, NeuralTangentKernel, Skeleton
from sklearn_ck.kernel.covariance import recursion

from ..helpers import KERNELS, SKIPS, peak_bytes, rows
from ..oracles import central_differences
from .covariance_oracle import build, by_quadrature, kernels, random_layers, relu_moments

pytestmark = pytest.mark.usefixtures("either_loops")

CASES = json.loads((Path(__file__).parents[1] / "data" / "covariance_values.json").read_text())
TOLERANCES = {ConjugateKernel: 1e-10, NeuralTangentKernel: 1e-7}
POOLED = Skeleton.grid(6, 6).conv(3, padding="zeros").pool(2).conv(2).global_pool()


def assert_close(got, expected, kind):
    assert_allclose(got, expected, rtol=0, atol=TOLERANCES[kind] * np.abs(expected).max())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
@pytest.mark.parametrize("copies", [1, 40])
def test_reference_values(case, copies):
    arguments = {"skeleton": build(case["grid"], case["layers"]), **case["params"]}
    X, Y = np.tile(case["X"], (copies, 1)), np.tile(case["Y"], (min(copies, 3), 1))
    for kind, name in zip(KERNELS, ["conjugate", "tangent"], strict=True):
        assert_close(kind(**arguments)(X, Y), np.tile(case[name], (copies, min(copies, 3))), kind)
    diagonal = ConjugateKernel(**arguments).diag(X)
    assert_close(diagonal, np.tile(case["diagonal"], copies), ConjugateKernel)


@pytest.fixture(scope="module", params=range(24))
def random_case(request):
    rng = np.random.default_rng(request.param)
    grid, layers = random_layers(rng)
    X, beta = rows(7, 2 * math.prod(grid), request.param), rng.choice([0, 0.2])
    X[0], X[1, : X.shape[1] * 2 // 3], X[2] = 0, 0, X[3]  # Black, mostly black, and a copy.
    return grid, layers, X, beta, kernels(grid, layers, X, beta)


def test_random_skeletons(random_case):
    grid, layers, X, beta, grams = random_case
    skeleton = pickle.loads(pickle.dumps(build(grid, layers)))
    assert eval(repr(skeleton)) == skeleton == build(grid, layers)
    for kind, expected in zip(KERNELS, grams, strict=True):
        kernel = kind(skeleton=skeleton, embedding="raw", bias_fraction=beta)
        gram = kernel(X)
        assert_close(gram, expected, kind)
        assert (gram == gram.T).all() and np.linalg.eigvalsh(gram)[0] > -1e-12 * gram.max()
        assert_allclose(kernel.diag(X), gram.diagonal(), rtol=1e-12)
        assert_allclose(kernel(X[3:4], sparse.csr_array(X[::-1]))[0], gram[3, ::-1], rtol=1e-11)


@pytest.fixture(
    scope="module", params=["gelu", "erf", "tanh", "logistic", "softplus", "sin", "cos", "exp"]
)
def smooth_case(request):
    activation = Activation(request.param, gain=0.4 if request.param == "exp" else 1.3)
    layers = [("conv", {"size": 1}), ("global_pool", {}), ("dense", {})]
    X = np.array([[0, 0], [1e-3, 0], [0.7, -1.5], [1.1, 0.3]])
    return activation, layers, X, kernels((2,), layers, X, moments=by_quadrature(activation))


def test_smooth_activations_at_any_variance(smooth_case):
    activation, layers, X, expected = smooth_case
    for kind, gram in zip(KERNELS, expected, strict=True):
        kernel = kind(None, activation, skeleton=build((2,), layers), embedding="raw")
        assert_close(kernel(X), gram, ConjugateKernel)


def test_faint_rows_keep_their_relative_precision_under_a_series():
    kernel = ConjugateKernel(None, "tanh", skeleton=Skeleton.grid(1).dense().normalize())
    gram = kernel.set_params(embedding="raw")([[0, 0], [3e-9, 4e-9], [1e-9, 0], [3, 1]])
    assert not gram[0].any() and gram[1, 2] == pytest.approx(0.6, abs=1e-10)


def test_the_step_ignores_the_norm_of_raw_rows():
    X = np.r_[rows(5, 3), np.zeros((1, 3))]
    expected = np.pad(ConjugateKernel(2, "step", embedding="normalize")(X[:5]), (0, 1))
    assert_allclose(ConjugateKernel(2, "step", embedding="raw")(X), expected, atol=1e-12)


@pytest.mark.parametrize("kind", KERNELS)
def test_any_graph_and_activation_on_spheres_agrees_with_the_papers_path(kind):
    clipped, X = Activation.from_function(lambda x: np.clip(x, -1, 1), kinks=[-1, 1]), rows(6, 6)
    kernel = kind(None, [clipped, "tanh", "relu"], skeleton=SKIPS, bias_fraction=0.1)
    expected = kernel(X)
    assert_close(kernel.set_params(skeleton=SKIPS.flatten())(sparse.csr_array(X)), expected, kind)
    with pytest.raises(ValueError, match="has kinks"):
        kernel.set_params(activation=clipped, embedding="raw")(X)


@pytest.mark.parametrize("kind", KERNELS)
def test_shifts_vanish_under_circular_padding_and_a_global_pool(kind):
    skeleton = Skeleton.grid(9, 40).conv(3, padding="circular").conv(2, padding="circular", skip=1)
    kernel, images = kind(skeleton=skeleton.global_pool()), rows(2, 720).reshape(2, 9, 40, 2)
    shifted = np.roll(images, (4, 17), axis=(1, 2)).reshape(2, -1)
    assert_allclose(kernel(shifted, images.reshape(2, -1)), kernel(shifted), rtol=1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_from_variances_is_the_network_with_those_variances(seed):
    grid, layers = random_layers(np.random.default_rng(seed))
    layers += [("dense", {}), ("dense", {"skip": 1, "skip_fraction": 0.3})]
    X = 2 * rows(4, math.prod(grid))

    def unscaled(*arguments):
        return np.divide(relu_moments(*arguments), 2)

    expected = kernels(grid, layers, X, 0.4, unscaled, weight_var=1.3)
    for kind, gram in zip(KERNELS, expected, strict=True):
        skeleton = build(grid, layers)
        kernel = kind.from_variances(None, "relu", 1.3, 0.4, skeleton=skeleton, embedding="raw")
        assert_close(kernel(X) * kernel.activation[-1].gain ** 2 / 2, gram, kind)


@pytest.mark.parametrize("kind", KERNELS)
@pytest.mark.parametrize("scale", [1.5, [1.0, 2.0, 0.5]])
def test_gradients_without_pools_and_fixed_hyperparameters_with(kind, scale):
    skeleton, X = Skeleton.grid(3).conv(2, padding="zeros").dense().dense(skip=1), rows(5, 3)
    arguments = {"bias_fraction": [0.1, 0, 0.3], "length_scale": scale, "embedding": "raw"}
    kernel = kind(None, "erf", skeleton=skeleton, **arguments)
    gradient, weights = kernel(X, eval_gradient=True)[1], rows(5, 5)
    expected = central_differences(
        lambda theta: np.vdot(weights, kernel.clone_with_theta(theta)(X)), kernel.theta
    )
    assert_allclose(np.tensordot(weights, gradient), expected, rtol=1e-6)
    pooled = kind(skeleton=POOLED, bias_fraction=0.1)
    assert pooled.theta.size == 0 and pooled(rows(2, 36), eval_gradient=True)[1].shape == (2, 2, 0)


@pytest.mark.parametrize(
    ("activation", "scale", "message"),
    [("relu", 1e200, "overflows"), ("exp", 1e3, "overflows"), ("tanh", 255, "raise length_scale")],
)
def test_rows_too_large_are_refused(activation, scale, message):
    kernel = ConjugateKernel(None, activation, skeleton=POOLED, embedding="raw")
    for call in (kernel, kernel.diag):
        with pytest.raises(ValueError, match=message):
            call(scale * rows(2, 36))


def test_no_array_of_all_pairs_of_positions_is_held():
    kernel = ConjugateKernel(skeleton=Skeleton.grid(32, 32).conv(3).global_pool())
    X = rows(2, 1024)
    kernel(X[:1])
    assert peak_bytes(lambda: kernel(X)) < 8 * 900**2


@pytest.mark.usefixtures("interruptible", "two_threads")
def test_ctrl_c_ends_every_thread_within_its_tile(monkeypatch):
    steps, checkpoint, sent = [], recursion.checkpoint, threading.Lock()

    def interrupting():
        steps.append(None)
        if len(steps) >= 50 and sent.acquire(blocking=False):
            signal.raise_signal(signal.SIGINT)
        checkpoint()

    monkeypatch.setattr(recursion, "checkpoint", interrupting)
    with pytest.raises(KeyboardInterrupt):
        ConjugateKernel(skeleton=Skeleton.grid(48, 48).conv(3).global_pool())(rows(20, 48 * 48))
    assert len(steps) < 46**2 / 2  # Half a tile.
