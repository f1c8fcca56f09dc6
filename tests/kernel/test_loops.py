"""The compiled loops agree with NumPy's."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ck import Activation, ConjugateKernel, NeuralTangentKernel, Skeleton
from sklearn_ck.kernel import loops
from sklearn_ck.kernel.operator import operator_of

from ..helpers import KERNELS, SKIPS, peak_bytes, rows
from .covariance_oracle import build, random_layers

pytest.importorskip("numba")
pytestmark = pytest.mark.usefixtures("two_threads")


def random_case(seed):
    rng = np.random.default_rng(seed)
    activation = rng.choice(["relu", "abs", Activation("leaky_relu", slope=0.3), "erf"])
    arguments = {"activation": activation, "bias_fraction": rng.choice([0, 0.1])}
    if seed % 4 == 0:
        return arguments | {"depth": int(rng.integers(1, 9)), "embedding": "normalize"}, 300, 2
    if seed % 4 == 1:
        padding, grid = str(rng.choice(["valid", "same", "circular"])), (5, 4)[: rng.integers(1, 3)]
        skeleton = Skeleton.grid(*grid).conv(3, int(rng.integers(1, 3)), padding).conv(1).dense()
        return arguments | {"skeleton": skeleton}, 200, math.prod(grid) * int(rng.integers(1, 6))
    if seed % 8 == 2:
        return arguments | {"skeleton": SKIPS}, 300, 6
    grid, layers = random_layers(rng)
    return arguments | {"skeleton": build(grid, layers), "embedding": "raw"}, 9, 3 * math.prod(grid)


@pytest.mark.parametrize("seed", range(24))
def test_the_two_kinds_of_loops_agree(seed, monkeypatch):
    arguments, n, d = random_case(seed)
    X, V = rows(n, d, seed), rows(n, 2)
    X[0], X[1], X[2], X[3] = 0, X[4], -X[4], X[4] * (1 + 1e-7)
    X.flags.writeable = False
    monkeypatch.setattr(loops, "LEAST_COMPILED", 0)
    for kind, tolerance in ((ConjugateKernel, 1e-12), (NeuralTangentKernel, 1e-7)):
        monkeypatch.setenv("SKLEARN_CK_COMPILED", "0")
        kernel = kind(**arguments)
        expected = kernel(X, X[::-1])
        close = {"rtol": 0, "atol": tolerance * expected.max()}
        monkeypatch.setenv("SKLEARN_CK_COMPILED", "1")
        assert_allclose(kernel(X, X[::-1]), expected, **close)
        there, back = operator_of(kernel).exchange(X, X[::-1], V / n, V[:, :1] / n)
        assert_allclose(np.c_[there, back], np.c_[expected @ V, expected.T @ V[:, :1]] / n, **close)


@pytest.mark.usefixtures("either_loops")
@pytest.mark.parametrize("kind", KERNELS)
@pytest.mark.parametrize("shape", [(1, 300_000), (2500, 2600)])
def test_a_product_holds_no_block_of_the_gram_matrix(kind, shape):
    X, Y, operator = rows(shape[0], 2), rows(shape[1], 2, seed=1), operator_of(kind())
    assert_allclose(operator.matmul(X, Y, Y)[-9:], kind()(X[-9:], Y) @ Y, atol=1e-8)
    assert peak_bytes(lambda: operator.matmul(X, Y, Y)) < 8 * 2500 * 2600 / 2
