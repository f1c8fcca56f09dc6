"""The gradient of Σ G∘K by each feature's log length scale, in n²d time and no n × n × d array."""

import numpy as np

from ..._base.inputs import dense
from ..._base.threads import run_in_threads
from ..._base.types import Array, Matrix
from ...skeleton.architecture import Architecture
from ..gram import Tile, cut_into_tiles
from ..spheres.pairs import Spheres
from .derivatives import DerivativeTiles
from .differences import by_differences
from .scales import weighted_sums

#: An optimiser asks about this many times, and so repays a table sooner.
_CALLS = 25

#: Above this, an inner product gives 1 − ρ to ten digits, which is plenty for an optimiser. Once
#: few features matter, many pairs are nearer than a Gram matrix's threshold.
_NEAR = 1e-6


def pull_back(architecture: Architecture, X: Matrix, by_entry: Array) -> Array:
    """Return ∂/∂log ℓ of Σ G∘K(X, X), for the symmetric G = `by_entry`."""
    if not architecture.on_spheres:
        parts = by_differences(architecture, X, (), X.shape[1])
        return np.array([np.vdot(by_entry, part) for part in parts])
    n, embedding = X.shape[0], architecture.embedder(X.shape[1])
    derivatives = DerivativeTiles(architecture, (), _CALLS * n * n // 2)
    spheres, (p, s) = Spheres.embed(embedding, X), embedding.homogeneous(dense(X))
    starts = np.cumsum(embedding.sizes) - embedding.sizes
    # Nodes of one size are stacked: their numbers, their places in p, and their p and s.
    stacks = []
    for size in np.unique(embedding.sizes):
        nodes = np.flatnonzero(embedding.sizes == size)
        places = starts[nodes, None] + np.arange(size)
        stacked = p[:, places].swapaxes(0, 1), s[:, starts[nodes]].T[:, :, None]
        stacks.append((nodes, places, *map(np.ascontiguousarray, stacked)))
    tiles = cut_into_tiles(n, n, derivatives.n_pairs, upper=True)
    totals = np.zeros((min(len(tiles), 16), p.shape[1]))  # Fixed shares, so sums are reproducible.

    def add(total: Array, tile: Tile) -> None:
        i, k = tile
        found = derivatives(spheres[i], spheres[k], _NEAR)
        shape = (-1, *by_entry[tile].shape)
        M, below = found.by_input.reshape(shape) * by_entry[tile], found.below.reshape(shape)
        for nodes, places, p, s in stacks:
            sums = weighted_sums(M[nodes], p[:, i], s[:, i], p[:, k], s[:, k], below[nodes])
            total[places] += sums if i == k else 2 * sums

    def work(share: int) -> None:
        for tile in tiles[share :: len(totals)]:
            add(totals[share], tile)

    run_in_threads(work, range(len(totals)))
    return np.bincount(embedding.columns, totals.sum(axis=0), X.shape[1])
