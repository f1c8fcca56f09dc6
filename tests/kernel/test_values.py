"""Both kernels against stored reference values, and against the recursion in 400 digits."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ck import ConjugateKernel, NeuralTangentKernel, Skeleton
from sklearn_ck._base.threads import one_blas_thread
from sklearn_ck.kernel.spheres import plan

from ..helpers import KERNELS, rows
from ..oracles import chain, gaussian_mean, kernel_entries, random_graph, unrolled

pytestmark = pytest.mark.usefixtures("two_threads")


CASES = json.loads((Path(__file__).parents[1] / "data" / "kernel_values.json").read_text())


def skeleton_of(case):
    if "graph" in case:
        return Skeleton.from_graph(case["graph"], columns=case["columns"])
    skeleton = Skeleton.grid(*case["grid"]) if "grid" in case else None
    for name, arguments in case.get("layers", ()):
        skeleton = getattr(skeleton, name)(**arguments)
    return skeleton


def among_many(kernel, X, Y):
    """Return kernel(X, Y), computed within a call that is large enough for tables and threads."""
    left, right = (np.vstack([rows(n, len(X[0]), n), Z]) for n, Z in ((2000, X), (70, Y)))
    return kernel(left, right)[2000:, 70:]


def assert_matches(kernel, X, Y, expected):
    tolerance = 1e-11 if isinstance(kernel, NeuralTangentKernel) else 1e-12
    assert_allclose(kernel(X, Y), expected, rtol=0, atol=tolerance)
    assert_allclose(among_many(kernel, X, Y), expected, rtol=0, atol=tolerance)


ORACLES = {}


def oracle(kind, graph, columns, X, Y, **arguments):
    """One slow recursion serves both kernels and both kinds of loops."""
    if (key := pickle.dumps([repr(graph), columns, X, Y, arguments])) not in ORACLES:
        ORACLES[key] = [[kernel_entries(graph, columns, x, y, **arguments) for y in Y] for x in X]
    return np.array(ORACLES[key])[:, :, int(kind is NeuralTangentKernel)]


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
@pytest.mark.usefixtures("either_loops")
def test_reference_values(case):
    for kind, name in zip(KERNELS, ("conjugate", "tangent"), strict=True):
        if case.get(name) is not None:
            kernel = kind(skeleton=skeleton_of(case), **case["params"])
            assert_matches(kernel, case["X"], case["Y"], case[name])


@pytest.mark.parametrize("kind", KERNELS)
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.usefixtures("either_loops")
def test_random_graphs(kind, seed):
    rng = np.random.default_rng(seed)
    graph, columns = random_graph(rng)
    beta, embedding = 0.2 * (seed % 2), ["lift", "stereographic", "normalize"][seed % 3]
    skeleton = Skeleton.from_graph(graph, columns)
    kernel = kind(skeleton=skeleton, bias_fraction=beta, embedding=embedding)
    X = rng.normal(size=(400, sum(map(len, columns))))
    X[1], X[2], X[3] = X[0], -X[0], 0
    expected = oracle(kind, graph, columns, X[:2], X[:6], beta=beta, embedding=embedding)
    assert_matches(kernel, X[:2], X[:6], expected)

    K = kernel(X)
    assert_array_equal(K, K.T)
    assert_array_equal(K.diagonal(), kernel.diag(X))
    assert kind is NeuralTangentKernel or (K.diagonal() == 1).all()
    with one_blas_thread():  # LAPACK's threads stall on a busy machine.
        assert np.linalg.eigvalsh(K)[0] > -1e-10
    i, j = rng.choice(400, 7), rng.choice(400, 9)
    assert_allclose(kernel(X[i], X[j]), K[np.ix_(i, j)], rtol=0, atol=1e-12)


@pytest.mark.parametrize("kind", KERNELS)
@pytest.mark.parametrize("padding", ["valid", "same", "circular"])
@pytest.mark.parametrize(("grid", "channels"), [((11,), 5), ((5, 6), 1)])
@pytest.mark.usefixtures("either_loops")
def test_convolutions_equal_their_graph(kind, padding, grid, channels):
    skeleton, graph = unrolled(grid, [(2, 1, padding), (3, 2, padding)])
    X = rows(3, skeleton.n_inputs * channels)
    X[1, :-channels] = X[0, :-channels]  # Most windows are equal, as in images.
    columns = np.arange(X.shape[1]).reshape(-1, channels)
    assert_matches(kind(skeleton=skeleton), X[:1], X, oracle(kind, graph, columns, X[:1], X))


@pytest.mark.parametrize(
    ("kind", "depth", "activation"),
    [
        (ConjugateKernel, 3, "step"),
        (ConjugateKernel, 60, "erf"),
        (NeuralTangentKernel, 1, "relu"),
        (NeuralTangentKernel, 6, "relu"),
    ],
)
@pytest.mark.usefixtures("either_loops")
def test_nearly_equal_and_opposite_rows(kind, depth, activation):
    X = np.array([[1.0, 0.0], [-1.0, 0.0]])
    Y = np.array([[1.0, angle] for angle in (0, 1e-12, 1e-8, 1e-5, 1e-3, 0.05)])
    expected = oracle(kind, chain(depth, activation), [[0, 1]], X, Y, embedding="normalize")
    assert_matches(kind(depth, activation, embedding="normalize"), X, Y, expected)


@pytest.mark.parametrize("embedding", ["lift", "stereographic", "normalize"])
@pytest.mark.parametrize("scale", [1e-150, 1e-200, 1e200])
@pytest.mark.usefixtures("either_loops")
def test_rows_of_extreme_size(embedding, scale):
    X = scale * rows(4, 3)
    expected = oracle(ConjugateKernel, chain(2, "relu"), [range(3)], X, X, embedding=embedding)
    assert_allclose(ConjugateKernel(embedding=embedding)(X), expected, rtol=0, atol=1e-12)


@pytest.mark.usefixtures("either_loops")
def test_no_embedding_divides_a_small_error_out():
    X = rows(5, 3)
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    kernel = ConjugateKernel(embedding="none", length_scale=[1, 2, 3])
    assert_allclose(kernel(unit * (1 + 9e-6)), ConjugateKernel(embedding="normalize")(X))


@pytest.mark.usefixtures("either_loops")
def test_from_variances_follows_the_unscaled_recursion():
    X, weight_var, bias_var = rows(5, 8), 1.7, 0.3
    X /= np.sqrt(np.mean(X**2, axis=1, keepdims=True))
    hidden = X @ X.T / 8
    for _ in range(4):  # Williams 1997: E erf(u)·erf(v), for the covariance K.
        K = weight_var * hidden + bias_var
        hidden = 2 / np.pi * np.arcsin(2 * K / (1 + 2 * K[0, 0]))
    kernel = ConjugateKernel.from_variances(4, "erf", weight_var, bias_var)
    assert_allclose(kernel(X), hidden / hidden[0, 0], rtol=0, atol=1e-12)
    assert kernel.theta.size == 0


@pytest.mark.usefixtures("either_loops")
def test_from_variances_scales_a_function_without_a_closed_form():
    q = 1.96 * gaussian_mean(lambda z: np.tanh(np.sqrt(2.58) * z) ** 2) + 0.62
    kernel = ConjugateKernel.from_variances(2, "tanh", 1.96, 0.62)
    assert_allclose(kernel.bias_fraction, [0.62 / 2.58, 0.62 / q])
    assert kernel.activation[1].gain == pytest.approx(np.sqrt(q))


@pytest.mark.parametrize("kind", KERNELS)
@pytest.mark.parametrize(("activation", "beta"), [("relu", 0), ("erf", 0), ("sin", 0.3)])
def test_a_long_chain_is_evaluated_at_few_points(kind, activation, beta, monkeypatch):
    plan._table.cache_clear()
    X = np.array([[1.0, 0.0], [-1.0, 0.0]])
    Y = np.array([[1.0, angle] for angle in (0, 1e-12, 1e-8, 1e-5, 1e-3, 0.05, 1, 30)])
    expected = oracle(kind, chain(100, activation), [[0, 1]], X, Y, beta=beta)
    sizes, terms = [], plan._terms
    monkeypatch.setattr(plan, "_terms", lambda *a: sizes.append(a[-1].size) or terms(*a))
    got = among_many(kind(100, activation, bias_fraction=beta), X, Y)
    assert_allclose(got, expected, rtol=1e-11, atol=1e-12)
    assert 0 < sum(sizes) < 5000


@pytest.mark.usefixtures("either_loops")
def test_a_steep_kernel_resolves_nearly_equal_rows_across_stages():
    graph = {"a": ("erf", [0]), "b": ("step", ["a", 0]), "c": ("step", ["b"]), "d": ("step", ["c"])}
    X, Y = np.array([[1.0, 0.0]]), np.array([[1.0, angle] for angle in np.logspace(-9, -1, 9)])
    kernel = ConjugateKernel(skeleton=Skeleton.from_graph(graph), embedding="normalize")
    expected = oracle(ConjugateKernel, graph, [[0, 1]], X, Y, embedding="normalize")
    assert_matches(kernel, X, Y, expected)


@pytest.mark.usefixtures("either_loops")
def test_equal_rows_get_exactly_one_from_the_tables_too():
    X = rows(300, 7)
    assert (ConjugateKernel()(X, X.copy()).diagonal() == 1).all()


def test_gains_that_grow_with_depth():
    X, weight_var, bias_var = np.array([[1.0, 1.0], [1.4, 0.2]]), 3, 0.1
    hidden = X @ X.T / 2
    for _ in range(20):  # Tsuchida et al. 2021: E gelu(u)·gelu(v), for the covariance K.
        K = weight_var * hidden + bias_var
        q, det = K[0, 0], (1 + K[0, 0]) ** 2 - K**2
        hidden = K / 4 + K * np.arctan(K / np.sqrt(det)) / (2 * np.pi)
        hidden += (K**2 + q**2 * det) / ((1 + q) ** 2 * np.sqrt(det)) / (2 * np.pi)
    kernel = ConjugateKernel.from_variances(20, "gelu", weight_var, bias_var)
    assert_allclose(kernel(X), hidden / hidden[0, 0], rtol=0, atol=1e-12)
    with pytest.raises(ValueError, match=r"quadrature.*smaller depth"):
        ConjugateKernel.from_variances(200, "gelu", weight_var, bias_var)(X)
