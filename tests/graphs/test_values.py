"""The graph kernels against a plain recursion, and the features against the kernel."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sklearn_ck import Activation, ConjugateKernel, GraphFeatures, GraphKernel, NeuralTangentKernel
from sklearn_ck.graphs import finite, gram

from ..helpers import KERNELS, peak_bytes, rows
from ..kernel.covariance_oracle import by_quadrature
from . import oracle
from .oracle import random_graphs

AGGREGATIONS = ["sum", "mean", "symmetric"]


@pytest.fixture
def small_tiles(monkeypatch):
    for module, many in ((gram, "_TILES"), (finite, "_PIECES")):
        monkeypatch.setattr(module, "_NODES", 9)
        monkeypatch.setattr(module, many, 2)


@pytest.mark.parametrize("readout", ["sum", "mean"])
@pytest.mark.parametrize("aggregation", AGGREGATIONS)
@pytest.mark.parametrize("kind", KERNELS)
def test_equals_the_plain_recursion(kind, aggregation, readout, either_loops):
    rng = np.random.default_rng([len(aggregation), len(readout)])
    for nodes, weighted in [("features", True), ("labels", True), ("labels", False), (None, False)]:
        graphs, depth = random_graphs(rng, 6, nodes, weighted), rng.integers(1, 5)
        biases = rng.choice([0, 0.1, 0.4], depth)
        embedding = str(rng.choice(["lift", "normalize", "raw"]))
        options = {"aggregation": aggregation, "readout": readout, "normalize": nodes is None}
        model = GraphKernel(kind(depth, bias_fraction=biases, embedding=embedding), **options)
        tangent = kind is NeuralTangentKernel
        expected = oracle.gram(graphs, biases, tangent, embedding=embedding, **options)
        assert_allclose(model.fit_transform(graphs), expected, rtol=1e-9)
        assert_allclose(model.transform(graphs[::-2]), expected[::-2], rtol=1e-9)


@pytest.mark.parametrize("aggregation", AGGREGATIONS)
def test_equal_nodes_with_many_neighbours(aggregation, either_loops):
    """Their ρ is 1, where the tangent kernel is infinitely steep, so rounding must not show."""
    rng = np.random.default_rng(0)
    graphs = [(rng.random((n, n)), None) for n in (50, 70)]
    model = GraphKernel(NeuralTangentKernel(3), aggregation=aggregation, normalize=False)
    expected = oracle.gram(graphs, [0] * 3, True, aggregation, normalize=False)
    assert_allclose(model.fit_transform(graphs), expected, rtol=1e-9)


@pytest.mark.parametrize("name", ["erf", "tanh", "leaky_relu"])
def test_other_activations(name):
    def leaky(Z, s, t):  # Its function is relu(x) − relu(−x)/100.
        (same, slope), (other, opposite) = (oracle.relu_moments(z, s, t) for z in (Z, -Z))
        return same - other * 0.02 / 1.0001, slope + opposite * 0.02 / 1.0001

    def smooth(*arguments):
        return by_quadrature(Activation(name))(*(a.astype(float) for a in arguments))

    graphs = random_graphs(np.random.default_rng(1), 2, largest=3)
    moments = leaky if name == "leaky_relu" else smooth
    expected = oracle.gram(graphs, [0.2] * 2, True, "symmetric", moments=moments)
    model = GraphKernel(NeuralTangentKernel(2, name, bias_fraction=0.2), aggregation="symmetric")
    assert_allclose(model.fit_transform(graphs), expected, rtol=1e-9)


def test_tiles_blocks_and_threads_change_nothing(small_tiles, two_threads):
    graphs = random_graphs(np.random.default_rng(2), 14, "labels", weighted=False)
    model = GraphKernel(NeuralTangentKernel(), normalize=True)
    expected = oracle.gram(graphs, tangent=True, normalize=True)
    found = model.fit_transform(graphs)
    assert_allclose(found, expected, rtol=1e-9)
    assert_array_equal(found, found.T)
    assert_array_equal(found.diagonal(), 1)
    assert_allclose(model.fit(graphs[5:]).transform(graphs), expected[:, 5:], rtol=1e-9)
    features = GraphFeatures(width=8, random_state=0).fit(graphs)
    assert_allclose(features.transform(graphs), [features.transform([g])[0] for g in graphs])


@pytest.mark.parametrize("seed", range(6))
def test_the_order_of_nodes_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    graphs = random_graphs(rng, nodes=["features", "labels"][seed % 2])
    orders = [rng.permutation(len(A)) for A, _ in graphs]
    shuffled = [(A[p][:, p], nodes[p]) for (A, nodes), p in zip(graphs, orders, strict=True)]
    options = {"aggregation": AGGREGATIONS[seed % 3]}
    kernel = GraphKernel(NeuralTangentKernel(3), **options)
    for model in (kernel, GraphFeatures(width=16, random_state=0, **options)):
        assert_allclose(model.fit_transform(shuffled), model.fit_transform(graphs), rtol=1e-11)
    assert np.linalg.eigvalsh(kernel.fit_transform(graphs + shuffled)).min() > -1e-12


@pytest.mark.parametrize("embedding", ["lift", "stereographic", "normalize", "raw"])
@pytest.mark.parametrize("kind", KERNELS)
def test_graphs_of_one_node_give_the_kernel_itself(kind, embedding):
    kernel = kind(2, ["gelu", "relu"], bias_fraction=0.2, embedding=embedding, length_scale=1.5)
    model, X = GraphKernel(kernel, normalize=False), rows(5, 3)
    assert_allclose(model.fit_transform([([[0]], [x]) for x in X]), kernel(X), rtol=1e-9)
    assert_allclose(model.fit_transform([([[0]], [c]) for c in "abc"]), kernel(np.eye(3)), 1e-9)


def test_new_labels_differ_from_the_old_and_from_each_other():
    graphs = [(np.ones((2, 2)), list(labels)) for labels in ("ab", "bb", "ax", "xy", "xx")]
    expected = oracle.gram(graphs, n_fitted=2)
    found = GraphKernel().fit(graphs[:2]).transform(graphs)
    assert_allclose(found, expected[:, :2], rtol=1e-9)
    features = GraphFeatures(ConjugateKernel(1), width=40_000, random_state=0).fit(graphs[:2])
    found = np.vstack([features.transform([graph]) for graph in graphs])
    assert_allclose(found @ found.T, oracle.gram(graphs, [0], n_fitted=2), atol=0.015)


@pytest.mark.parametrize(
    ("nodes", "aggregation", "readout", "normalize"),
    [("labels", "sum", "sum", True), ("features", "symmetric", "mean", False)],
)
def test_features_approach_the_kernel_as_the_root_of_the_width(
    nodes, aggregation, readout, normalize
):
    graphs = random_graphs(np.random.default_rng(3), 6, nodes)
    options = {"aggregation": aggregation, "readout": readout, "normalize": normalize}
    kernel, expected = ConjugateKernel(bias_fraction=0.3), oracle.gram(graphs, [0.3] * 2, **options)

    def error(width, seed):
        F = GraphFeatures(kernel, width=width, random_state=seed, **options).fit_transform(graphs)
        return np.abs(F @ F.T - expected).mean()

    narrow, wide = (np.mean([error(width, seed) for seed in range(24)]) for width in (40, 640))
    assert 2.8 < narrow / wide < 5.6


def test_a_graph_of_zeros_is_orthogonal_to_all():
    graphs = [(np.ones((2, 2)), np.zeros((2, 3))), (np.ones((2, 2)), rows(2, 3))]
    kernel = ConjugateKernel(embedding="raw")
    assert_array_equal(GraphKernel(kernel).fit_transform(graphs), [[0, 0], [0, 1]])
    assert not GraphFeatures(kernel, width=4).fit_transform(graphs)[0].any()


def test_memory_follows_the_tiles_and_not_the_nodes(monkeypatch):
    monkeypatch.setattr(gram, "_NODES", 64)
    monkeypatch.setenv("SKLEARN_CK_COMPILED", "0")
    graphs = [(np.eye(30, k=1), rows(30, 2, seed)) for seed in range(40)]
    assert peak_bytes(lambda: GraphKernel(ConjugateKernel(1)).fit_transform(graphs)) < 4 * 1200**2


def test_equal_nodes_are_computed_once():
    """All pairs of this path's nodes would take 12.8 GB in one array."""
    path = sparse.diags([1.0, 1.0], [-1, 1], shape=(40_000, 40_000))
    assert peak_bytes(lambda: GraphKernel(ConjugateKernel(1)).fit([(path, None)])) < 1e8
