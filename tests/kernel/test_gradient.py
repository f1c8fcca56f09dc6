"""Hyperparameters and their gradients, against finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

from sklearn_ck import Activation, ConjugateKernel, Skeleton

from ..helpers import KERNELS, SKIPS, peak_bytes, rows
from ..oracles import central_differences

ARCHITECTURES = {
    "chain": ({"depth": 3}, 4),
    "smooth": ({"depth": 3, "activation": ["tanh", "gelu", Activation("erf", gain=3)]}, 4),
    "graph": ({"skeleton": SKIPS}, 6),
    "same": ({"skeleton": Skeleton.grid(4, 3).conv(2, 1, "same").conv(2, 2, "same").dense()}, 12),
    "circular": ({"skeleton": Skeleton.grid(5).conv(3, 2, "circular").dense().dense()}, 10),
}


def assert_gradient(kernel, X):
    K, gradient = kernel(X, eval_gradient=True)
    expected = central_differences(lambda theta: kernel.clone_with_theta(theta)(X), kernel.theta)
    assert_allclose(K, kernel(X), rtol=0, atol=1e-12)
    assert_allclose(gradient, expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("kind", KERNELS)
@pytest.mark.parametrize("name", ARCHITECTURES)
@pytest.mark.parametrize("embedding", ["lift", "stereographic", "normalize"])
@pytest.mark.parametrize("several", [False, True])
def test_gradient_with_equal_opposite_and_zero_rows(kind, name, embedding, several):
    arguments, d = ARCHITECTURES[name]
    X = rows(7, d)
    X[1], X[2], X[3] = X[0], -X[0], 0
    bias, scale = ([0.0, 0.3, 0.1], np.linspace(0.5, 2, d)) if several else (0.2, 1.3)
    kernel = kind(**arguments, embedding=embedding, bias_fraction=bias, length_scale=scale)
    assert kernel.theta.size == (2 + d if several else 2)
    assert_gradient(kernel, X)


def test_gradient_over_several_tiles_and_on_sparse_rows():
    kernel, X = ConjugateKernel(bias_fraction=0.1, length_scale=[1, 2, 3]), rows(300, 3).clip(0)
    assert_gradient(kernel, X)
    assert_allclose(
        kernel(sparse.csr_array(X), None, True)[1], kernel(X, None, True)[1], atol=1e-13
    )


@pytest.mark.parametrize("kind", KERNELS)
def test_gradient_in_sums_and_products(kind):
    first, fixed = kind(length_scale=[1, 2], bias_fraction=0.1), kind(length_scale_bounds="fixed")
    kernel = 2.0 * first * RBF() + fixed + kind(3, "erf") ** 2 + WhiteKernel()
    assert kernel.bounds.shape == (7, 2)
    assert_gradient(kernel, rows(6, 2))


@pytest.mark.parametrize(
    "arguments",
    [
        {"activation": "step", "bias_fraction": 0.1},
        {"embedding": "none"},
        {"bias_fraction": 0.1, "bias_fraction_bounds": "fixed", "length_scale_bounds": "fixed"},
    ],
)
def test_what_has_no_gradient_is_fixed(arguments):
    kernel = ConjugateKernel(**arguments)
    assert all(each.fixed for each in (kernel + kernel).hyperparameters)
    assert kernel(np.eye(3), eval_gradient=True)[1].shape == (3, 3, 0)


def test_memory_is_the_gradient_plus_tiles():
    kernel, X = ConjugateKernel(length_scale=np.ones(12)), rows(900, 12)
    assert peak_bytes(lambda: kernel(X, eval_gradient=True)) < 1.5 * 8 * 900**2 * 13


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", KERNELS)
def test_gaussian_processes_find_the_relevant_feature(kind):
    X = rows(70, 3)
    y = np.sin(2 * X[:, 1]) + 0.05 * rows(70, 1, seed=1)[:, 0]
    kernel = 1.0 * kind(length_scale=np.ones(3))
    regressor = GaussianProcessRegressor(kernel + WhiteKernel(0.1)).fit(X, y)
    classifier = GaussianProcessClassifier(kernel).fit(X, y > 0)
    for learned in (regressor.kernel_.k1.k2, classifier.kernel_.k2):
        assert 5 * learned.length_scale[1] < learned.length_scale[[0, 2]].min()


@pytest.mark.parametrize("kind", KERNELS)
@pytest.mark.parametrize("depth", [2, 40])
@pytest.mark.parametrize("embedding", ["lift", "normalize"])
def test_a_tabulated_gradient_equals_the_direct_one(kind, depth, embedding):
    X = rows(330, 3)
    X[1], X[2], X[3] = X[0], -X[0], X[0] + 1e-6
    kernel = kind(depth, bias_fraction=0.1, length_scale=[1, 2, 3], embedding=embedding)
    for large, small in zip(
        kernel(X, eval_gradient=True), kernel(X[:9], eval_gradient=True), strict=True
    ):
        assert_allclose(large[:9, :9], small, rtol=1e-9, atol=1e-11)
