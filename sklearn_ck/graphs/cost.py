"""What a Gram matrix of graphs takes, known from the shapes of their matrices."""

from dataclasses import replace

import numpy as np

from .._base.memory import require_gram_result, require_memory
from .._base.threads import one_blas_thread
from .._base.types import Array
from ..kernel.cost import estimate_seconds, warn_if_long
from ..skeleton.architecture import Architecture
from .batches import Batch

_REMEDY = "GraphFeatures approaches the conjugate kernel at a cost linear in the nodes."

#: Seconds on one core to carry a covariance along an edge.
_EDGE = 3e-10

#: The most arrays of a tile's size that the recursion holds at once.
_LIVE_ARRAYS = 16


def count_entries(x: list[Batch], y: list[Batch]) -> int:
    """Return the number of covariances between two lists, over all layers."""
    return int(_per_layer(x)[0] @ _per_layer(y)[0])


def require_room_and_time(
    architecture: Architecture, x: list[Batch], y: list[Batch], symmetric: bool
) -> None:
    """Refuse a Gram matrix that cannot fit, and warn of one that will take hours."""
    n, m, depth = x[-1].graphs.stop, y[-1].graphs.stop, len(architecture.sigmas)
    require_gram_result(n, m, "Pass fewer graphs at a time. " + _REMEDY)
    # Under any embedding the nodes' variances differ, as raw rows' do.
    seconds = estimate_seconds(replace(architecture, embedding="raw"), count_entries(x, y) // depth)
    n_carried = np.vdot(_per_layer(x), _per_layer(y)[::-1])
    seconds = (seconds + _EDGE * n_carried * (1 + architecture.tangent)) / (1 + symmetric)
    warn_if_long(seconds, f"The Gram matrix of {n:,} x {m:,} graphs", _REMEDY)


def require_room_for_tiles(batches: list[Batch]) -> None:
    """Refuse a graph so large that the threads cannot each hold all pairs of its nodes."""
    # Later layers tell more nodes apart, and a large graph is the last of its batch.
    n_nodes, index = max((max(batch.maps[-1].shape), batch.graphs.stop - 1) for batch in batches)
    with one_blas_thread() as n_threads:
        n_bytes = 8 * _LIVE_ARRAYS * n_nodes**2 * min(n_threads, len(batches))
    require_memory(n_bytes, f"Graph {index}: the kernel of so many nodes", _REMEDY)


def require_room_for_nodes(n_nodes: int, n_distinct: int) -> None:
    """Refuse a kernel among nodes that cannot fit, beside the recursion on the distinct ones."""
    require_memory(
        8 * (n_nodes**2 + _LIVE_ARRAYS * n_distinct**2),
        f"The {n_nodes:,} x {n_nodes:,} kernel among the nodes",
        "GraphFeatures.node_features approaches the conjugate one at a cost linear in the nodes.",
    )


def _per_layer(batches: list[Batch]) -> Array:
    """Return a row of the numbers of nodes, and a row of the numbers of edges."""
    return np.sum([[(P.shape[0], P.nnz) for P in b.maps] for b in batches], axis=0, dtype=float).T
