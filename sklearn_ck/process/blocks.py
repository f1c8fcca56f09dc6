"""Blocks of rows that are neighbours under the learned kernel, and the blocks of a new row.

This is k-means on the principal components of S. Neither those nor the landmarks see a rare level
of a category, so its rows also draw each other into one block.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._base.memory import slices
from .._base.spectrum import Spectrum
from .._base.types import Array
from .._stored.formats import Versioned
from .kernel import TableKernel
from .rows import Rows

#: The map has so many coordinates, which come from so many rows.
_COORDINATES, _ANCHORS = 32, 128

#: k-means sees so many rows for each centre, so often. Then all rows have so many turns.
_SEEN, _ROUNDS, _TURNS = 64, 8, 4

#: A level is rare with up to so many rows. Together they draw as this many times its weight w.
_RARE, _PULL = 64, 4

#: So many blocks share a new row, by this power of how much nearer they are than the next.
_SHARING, _SHARPNESS = 2, 3

#: A block may be this many times the size that was asked for.
LARGEST = 1.5


@dataclass(frozen=True)
class Atlas(Versioned):
    """A map of the rows, with a centre for each block."""

    anchors: Rows
    axes: Array
    centres: Array
    #: The rare levels' keys in rising order, and how much each draws towards each block.
    levels: Array
    pulls: sparse.csr_array

    def shares(self, kernel: TableKernel, X: Rows) -> sparse.csc_array:
        """Return each row's share in each block. It changes continuously, and sums to 1."""
        k = min(_SHARING, len(self.centres) - 1)
        blocks, shares = np.empty((len(X), k), int), np.empty((len(X), k))
        points, pulls = (
            _points(kernel, X, self.anchors, self.axes),
            _has(X, self.levels) @ self.pulls,
        )
        for rows, distances in _distances(points, self.centres, pulls):
            each, least = np.arange(len(distances)), np.empty((len(distances), k))
            for j in range(k):  # Several times as fast as a partition.
                blocks[rows, j] = nearest = distances.argmin(axis=1)
                least[:, j], distances[each, nearest] = distances[each, nearest], np.inf
            shares[rows] = (distances.min(axis=1, keepdims=True) - least) ** _SHARPNESS + 1e-30
        shares /= shares.sum(axis=1, keepdims=True)
        cells = shares.ravel(), blocks.ravel(), k * np.arange(len(X) + 1)
        return sparse.csr_array(cells, shape=(len(X), len(self.centres))).tocsc()


def partition(
    kernel: TableKernel, X: Rows, size: int, rng: np.random.Generator
) -> tuple[Atlas, list[Array]]:
    """Split more than `size` rows into blocks of about that many."""
    order = rng.permutation(len(X))
    anchors = X[order[:_ANCHORS]]
    values, vectors = Spectrum.of(kernel.inner(anchors, anchors)).resolved()
    axes = (vectors / np.sqrt(values.T))[:, -_COORDINATES:]
    points = _points(kernel, X, anchors, axes)
    seen = points[order[: _SEEN * -(-len(X) // size)]]
    blocks = _cut(seen, np.arange(len(seen)), _SEEN)
    for _ in range(_ROUNDS):
        blocks = _members(_nearest(seen, _centres(seen, blocks)))
    centres = _centres(seen, blocks)
    labels = _nearest(points, centres)

    levels, strengths = _rare_levels(kernel, X)
    has = _has(X, levels)
    for _ in range(
        _TURNS if len(levels) else 0
    ):  # Half of the rows at a time, or pairs would swap.
        moving = np.flatnonzero(rng.random(len(X)) < 0.5)
        homes = _one_hot(labels, len(centres))
        own = homes[moving] * (has[moving] @ strengths)[:, None]
        pulls = sparse.csr_array((has.T @ homes) * strengths[:, None])
        labels[moving] = _nearest(points[moving], centres, has[moving] @ pulls - own)

    parts = [_cut(points, b, size) if len(b) > LARGEST * size else [b] for b in _members(labels)]
    blocks = [block for part in parts for block in part]
    for label, block in enumerate(blocks):
        labels[block] = label
    pulls = sparse.csr_array((has.T @ _one_hot(labels, len(blocks))) * strengths[:, None])
    return Atlas(anchors, axes, _centres(points, blocks), levels, pulls), blocks


def _points(kernel: TableKernel, X: Rows, anchors: Rows, axes: Array) -> Array:
    return np.vstack([kernel.inner(X[rows], anchors) @ axes for rows in slices(len(X), 2**10)])


def _keys(X: Rows) -> Array:
    """Return a number for each group's level. A rank, which is at most 1, has the number −1."""
    n_groups = X.marks.shape[1]
    return np.where(X.marks > 1, X.marks.astype(np.int64) * n_groups + np.arange(n_groups), -1)


def _rare_levels(kernel: TableKernel, X: Rows) -> tuple[Array, Array]:
    """Return their keys, and how much one row of each draws."""
    keys = _keys(X)
    levels, counts = np.unique(keys[keys >= 0], return_counts=True)
    levels, counts = levels[counts <= _RARE], counts[counts <= _RARE]
    weights = kernel.weights[0, X.lines.shape[1] + levels % max(X.marks.shape[1], 1)]
    return levels, _PULL * weights / (counts + 1)


def _has(X: Rows, levels: Array) -> sparse.csr_array:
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
