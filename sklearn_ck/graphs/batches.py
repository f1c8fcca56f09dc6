"""Graphs as the matrices that a network multiplies by, with each distinct value computed once.

Two nodes that read the same values with the same weights have the same value, whatever the
network's parameters. If the 0/1 matrix S gives each node its distinct value at one layer, then the
next layer reads P·S, and needs only that matrix's distinct rows. This is colour refinement. Small
neighbourhoods repeat often in labelled graphs, so that the first layers cost almost nothing.

Each edge label ℓ has a matrix P_ℓ as well: the part of P that the edges with that label make.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._base.inputs import row_keys
from .._base.types import Array, Matrix
from .collection import UNLABELLED, Graphs
from .network import GraphNetwork

#: For each edge label, the rows of P_ℓ that are not empty: their numbers, and the rows.
ByLabel = dict[str, tuple[Array, Matrix]]


class LabelledEdges(NamedTuple):
    """The entries of every P_ℓ: their rows and columns, values, and places among the `labels`."""

    ends: Array
    weights: Array
    codes: Array
    labels: Array


class Piece(NamedTuple):
    """Consecutive graphs, with their part of P, and their nodes' labels or features."""

    graphs: slice
    sizes: Array
    propagation: Matrix
    nodes: Matrix
    labelled: LabelledEdges


class Batch(NamedTuple):
    """A piece whose equal nodes are merged."""

    graphs: slice
    #: The distinct labels, or else the distinct rows of embedded features.
    inputs: Matrix
    #: For each layer, P from the distinct values before it to its own.
    maps: list[Matrix]
    #: From the last layer's distinct values to each graph's sum or mean.
    readout: Matrix
    #: By the layer's number, √(1 − β)·P_ℓ between the same values as its P.
    by_label: dict[int, ByLabel]
    #: Each node's distinct value at the last layer.
    values: Array


def cut(network: GraphNetwork, graphs: Graphs, n_nodes: int) -> Iterator[Piece]:
    """Yield pieces of about so many nodes."""
    P, weights = graphs.propagation(network.aggregation)
    labelled = np.flatnonzero(graphs.edge_codes != UNLABELLED)
    readers = graphs.edges[0, labelled]  # They come graph by graph, which is order enough.
    firsts = np.unique(graphs.starts[:-1] // n_nodes, return_index=True)[1]
    for first, stop in pairwise([*firsts.tolist(), len(graphs)]):
        starts = graphs.starts[first : stop + 1]
        at = slice(starts[0], starts[-1])
        nodes = graphs.labels[graphs.nodes[at]] if graphs.labels.size else graphs.nodes[at]
        own = labelled[slice(*np.searchsorted(readers, starts[[0, -1]]))]
        ends, codes = graphs.edges[:, own] - starts[0], graphs.edge_codes[own]
        edges = LabelledEdges(ends, weights[own], codes, graphs.edge_labels)
        yield Piece(slice(first, stop), np.diff(starts), P[at, at], nodes, edges)


def merge(network: GraphNetwork, piece: Piece) -> Batch:
    """Return the matrices of each layer."""
    inputs, S = _distinct(piece.nodes)
    architecture, maps, by_label = network.architecture, [], dict[int, ByLabel]()
    for layer in architecture.wiring.order:
        n_values = S.shape[1]
        rows, S = _distinct(_side_by_side(piece, S))
        by_label[layer] = {}
        if rows.shape[1] > n_values:
            rest = math.sqrt(1 - architecture.biases[layer]) * rows[:, n_values:]
            by_label[layer] = _split(rest.tocoo(), n_values, piece.labelled.labels)
            rows = rows[:, :n_values]
        maps.append(_for_loops(rows))
    owners = _selection(np.repeat(np.arange(len(piece.sizes)), piece.sizes))
    readout = sparse.csr_array(owners.T @ S)
    if network.readout == "mean":
        readout.data /= np.repeat(piece.sizes, np.diff(readout.indptr))
    inputs = inputs if inputs.ndim == 1 else network.embedding(inputs)
    return Batch(piece.graphs, inputs, maps, _for_loops(readout), by_label, S.indices)


def require_finite(values: Array, batch: Batch) -> None:
    """Refuse a batch unless the value of each of its graphs is finite."""
    if not (finite := np.isfinite(values)).all():
        raise ValueError(
            f"Graph {batch.graphs.start + finite.argmin()}: the network overflows. Pass "
            "aggregation='mean', a smaller depth, or smaller weights and features."
        )


def _side_by_side(piece: Piece, S: Matrix) -> Matrix:
    """Return P·S, and to its right P_ℓ·S for each label."""
    shared, (ends, weights, codes, labels) = piece.propagation @ S, piece.labelled
    if not codes.size:
        return shared
    columns = codes.astype(np.int64) * S.shape[1] + S.indices[ends[1]]
    own = sparse.csr_array((weights, (ends[0], columns)), (S.shape[0], len(labels) * S.shape[1]))
    return sparse.csr_array(sparse.hstack([shared, own], format="csr"))


def _split(matrices: Matrix, n_values: int, labels: Array) -> ByLabel:
    """Take apart the labels' matrices, which stand side by side."""
    codes, columns = np.divmod(matrices.col, n_values)
    order, result = np.argsort(codes, kind="stable"), {}
    for part in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if order.size else ():
        rows, places = np.unique(matrices.row[part], return_inverse=True)
        P = sparse.csr_array((matrices.data[part], (places, columns[part])), (len(rows), n_values))
        result[str(labels[codes[part[0]]])] = rows.astype(np.int32), _for_loops(P)
    return result


def _distinct(rows: Matrix) -> tuple[Matrix, Matrix]:
    """Return the distinct rows or labels, and S."""
    keys = rows if rows.ndim == 1 else row_keys(rows)
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    # Rows of one length come together, or the loops would mispredict where each of them ends.
    lengths = np.diff(rows.indptr)[firsts] if sparse.issparse(rows) else 0 * firsts
    order = np.lexsort((firsts, lengths))
    return rows[firsts[order]], _selection(np.argsort(order)[which])


def _selection(which: Array) -> Matrix:
    return sparse.csr_array((np.ones(len(which)), which, np.arange(len(which) + 1)))


def _for_loops(matrix: Matrix) -> Matrix:
    """The compiled loops take 32-bit indices."""
    matrix.indices, matrix.indptr = (a.astype(np.int32) for a in (matrix.indices, matrix.indptr))
    return matrix
