"""Blocks of rows that are neighbours under the learned kernel, and the blocks of a new row.

This is k-means on the principal components of S. Neither those nor the landmarks see a rare level
of a category, so its rows also draw each other into one block.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..._base.memory import slices
from ..._base.spectrum import Spectrum
from ..._base.types import Array
from ..._stored.plain import Record
from ..kernel.features import Features
from ..kernel.inner_product import InnerProduct
from ..kernel.table_kernel import loops_between
from ..plan import LARGEST_BLOCK

#: The principal components that are kept, and the rows from which they come.
N_COMPONENTS, N_ANCHORS = 32, 128

#: The rows that k-means sees for each centre, and its rounds on those.
ROWS_PER_CENTRE, N_ROUNDS = 64, 8

#: The rounds in which the rows of rare levels then draw each other.
N_PULLING_ROUNDS = 4

#: A level is rare with up to so many rows.
RARE_ROWS = 64

#: Together they draw as this many times the weight w of their column.
PULL = 4

#: So many blocks share a new row, by this power of how much nearer they are than the next.
N_SHARING, SHARING_POWER = 2, 3


@dataclass(frozen=True)
class Atlas(Record, tag="atlas"):
    """A map of the rows under an inner product, with a centre for each block."""

    inner: InnerProduct
    anchors: Features
    axes: Array
    centres: Array
    #: The rare levels' keys in rising order.
    levels: Array
    #: How much each draws towards each block, as the three arrays of a CSR matrix.
    pulls: tuple[Array, Array, Array]

    def members(self, X: Features) -> Iterator[tuple[int, Array, Array]]:
        """Yield each block that has a share in some rows, their indices, and those shares."""
        shares = self.shares(X)
        for b in np.flatnonzero(np.diff(shares.indptr)).tolist():
            part = slice(*shares.indptr[b : b + 2])
            yield b, shares.indices[part], shares.data[part]

    def shares(self, X: Features) -> sparse.csc_array:
        """Return each row's share in each block. It changes continuously, and sums to 1."""
        k = min(N_SHARING, len(self.centres) - 1)
        blocks, shares = np.empty((len(X), k), int), np.empty((len(X), k))
        points = _points(self.inner, X, self.anchors, self.axes)
        for rows, distances in _distances(points, self.centres, _has(X, self.levels) @ self._pulls):
            each, least = np.arange(len(distances)), np.empty((len(distances), k))
            for j in range(k):  # Several times as fast as a partition.
                blocks[rows, j] = nearest = distances.argmin(axis=1)
                least[:, j], distances[each, nearest] = distances[each, nearest], np.inf
            shares[rows] = (distances.min(axis=1, keepdims=True) - least) ** SHARING_POWER + 1e-30
        shares /= shares.sum(axis=1, keepdims=True)
        cells = shares.ravel(), blocks.ravel(), k * np.arange(len(X) + 1)
        return sparse.csr_array(cells, shape=(len(X), len(self.centres))).tocsc()

    @cached_property
    def _pulls(self) -> sparse.csr_array:
        return sparse.csr_array(self.pulls, shape=(len(self.levels), len(self.centres)))


#: The map, and the numbers of each block's rows.
Partition = tuple[Atlas, list[Array]]


