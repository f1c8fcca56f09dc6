"""From networkx graphs, and tuples of adjacency, nodes and edge labels, to checked `Graphs`."""

from collections.abc import Hashable, Iterable
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse

from .._base.inputs import check_rows, dense
from .._base.types import Array, Matrix
from .._base.values import as_array, as_numbers
from .._base.warn import warn
from .collection import UNLABELLED, Graphs

_A_GRAPH = (
    "a networkx graph, a pair (adjacency, nodes) in which nodes may be None, or a triple "
    "(adjacency, nodes, edge labels)"
)

_NODE_REMEDY = "other finite numbers as features, in a row for each node"
_EDGE_REMEDY = "other numbers as weights; edge_attribute=None ignores a networkx graph's labels"


def read_graphs(
    X: Any,
    node_attribute: Hashable,
    edge_attribute: Hashable,
    fitted_kind: str | None = None,
    casts_labels: bool = False,
) -> Graphs:
    """Return a list's graphs. Their nodes must all be of one kind, that of any earlier fit.

    `casts_labels` gives a graph's node labels one type first, as models of format 2 learned them.
    """
    if _is_networkx(X) or not isinstance(X, Iterable) or not (graphs := list(X)):
        raise ValueError(f"X must be a list of one graph or more: pass for each {_A_GRAPH}.")
    kind, starts, edges, weights, rows = fitted_kind, [0], [], [], []
    codes: dict[str, int] = {}
    edge_codes: dict[str, int] = {}
    coded = []
    for index, graph in enumerate(graphs):
        try:
            if _is_networkx(graph):
                n, ends, entries, labels = _networkx_edges(graph, edge_attribute)
                given = _networkx_nodes(graph, node_attribute)
            else:
                adjacency, given, matrix = _triple(graph)
                n, ends, entries = _read_adjacency(adjacency)
                labels = None if matrix is None else _labels_at(matrix, n, ends)
            coded.append(_code_edges(labels, len(entries), edge_codes))
            own, nodes = _read_nodes(given, n, casts_labels)
            if own != (kind := kind or own):
                others = "at fit" if fitted_kind else "of graph 0"
                raise ValueError(
                    f"its nodes have {own}, but those {others} have {kind}. Pass the same."
                )
        except (TypeError, ValueError) as error:
            raise ValueError(f"Graph {index}: {error}") from None
        if isinstance(nodes, list):
            nodes = np.array([codes.setdefault(label, len(codes)) for label in nodes])
        edges.append(ends + starts[-1])
        weights.append(entries)
        rows.append(nodes)
        starts.append(starts[-1] + n)
    if fitted_kind is None and edge_attribute is not None and not edge_codes:
        _warn_of_unread_attributes(graphs, edge_attribute)
    arrays = np.array(starts), np.hstack(edges), np.concatenate(weights), _stack(rows)
    node_labels, edge_labels = (np.array(list(each), dtype=str) for each in (codes, edge_codes))
    return Graphs(*arrays, node_labels, str(kind), np.concatenate(coded), edge_labels)


def _is_networkx(graph: Any) -> bool:
    return hasattr(graph, "is_directed") and hasattr(graph, "adj")


def _warn_of_unread_attributes(graphs: list[Any], attribute: Hashable) -> None:
    """No edge has a label, so the bond types may go by another name."""
    edges = (edge for graph in filter(_is_networkx, graphs) for edge in graph.edges(data=True))
    if others := {name for *_, data in edges for name in data} - {"weight", attribute}:
        warn(
            f"No edge has the attribute {attribute!r}, and {sorted(others, key=str)} are not read: "
            "pass the one that holds the edges' labels as edge_attribute, or None to ignore them."
        )


def _triple(graph: Any) -> tuple[Any, ...]:
    listed = isinstance(graph, tuple | list) or getattr(graph, "dtype", None) == np.dtype(object)
    if not listed or len(graph) not in (2, 3):
        raise ValueError(f"this {type(graph).__name__} is not a graph. Pass {_A_GRAPH}.")
    return (*graph, None)[:3]


def _networkx_edges(graph: Any, attribute: Hashable) -> tuple[int, Array, Array, list[Any] | None]:
    """Return `_read_adjacency` and the labels. Parallel edges add up; a self-loop counts once."""
    place = {node: i for i, node in enumerate(graph)}
    edges = [(place[u], place[v], data) for u, v, data in graph.edges(data=True)]
    if not graph.is_directed():
        edges += [(j, i, data) for i, j, data in edges if i != j]
    ends = np.array([edge[:2] for edge in edges], dtype=int).reshape(-1, 2).T
    weights = _real([data.get("weight", 1) for *_, data in edges], "the edges' 'weight'")
    adjacency = sparse.coo_array((weights, tuple(ends)), shape=(len(place), len(place)))
    labels = None if attribute is None else [data.get(attribute) for *_, data in edges]
    return *_read_adjacency(adjacency), labels


