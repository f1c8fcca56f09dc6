"""Graphs as the matrices that a network multiplies by, with each distinct value computed once.

Two nodes that read the same values with the same weights have the same value, whatever the
network's parameters. If the 0/1 matrix S gives each node its distinct value at one layer, then the
next layer reads P·S, and needs only that matrix's distinct rows. This is colour refinement. Small
neighbourhoods repeat often in labelled graphs, so that the first layers cost almost nothing.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._base.inputs import row_keys
from .._base.types import Array, Matrix
from .collection import Graphs
from .network import GraphNetwork


class Piece(NamedTuple):
    """Consecutive graphs, with their part of P, and their nodes' labels or features."""

    graphs: slice
    sizes: Array
    propagation: Matrix
    nodes: Matrix


class Batch(NamedTuple):
    """A piece whose equal nodes are merged."""

    graphs: slice
    #: The distinct labels, or else the distinct rows of embedded features.
    inputs: Matrix
    #: For each layer, P from the distinct values before it to its own.
    maps: list[Matrix]
    #: From the last layer's distinct values to each graph's sum or mean.
    readout: Matrix


def cut(network: GraphNetwork, graphs: Graphs, n_nodes: int) -> Iterator[Piece]:
    """Yield pieces of about so many nodes."""
    P = graphs.propagation(network.aggregation)
    firsts = np.unique(graphs.starts[:-1] // n_nodes, return_index=True)[1]
    for first, stop in pairwise([*firsts.tolist(), len(graphs)]):
        starts = graphs.starts[first : stop + 1]
        at = slice(starts[0], starts[-1])
        nodes = graphs.labels[graphs.nodes[at]] if graphs.labels.size else graphs.nodes[at]
        yield Piece(slice(first, stop), np.diff(starts), P[at, at], nodes)


def merge(network: GraphNetwork, piece: Piece) -> Batch:
    """Return the matrices of each layer."""
    inputs, S = _distinct(piece.nodes)
    maps = []
    for _ in network.architecture.sigmas:
        rows, S = _distinct(piece.propagation @ S)
        maps.append(_for_loops(rows))
    owners = _selection(np.repeat(np.arange(len(piece.sizes)), piece.sizes))
    readout = sparse.csr_array(owners.T @ S)
    if network.readout == "mean":
        readout.data /= np.repeat(piece.sizes, np.diff(readout.indptr))
    inputs = inputs if inputs.ndim == 1 else network.embedding(inputs)
    return Batch(piece.graphs, inputs, maps, _for_loops(readout))


def require_finite(values: Array, batch: Batch) -> None:
    """Refuse a batch unless the value of each of its graphs is finite."""
    if not (finite := np.isfinite(values)).all():
        raise ValueError(
            f"Graph {batch.graphs.start + finite.argmin()}: the network overflows. Pass "
            "aggregation='mean', a smaller depth, or smaller weights and features."
        )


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
