"""Sizes, edge labels and the kernel among nodes, against the plain recursion and wide networks."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline

from sklearn_ck import ConjugateKernel, GraphFeatures, GraphKernel, NeuralTangentKernel
from sklearn_ck._base import memory
from sklearn_ck.graphs import finite, gram

from ..helpers import KERNELS, peak_bytes, rows
from ..released import DATA
from . import oracle

AGGREGATIONS = ["sum", "mean", "symmetric"]
PATH = np.eye(3, k=1) + np.eye(3, k=-1)


def triples(seed, nodes, n=7):
    rng = np.random.default_rng(seed)
    graphs = oracle.random_graphs(rng, n, nodes, weighted=nodes == "features")
    return [(A, X, rng.integers(3, size=A.shape)) for A, X in graphs]


def both(**options):
    return GraphKernel(**options), GraphFeatures(width=16, random_state=0, **options)


@pytest.mark.parametrize("aggregation", AGGREGATIONS)
@pytest.mark.parametrize("kind", KERNELS)
def test_equal_the_plain_recursion(kind, aggregation, either_loops, monkeypatch):
    monkeypatch.setattr(gram, "_NODES", 9)
    model = GraphKernel(kind(3, bias_fraction=[0.3, 0, 0.1]), aggregation=aggregation)
    arguments = [0.3, 0, 0.1], kind is NeuralTangentKernel, aggregation
    for seed, nodes in enumerate(["features", "labels", None]):
        graphs = triples(seed, nodes)
        graphs[-1][2][:] = 7  # A label that fit does not see.
        for graph in (graphs[0], graphs[1][:2]):
            among = model.node_kernel(graph)
            assert_allclose(among, oracle.gram([graph], *arguments, None), rtol=1e-9)
            assert_array_equal(among, among.T)
        expected = oracle.gram(graphs, *arguments, n_fitted=4)
        assert_allclose(model.fit_transform(graphs[:4]), expected[:4, :4], rtol=1e-9)
        assert_allclose(model.transform(graphs), expected[:, :4], rtol=1e-9)


@pytest.mark.parametrize("nodes", ["labels", "features"])
def test_wide_networks_approach_the_kernels(nodes, monkeypatch):
    monkeypatch.setattr(finite, "_NODES", 20)
    graphs, kernel = triples(1, nodes), ConjugateKernel(bias_fraction=0.2)
    expected = oracle.gram(graphs, [0.2] * 2, False, "symmetric", n_fitted=4)
    among = oracle.gram(graphs[:1], [0.2] * 2, False, "symmetric", None)

    def errors(width, seed):
        model = GraphFeatures(kernel, width=width, random_state=seed, aggregation="symmetric")
        F, H = model.fit(graphs[:4]).transform(graphs), model.node_features(graphs[0])
        return np.abs(F @ F.T - expected).mean(), np.abs(H @ H.T - among).mean()

    narrow, wide = (np.mean([errors(w, seed) for seed in range(16)], axis=0) for w in (25, 400))
    assert (narrow / wide > 2.8).all()


@pytest.mark.parametrize("model", [GraphKernel(), GraphFeatures(random_state=0)])
def test_the_default_learns_a_graphs_size(model):
    sizes = np.random.default_rng(0).integers(2, 20, 90)
    chains = [(np.eye(n, k=1) + np.eye(n, k=-1), ["C"] * n) for n in sizes]
    ridge = KernelRidge(kernel="precomputed" if isinstance(model, GraphKernel) else "linear")
    assert (
        make_pipeline(model, ridge).fit(chains[:60], sizes[:60]).score(chains[60:], sizes[60:])
        > 0.9
    )


@pytest.mark.parametrize("model", both())
def test_edge_labels_in_any_container(model):
    nx = pytest.importorskip("networkx")
    graphs = triples(2, "labels")
    expected = model.fit_transform(graphs)
    for convert in (np.ndarray.tolist, np.float32, sparse.coo_matrix, lambda E: E.astype(str)):
        assert_allclose(model.transform([(A, X, convert(E)) for A, X, E in graphs]), expected)
    theirs = [nx.from_numpy_array(A, create_using=nx.MultiDiGraph) for A, _, _ in graphs]
    for graph, (_, X, E) in zip(theirs, graphs, strict=True):
        nx.set_node_attributes(graph, dict(enumerate(X)), "label")
        nx.set_edge_attributes(graph, {edge: E[edge[:2]] for edge in graph.edges}, "label")
    assert_allclose(model.transform(theirs), expected)
    ignoring = model.set_params(edge_attribute=None).fit_transform(theirs)
    assert_allclose(ignoring, model.fit_transform([graph[:2] for graph in graphs]))


@pytest.mark.parametrize("model", both())
def test_edges_are_labelled_as_at_fit(model):
    pair, triple, alone = (PATH, None), (PATH, None, PATH), ([[0]], None)
    with pytest.raises(ValueError, match="Graph 1: an edge has no label"):
        model.fit([triple]).transform([alone, pair])
    with pytest.raises(ValueError, match="Graph 0: an edge has a label"):
        model.fit([pair]).transform([triple])


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ([[1, "C", True], [1.0, "C", np.float32(1)]], ["HCH", "HCH"]),
        ([[2**63 + 1, 5, 5], [2**63 + 2, 5, 5]], ["NCC", "OCC"]),
        ([[2**53 + 1, 5.0, 5], [2**53, 5.0, 5]], ["NCC", "OCC"]),
    ],
)
def test_labels_are_the_same_if_they_are_equal(given, meant):
    found = GraphKernel().fit_transform([(PATH, labels) for labels in given])
    assert_allclose(found, oracle.gram([(PATH, list(labels)) for labels in meant]), rtol=1e-9)


def test_a_stored_model_goes_on_ignoring_edge_labels():
    nx = pytest.importorskip("networkx")
    graph = nx.DiGraph([(0, 1, {"label": "single"}), (1, 2, {"label": "double"})])
    nx.set_node_attributes(graph, dict(enumerate("abc")), "label")
    for name in ("GraphKernel", "GraphFeatures"):
        model, *_, expected = pickle.loads((DATA / f"pickles/format_2/{name}.pkl").read_bytes())
        assert_allclose(model.transform([graph])[0], expected[1], rtol=1e-9)


def test_a_node_matrix_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda processes: 5e7)

    def refuse(graph):
        with pytest.raises(MemoryError, match=r"among the nodes.*node_features"):
            GraphKernel().node_kernel(graph)

    for graph in [(sparse.identity(3000), None), (sparse.identity(1000), rows(1000, 2))]:
        assert peak_bytes(lambda graph=graph: refuse(graph)) < 5e6


def test_a_masked_edge_label_is_no_label():
    bonds, kernel = np.array([[0, 1, 0], [1, 0, 2], [0, 2, 0]]), GraphKernel().node_kernel
    found = kernel((PATH, None, np.ma.masked_equal(bonds, 2)))
    assert_array_equal(found, kernel((PATH, None, np.where(bonds == 2, None, bonds))))


@pytest.mark.parametrize("name", ["GraphKernel", "GraphFeatures"])
def test_a_stored_model_reads_mixed_labels_as_it_did(name):
    model, *_ = pickle.loads((DATA / f"pickles/format_2/{name}.pkl").read_bytes())
    mixed, as_text = (PATH, ["a", 1.0, 1]), (PATH, ["a", "1.0", "1"])
    assert_array_equal(model.transform([mixed]), model.transform([as_text]))
    refitted = model.fit([mixed, as_text]).transform
    assert_array_equal(refitted([mixed]), refitted([(PATH, ["a", 1, 1])]))


def test_bond_types_under_another_name_are_not_dropped_in_silence():
    graph = pytest.importorskip("networkx").Graph([(0, 1, {"order": 2, "weight": 3})])
    for model in both():
        with pytest.warns(UserWarning, match=r"\['order'\].*edge_attribute"):
            model.fit([graph])
        for name in ("order", None):
            model.set_params(edge_attribute=name).fit([graph])