def _networkx_nodes(graph: Any, attribute: Hashable) -> list[Any] | None:
    described = dict(graph.nodes(data=True))
    if attribute is None or not any(described.values()):
        return None
    for node, attributes in described.items():
        if attribute not in attributes:
            raise ValueError(
                f"node {node!r} has no attribute {attribute!r} among {list(attributes)}. Set it on "
                "every node, or pass another node_attribute, or None to ignore them all."
            )
    return [attributes[attribute] for attributes in described.values()]


def _read_adjacency(given: Any) -> tuple[int, Array, Array]:
    """Return the number of nodes, and the places and the values of the entries."""
    A: Matrix = given.tocoo() if sparse.issparse(given) else _real(given, "the adjacency")
    if A.shape[:1] == (0,):
        raise ValueError("it is empty. Drop the graphs that have no nodes.")
    if A.ndim != 2 or A.shape[0] != A.shape[1]:
        raise ValueError(
            f"its adjacency has the shape {A.shape}, which is not square. Pass a matrix with a "
            "row and a column for each node."
        )
    if sparse.issparse(A):
        return A.shape[0], np.array([A.row, A.col], np.int64), _real(A.data, "the adjacency")
    ends = np.nonzero(A)
    return A.shape[0], np.array(ends), A[ends]


def _labels_at(given: Any, n: int, ends: Array) -> list[Any]:
    """Return the entries of a matrix of labels at the edges, and None for a masked one."""
    matrix = sparse.csr_array(given) if sparse.issparse(given) else np.asanyarray(given, object)
    if matrix.shape != (n, n):
        raise ValueError(
            f"its edge labels have the shape {matrix.shape}. Pass a matrix of the adjacency's "
            f"shape, {(n, n)}."
        )
    return np.ravel(matrix[ends[0], ends[1]]).tolist() if ends.size else []


def _code_edges(labels: list[Any] | None, n_edges: int, codes: dict[str, int]) -> Array:
    """Return each edge's place among the `codes`, to which new labels are added."""
    result = np.full(n_edges, UNLABELLED, np.int32)
    for i, label in enumerate(labels or ()):
        if label is not None:
            result[i] = codes.setdefault(_label(label, "an edge", _EDGE_REMEDY), len(codes))
    return result


def _real(given: Any, name: str) -> Array:
    values = as_numbers(given, name)
    if values.dtype.kind == "c" or not np.isfinite(values := values.astype(float)).all():
        raise ValueError(f"{name} holds NaN, infinity or complex numbers. Pass finite weights.")
    return values


def _read_nodes(given: Any, n: int, casts_labels: bool) -> tuple[str, Any]:
    """Return the nodes' kind, and a matrix of their features or a list of their labels."""
    if given is None:
        return "no labels", [""] * n
    nodes: Matrix = given if sparse.issparse(given) else as_array(given, "nodes")
    if nodes.ndim not in (1, 2) or nodes.shape[0] != n:
        raise ValueError(
            f"it has {n} nodes, but their {type(given).__name__} has the shape {nodes.shape}. Pass "
            f"a vector of {n} labels, a matrix of {n} rows of features, or None."
        )
    if nodes.ndim == 2:
        return f"{nodes.shape[1]} features", check_rows(nodes, "nodes").astype(float)
    # An array of a list has one type, in which 1.0 may become "1.0", or a large integer a float.
    labels = (
        given if isinstance(given, list | tuple) and not casts_labels else dense(nodes).tolist()
    )
    return "labels", [_label(label, "a node", _NODE_REMEDY) for label in labels]


def _label(value: Any, owner: str, remedy: str) -> str:
    """Return the text that is the same for equal labels of any type, such as 1 and 1.0."""
    label: Any = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(label, str | bytes):
        return str(label)
    is_number = isinstance(label, Number)
    if is_number and label.real % 1 == 0 == label.imag:
        return str(int(label.real))
    raise ValueError(
        f"{owner} has the label {'NaN' if is_number and label != label else repr(label)}. Pass "
        f"strings or whole numbers as labels, and {remedy}."
    )


def _stack(rows: list[Matrix]) -> Matrix:
    if any(map(sparse.issparse, rows)):
        return sparse.csr_array(sparse.vstack(list(map(sparse.csr_array, rows))))
    return np.concatenate(rows)
