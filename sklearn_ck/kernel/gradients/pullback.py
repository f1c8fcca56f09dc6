"""The gradient of Σ G∘K by each feature's log length scale, in n²d time and no n × n × d array."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..._base.inputs import dense
from ..._base.threads import run_in_threads
from ..._base.types import Array, Matrix
from ...skeleton.architecture import Architecture
from ...skeleton.embedding import Embedding
from ..gram import Tile, compute_gram, cut_into_tiles, store
from ..spheres.pairs import Spheres
from .derivatives import Derivatives, DerivativeTiles
from .differences import by_differences
from .scales import weighted_sums

#: Above this, an inner product gives 1 − ρ to ten digits, which is plenty for an optimiser. Once
#: few features matter, many pairs are nearer than a Gram matrix's threshold.
_NEAR = 1e-6


def gram_and_pullback(
    architecture: Architecture, X: Matrix, n_calls: int
) -> tuple[Array, Callable[[Array], Array]]:
    """Return K(X, X), and the map from a symmetric G to ∂/∂log ℓ of Σ G∘K.

    `n_calls` like this one will share any table.
    """
    if not architecture.on_spheres:
        gram = compute_gram(architecture, X, None, n_calls=n_calls)
        return gram, partial(_by_differences, architecture, X)
    n, embedding = X.shape[0], architecture.embedder(X.shape[1])
    derivatives = DerivativeTiles(architecture, (), n_calls * n * n // 2)
    spheres, tiles = Spheres.embed(embedding, X), cut_into_tiles(n, n, derivatives.n_pairs, True)
    kept: dict[int, Derivatives] = {}

    def derive(t: int) -> Derivatives:
        return kept.get(t) or derivatives(spheres[tiles[t][0]], spheres[tiles[t][1]], _NEAR)

    def fill(t: int) -> None:
        kept[t], (i, k) = derive(t), tiles[t]
        store(gram, gram, tiles[t], kept[t].kernel.reshape(gram[i, k].shape), i == k)

    if architecture.wiring.n_inputs == 1:  # One pass serves both. More nodes are too many to keep.
        gram = np.empty((n, n))
        run_in_threads(fill, range(len(tiles)))
    else:
        gram = compute_gram(architecture, X, None, n_calls=n_calls)
    return gram, partial(_by_tiles, embedding, X, tiles, derive)


def _by_differences(architecture: Architecture, X: Matrix, by_entry: Array) -> Array:
    parts = by_differences(architecture, X, (), X.shape[1])
    return np.array([np.vdot(by_entry, part) for part in parts])


def _by_tiles(
    embedding: Embedding,
    X: Matrix,
    tiles: list[Tile],
    derive: Callable[[int], Derivatives],
    by_entry: Array,
) -> Array:
    (p, s), sizes = embedding.homogeneous(dense(X)), embedding.sizes
    starts, distinct = sizes.cumsum() - sizes, sorted(set(sizes.tolist()))
    # Nodes of one size are stacked: their numbers, their places in p, and their p and s.
    stacks: list[tuple[Any, ...]] = []
    for size in distinct:
        nodes = np.flatnonzero(sizes == size) if len(distinct) > 1 else slice(None)  # No copies.
        places = starts[nodes, None] + np.arange(size)
        stacked = p[:, places].swapaxes(0, 1), s[:, starts[nodes]].T[:, :, None]
        stacks.append((nodes, places, *map(np.ascontiguousarray, stacked)))
    totals = np.zeros((min(len(tiles), 16), p.shape[1]))  # Fixed shares, so sums are reproducible.

    def add(total: Array, t: int) -> None:
        (i, k), found = tiles[t], derive(t)
        shape = (-1, *by_entry[i, k].shape)
        M, below = found.by_input.reshape(shape) * by_entry[i, k], found.below.reshape(shape)
        for nodes, places, p, s in stacks:
            sums = weighted_sums(M[nodes], p[:, i], s[:, i], p[:, k], s[:, k], below[nodes])
            total[places] += sums if i == k else 2 * sums

    def work(share: int) -> None:
        for t in range(share, len(tiles), len(totals)):
            add(totals[share], t)

    run_in_threads(work, range(len(totals)))
    return np.bincount(embedding.columns, totals.sum(axis=0), X.shape[1])
