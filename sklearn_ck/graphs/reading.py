"""From networkx graphs, and pairs of an adjacency matrix and nodes, to checked `Graphs`."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from scipy import sparse

from .._base.inputs import check_rows, dense
from .._base.types import Array, Matrix
from .._base.values import as_array, as_numbers
from .collection import Graphs

_A_GRAPH = "a networkx graph, or a pair (adjacency, nodes) in which nodes may be None"


def read_graphs(X: Any, attribute: Hashable, fitted_kind: str | None = None) -> Graphs:
    """Return a list's graphs. Their nodes must all be of one kind, that of any earlier fit."""
    if _is_networkx(X) or not isinstance(X, Iterable) or not (graphs := list(X)):
        raise ValueError(f"X must be a list of one graph or more: pass for each {_A_GRAPH}.")
    kind, starts, edges, weights, rows = fitted_kind, [0], [], [], []
    codes: dict[str, int] = {}
    for index, graph in enumerate(graphs):
        try:
            adjacency, given = (
                _from_networkx(graph, attribute) if _is_networkx(graph) else _pair(graph)
            )
            n, ends, entries = _read_adjacency(adjacency)
            own, nodes = _read_nodes(given, n)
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
    arrays = np.array(starts), np.hstack(edges), np.concatenate(weights), _stack(rows)
    return Graphs(*arrays, np.array(list(codes), dtype=str), str(kind))


def _is_networkx(graph: Any) -> bool:
    return hasattr(graph, "is_directed") and hasattr(graph, "adj")


def _pair(graph: Any) -> Any:
    listed = isinstance(graph, tuple | list) or getattr(graph, "dtype", None) == np.dtype(object)
    if not listed or len(graph) != 2:
        raise ValueError(f"this {type(graph).__name__} is not a graph. Pass {_A_GRAPH}.")
    return graph


def _from_networkx(graph: Any, attribute: Hashable) -> tuple[Matrix, list[Any] | None]:
    """Return the pair. Parallel edges add up, and a self-loop counts once."""
    place = {node: i for i, node in enumerate(graph)}
    edges = [(place[u], place[v], w) for u, v, w in graph.edges(data="weight", default=1)]
    if not graph.is_directed():
        edges += [(j, i, w) for i, j, w in edges if i != j]
    ends = np.array([edge[:2] for edge in edges], dtype=int).reshape(-1, 2).T
    weights = _real([edge[2] for edge in edges], "the edges' 'weight'")
    adjacency = sparse.coo_array((weights, tuple(ends)), shape=(len(place), len(place)))
    described = dict(graph.nodes(data=True))
    if attribute is None or not any(described.values()):
        return adjacency, None
    for node, attributes in described.items():
        if attribute not in attributes:
            raise ValueError(
                f"node {node!r} has no attribute {attribute!r} among {list(attributes)}. Set it on "
                "every node, or pass another node_attribute, or None to ignore them all."
            )
    return adjacency, [attributes[attribute] for attributes in described.values()]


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


def _real(given: Any, name: str) -> Array:
    values = as_numbers(given, name)
    if values.dtype.kind == "c" or not np.isfinite(values := values.astype(float)).all():
        raise ValueError(f"{name} holds NaN, infinity or complex numbers. Pass finite weights.")
    return values


def _read_nodes(given: Any, n: int) -> tuple[str, Any]:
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
    return "labels", list(map(_label, dense(nodes).tolist()))


def _label(value: Any) -> str:
    """Return the text that is the same for equal labels of any type, such as 1 and 1.0."""
    if isinstance(value, str | bytes):
        return str(value)
    if isinstance(value, int | float | np.number | np.bool_) and value.real % 1 == 0 == value.imag:
        return str(int(value.real))
    raise ValueError(
        f"a node has the label {'NaN' if value != value else repr(value)}. Pass strings or whole "
        "numbers as labels, and other finite numbers as features, in a row for each node."
    )


def _stack(rows: list[Matrix]) -> Matrix:
    if any(map(sparse.issparse, rows)):
        return sparse.csr_array(sparse.vstack(list(map(sparse.csr_array, rows))))
    return np.concatenate(rows)