def partition(inner: InnerProduct, X: Features, size: int, rng: np.random.Generator) -> Partition:
    """Split more than `size` rows into blocks of about that many."""
    order = rng.permutation(len(X))
    anchors = X[order[:N_ANCHORS]]
    values, vectors = Spectrum.of(
        inner.gram(anchors, anchors, loops_between(anchors, anchors))
    ).resolved()
    axes = (vectors / np.sqrt(values.T))[:, -N_COMPONENTS:]
    points = _points(inner, X, anchors, axes)
    seen = points[order[: ROWS_PER_CENTRE * -(-len(X) // size)]]
    blocks = _cut(seen, np.arange(len(seen)), ROWS_PER_CENTRE)
    for _ in range(N_ROUNDS):
        blocks = _members(_nearest(seen, _centres(seen, blocks)))
    centres = _centres(seen, blocks)
    labels = _nearest(points, centres)

    levels, strengths = _rare_levels(inner, X)
    has = _has(X, levels)
    for _ in range(N_PULLING_ROUNDS if len(levels) else 0):
        moving = np.flatnonzero(rng.random(len(X)) < 0.5)  # Half at a time, or pairs would swap.
        homes = _one_hot(labels, len(centres))
        own = homes[moving] * (has[moving] @ strengths)[:, None]
        pulls = sparse.csr_array((has.T @ homes) * strengths[:, None])
        labels[moving] = _nearest(points[moving], centres, has[moving] @ pulls - own)

    largest = LARGEST_BLOCK * size
    parts = [_cut(points, b, size) if len(b) > largest else [b] for b in _members(labels)]
    blocks = [block for part in parts for block in part]
    for label, block in enumerate(blocks):
        labels[block] = label
    pulls = sparse.csr_array((has.T @ _one_hot(labels, len(blocks))) * strengths[:, None])
    arrays = pulls.data, pulls.indices, pulls.indptr
    return Atlas(inner, anchors, axes, _centres(points, blocks), levels, arrays), blocks


def _points(inner: InnerProduct, X: Features, anchors: Features, axes: Array) -> Array:
    loops, parts = loops_between(X, anchors), slices(len(X), 2**10)
    return np.vstack([inner.gram(X[rows], anchors, loops) @ axes for rows in parts])


def _keys(X: Features) -> Array:
    """Return a number for each category's level. A level that was never seen has −1."""
    n_groups = X.codes.shape[1]
    return np.maximum(X.codes.astype(np.int64) * n_groups + np.arange(n_groups), -1)


def _rare_levels(inner: InnerProduct, X: Features) -> tuple[Array, Array]:
    """Return their keys, and how much one row of each draws."""
    levels, counts = np.unique(_keys(X), return_counts=True)
    levels, counts = levels[counts <= RARE_ROWS], counts[counts <= RARE_ROWS]
    weights = inner.weights[levels % max(X.codes.shape[1], 1) - X.codes.shape[1]]
    return levels, PULL * weights / (counts + 1)


def _has(X: Features, levels: Array) -> sparse.csr_array:
    """Return which of the `levels` each row has."""
    keys = _keys(X)
    places = np.searchsorted(levels, keys)
    rows, groups = np.nonzero(np.append(levels, -2)[places] == keys)
    cells = np.ones(len(rows)), (rows, places[rows, groups])
    return sparse.csr_array(cells, shape=(len(X), len(levels)))


def _one_hot(labels: Array, n: int) -> sparse.csr_array:
    cells = np.ones(len(labels)), labels, np.arange(len(labels) + 1)
    return sparse.csr_array(cells, shape=(len(labels), n), copy=True)


def _distances(
    points: Array, centres: Array, pulls: sparse.csr_array | None
) -> Iterator[tuple[slice, Array]]:
    """Yield some rows' squared distances to the centres, less their own norms and the `pulls`."""
    norms = np.square(centres).sum(axis=1)
    for rows in slices(len(points), 2**17 // len(centres)):
        distances = points[rows] @ (-2 * centres.T)
        distances += norms
        if pulls is not None and pulls.nnz:
            distances -= pulls[rows].toarray()
        yield rows, distances


def _nearest(points: Array, centres: Array, pulls: sparse.csr_array | None = None) -> Array:
    return np.concatenate([d.argmin(axis=1) for _, d in _distances(points, centres, pulls)])


def _centres(points: Array, blocks: list[Array]) -> Array:
    return np.array([points[block].mean(axis=0) for block in blocks])


def _members(labels: Array) -> list[Array]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _cut(points: Array, block: Array, size: int) -> list[Array]:
    """Cut a block across its longest axis, again and again, into even parts of at most `size`."""
    n_parts = -(-len(block) // size)
    if n_parts == 1:
        return [block]
    centred = points[block] - points[block].mean(axis=0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    sides = np.split(
        block[np.argsort(along, kind="stable")], [n_parts // 2 * len(block) // n_parts]
    )
    return [part for side in sides for part in _cut(points, side, size)]
