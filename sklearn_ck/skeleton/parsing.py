"""Reading the DAG and the columns that `Skeleton.from_graph` is given."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from numbers import Integral
from typing import Any

from .._base.checks import check_int, invalid, is_sequence
from .activation import Activation, as_activation
from .layers import INPUTS, Dense, Source

MAX_NODES = 1_000_000

Graph = dict[str, tuple[Activation | None, list[int | str]]]
InputBlocks = tuple[tuple[int, ...], ...]


def check_node_count(count: int, kind: str) -> None:
    """Refuse more than `MAX_NODES` nodes."""
    if count > MAX_NODES:
        raise ValueError(
            f"The skeleton has {count:,} {kind} nodes, and the limit is {MAX_NODES:,}: use a "
            "smaller grid, a larger stride or fewer layers."
        )


def optional_activation(value: Any) -> Activation | None:
    """Return the activation that a layer names, if any."""
    return None if value is None else as_activation(value)


def read_graph(graph: Any) -> Graph:
    """Return `graph` with plain values, after checking each node on its own."""
    if not isinstance(graph, Mapping) or not graph:
        raise invalid("graph", graph, "a dict such as {'out': ('relu', [0, 1])}")
    check_node_count(len(graph), "inner")
    result: Graph = {}
    for name, node in graph.items():
        if not isinstance(name, str):
            raise invalid("graph", name, "strings as keys; integers stand for input nodes")
        if not (is_sequence(node) and len(node) == 2 and is_sequence(node[1]) and len(node[1])):
            raise invalid(f"graph[{name!r}]", node, "(activation, [one or more predecessors])")
        reads = [_read_predecessor(graph, name, u) for u in node[1]]
        if len(set(reads)) < len(reads):
            raise invalid(f"graph[{name!r}]", reads, "each predecessor once, without duplicates")
        result[str(name)] = (optional_activation(node[0]), reads)
    return result


def wire(graph: Graph) -> tuple[int, tuple[Dense, ...], tuple[int, ...]]:
    """Return the number of inputs, a layer per node, and an order in which to compute them."""
    index = {name: i for i, name in enumerate(graph)}
    inner = {name: [u for u in reads if isinstance(u, str)] for name, (_, reads) in graph.items()}
    try:
        order = tuple(index[name] for name in TopologicalSorter(inner).static_order())
    except CycleError as error:
        cycle = " -> ".join(map(repr, error.args[1][:12]))
        raise ValueError(f"graph has a cycle, {cycle}: remove one of its edges.") from None
    used = {u for _, reads in graph.values() for u in reads}
    outputs = [name for name in graph if name not in used]
    if len(outputs) > 1:
        raise ValueError(
            f"graph has several outputs, or unused nodes: nothing reads {outputs[:12]}. Remove "
            "them, or add a node that reads them all."
        )
    n_inputs = sum(isinstance(u, int) for u in used)
    check_node_count(n_inputs, "input")
    for u in range(n_inputs):
        if u not in used:
            raise ValueError(f"Input node {u} of graph is unused: number the inputs 0, 1, 2, ...")

    def source(u: int | str) -> Source:
        return Source(INPUTS, u, u + 1) if isinstance(u, int) else Source(index[u], 0, 1)

    layers = tuple(Dense(tuple(map(source, reads)), act) for act, reads in graph.values())
    return n_inputs, layers, order


def read_columns(columns: Any, n_inputs: int) -> InputBlocks | None:
    """Return the columns of each input node, if they are given."""
    if columns is None:
        return None
    if not is_sequence(columns) or not all(is_sequence(c) and len(c) for c in columns):
        raise invalid("columns", columns, "a non-empty list of column numbers per input node")
    if len(columns) != n_inputs:
        wanted = f"one list per input node, and none unused: the graph reads {n_inputs}"
        raise invalid("columns", columns, wanted)
    result = tuple(tuple(check_int("columns", j, low=0) for j in block) for block in columns)
    if any(len(set(block)) < len(block) for block in result):
        raise invalid("columns", columns, "each column at most once per input node")
    return result


def _read_predecessor(graph: Mapping[str, Any], name: str, u: Any) -> int | str:
    if isinstance(u, str) and u in graph:
        return str(u)
    if isinstance(u, Integral) and not isinstance(u, bool) and int(u) >= 0:
        return int(u)
    raise ValueError(
        f"Node {name!r} of graph reads the unknown node {u!r}: pass a key of the graph, or the "
        "number of an input node, from 0."
    )
