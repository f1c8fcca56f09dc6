"""Graphs in any container give the same result, and bad ones an error with their index."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sklearn_ck import ConjugateKernel, GraphFeatures, GraphKernel, NeuralTangentKernel, Skeleton
from sklearn_ck._base import memory

from ..helpers import rows
from .oracle import random_graphs

EDGE = np.array([[0, 1], [1, 0]])
GOOD = EDGE, np.eye(2)
FORK = {"out": (None, ["a", 0]), "a": (None, [0])}


@pytest.fixture(params=["kernel", "features"])
def model(request):
    return GraphKernel() if request.param == "kernel" else GraphFeatures(width=8, random_state=0)


def read_only(array):
    array = np.array(array, dtype=float, order="F")
    array.flags.writeable = False
    return array


def in_halves(array):
    """Return a sparse matrix that stores each entry twice."""
    i, j = np.tile(np.nonzero(array), 2)
    return sparse.coo_matrix((array[i, j] / 2, (i, j)), shape=array.shape)


def test_any_container_of_numbers(model):
    rng = np.random.default_rng(0)
    graphs = [(rng.choice([0, 1, 255], (n, n)), rng.choice([0, 200], (n, 3))) for n in (1, 2, 5)]
    expected = model.fit_transform([(1.0 * A, 1.0 * X) for A, X in graphs])
    containers = np.ndarray.tolist, np.uint8, np.float32, read_only, pd.DataFrame, in_halves
    for convert in (*containers, sparse.csr_array, sparse.lil_matrix):
        converted = [(convert(A), convert(X)) for A, X in graphs]
        assert_allclose(model.transform(converted), expected, rtol=1e-12)
        assert_allclose(model.fit_transform([graphs[0], *converted[1:]]), expected, rtol=1e-12)
    for outer in (tuple, iter, pd.Series, lambda g: pd.DataFrame(g).to_numpy()):
        assert_allclose(model.transform(outer(graphs)), expected, rtol=1e-12)


def test_any_container_of_labels(model):
    graphs = random_graphs(np.random.default_rng(1), nodes="labels")
    expected = model.fit_transform(graphs)
    for convert in (list, np.uint8, read_only, pd.Series, pd.Categorical, lambda v: v.astype(str)):
        assert_allclose(model.transform([(A, convert(v)) for A, v in graphs]), expected)


@pytest.mark.parametrize("kind", ["Graph", "DiGraph", "MultiGraph", "MultiDiGraph"])
def test_networkx_graphs(model, kind):
    nx = pytest.importorskip("networkx")
    graph = getattr(nx, kind)([("c", "a"), ("a", "a"), ("a", "b", {"weight": 3}), ("c", "a")])
    graph.add_node(("alone", 0))
    graphs = [graph, nx.empty_graph(1), nx.path_graph(3)]
    matrices = list(map(nx.to_numpy_array, graphs))

    def check(nodes):
        expected = model.fit_transform(list(zip(matrices, nodes, strict=True)))
        assert_allclose(model.fit_transform(graphs), expected, rtol=1e-12)

    check([None] * 3)
    for name, nodes in ("label", ["CNOC", "N", "OOC"]), ("x", [rows(n, 2) for n in (4, 1, 3)]):
        for each, values in zip(graphs, nodes, strict=True):
            nx.set_node_attributes(each, dict(zip(each, values, strict=True)), name)
        model.set_params(node_attribute=name)
        check(list(map(list, nodes)))
    model.set_params(node_attribute=None)
    check([None] * 3)
    with pytest.raises(ValueError, match=r"Graph 0: node 'c' has no attribute 'atom'.*'label'"):
        model.set_params(node_attribute="atom").fit(graphs)
    with pytest.raises(ValueError, match="Graph 1: it is empty"):
        model.fit([nx.path_graph(2), getattr(nx, kind)()])
    with pytest.raises(ValueError, match="list of one graph or more"):
        model.fit(graph)


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        ((np.empty((0, 0)), None), "empty"),
        (([], []), "empty"),
        ((np.ones((2, 3)), np.eye(2)), r"\(2, 3\), which is not square"),
        ((sparse.csr_array((2, 3)), np.eye(2)), "not square"),
        ((EDGE, np.ones((3, 2))), r"2 nodes, but .* \(3, 2\)"),
        ((EDGE, {0: "a", 1: "b"}), "dict"),
        ((EDGE, np.ones((2, 3))), "have 3 features, but .* have 2 features"),
        ((EDGE, ["a", "b"]), "have labels, but"),
        ((EDGE, None), "have no labels, but"),
        ((EDGE * np.nan, np.eye(2)), "adjacency holds NaN"),
        ((sparse.csr_array([[0, np.inf], [0, 0]]), np.eye(2)), "infinity"),
        ((EDGE * 1j, np.eye(2)), "complex"),
        ((EDGE.astype(str), np.eye(2)), "strings"),
        ((EDGE, np.eye(2) * np.nan), "NaN"),
        ((EDGE, [1.0, np.nan]), "NaN"),
        ((EDGE, ["a", None]), "missing"),
        ((EDGE, [0.5, 1.0]), "label 0.5.*as features"),
        ((EDGE, [[1, 2], [3]]), "differ in length"),
        ((*GOOD, np.ones((3, 3))), r"edge labels have the shape \(3, 3\)"),
        ((*GOOD, EDGE / 2), "an edge has the label 0.5"),
        ((*GOOD, EDGE * np.nan), "an edge has the label NaN"),
        (EDGE, "not a graph"),
        ((EDGE * 1e200, np.eye(2)), "overflows"),
    ],
)
def test_a_bad_graph_is_named_and_spoils_no_fit(model, graph, cause):
    before = model.fit_transform([GOOD])
    for method in (model.fit_transform, model.transform):
        with pytest.raises(ValueError, match=f"(?s)^Graph 2: .*{cause}"):
            method([GOOD, GOOD, graph, GOOD])
    assert_allclose(model.transform([GOOD]), before)


def test_only_sums_take_rows_that_cancel(model):
    graphs = [GOOD, (-EDGE, np.eye(2))]
    assert np.isfinite(model.fit_transform(graphs)).all()
    for aggregation, method in (("mean", model.fit), ("symmetric", model.fit_transform)):
        model.set_params(aggregation=aggregation)
        with pytest.raises(ValueError, match=r"Graph 1: a row of A \+ I sums to 0"):
            method(graphs)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("kernel", ConjugateKernel(skeleton=Skeleton.grid(4).conv(2).dense()), "convolutional"),
        ("kernel", ConjugateKernel(skeleton=Skeleton.grid(1).dense().dense(skip=1)), "chain"),
        ("kernel", ConjugateKernel(skeleton=Skeleton.from_graph(FORK)), "chain"),
        ("kernel", 2 * ConjugateKernel(), "kernel="),
        ("kernel", ConjugateKernel(length_scale=[1, 2]), "in place of labels"),
        ("kernel", NeuralTangentKernel(activation="step"), "continuous|ConjugateKernel"),
        ("kernel__depth", 0, "depth=0"),
        ("aggregation", "max", "aggregation="),
        ("readout", "max", "readout="),
        ("normalize", "no", "normalize="),
        ("node_attribute", ["a", "b"], "node_attribute="),
        ("edge_attribute", ["a", "b"], "edge_attribute="),
        ("n_jobs", 0, "n_jobs="),
        ("verbose", "yes", "verbose="),
    ],
)
def test_bad_arguments(model, name, value, cause):
    with pytest.raises(ValueError, match=cause):
        model.set_params(**{name: value}).fit([(EDGE, ["a", "b"])])
    assert not hasattr(model, "kernel_")


def test_features_need_a_finite_width_and_the_conjugate_kernel():
    with pytest.raises(ValueError, match="width=inf"):
        GraphFeatures(width=np.inf).fit([GOOD])
    with pytest.raises(ValueError, match="pass a ConjugateKernel"):
        GraphFeatures(NeuralTangentKernel()).fit([GOOD])


def test_what_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda processes: 3e7)
    with pytest.raises(MemoryError, match=r"Graph 1: .*GraphFeatures"):
        GraphKernel().fit([GOOD, (sparse.identity(1000), rows(1000, 2)), GOOD])
    with pytest.raises(MemoryError, match="2,000 x 2,000 Gram"):
        GraphKernel().fit_transform([GOOD] * 2000)
    with pytest.raises(MemoryError, match="smaller width"):
        GraphFeatures(width=3000).fit([GOOD])


def test_unlabelled_graphs_warn_of_a_constant_kernel():
    graphs = [(np.ones((3, 3)), None), (np.eye(4, k=1), None)]
    with pytest.warns(UserWarning, match="degrees"):
        assert np.allclose(GraphKernel(normalize=True).fit_transform(graphs), 1)
