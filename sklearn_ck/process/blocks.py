"""Blocks of rows that are neighbours under the learned kernel, and the blocks of a new row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances_argmin

from .._base.memory import slices
from .._base.spectrum import Spectrum
from .._base.state import Versioned
from .._base.types import Array
from .kernel import TableKernel
from .rows import Rows

#: The map has so many coordinates, which come from so many rows.
_COORDINATES, _ANCHORS = 32, 128

#: k-means sees so many rows for each centre, so often.
_SEEN, _ROUNDS = 64, 8

#: So many blocks share a new row, by this power of how much nearer they are than the next.
_SHARING, _SHARPNESS = 2, 3

#: A block may be this many times the size that was asked for.
LARGEST = 1.5


@dataclass(frozen=True)
class Atlas(Versioned):
    """A map of the rows by the principal components of S, with a centre for each block."""

    anchors: Rows
    axes: Array
    centres: Array

    def shares(self, kernel: TableKernel, X: Rows) -> sparse.csc_array:
        """Return each row's share in each block. It changes continuously, and sums to 1."""
        k = min(_SHARING, len(self.centres) - 1)
        blocks, shares = np.empty((len(X), k), int), np.empty((len(X), k))
        for rows in slices(len(X), 2**20 // max(len(self.centres), _ANCHORS)):
            points = kernel.inner(X[rows], self.anchors) @ self.axes
            squares = np.square(self.centres).sum(axis=1) - 2 * points @ self.centres.T
            nearest = np.argpartition(squares, k)[:, : k + 1]
            squares = np.take_along_axis(squares, nearest, axis=1)
            blocks[rows], shares[rows] = (
                nearest[:, :k],
                (squares[:, k:] - squares[:, :k]) ** _SHARPNESS + 1e-30,
            )
        shares /= shares.sum(axis=1, keepdims=True)
        cells = shares.ravel(), blocks.ravel(), k * np.arange(len(X) + 1)
        return sparse.csr_array(cells, shape=(len(X), len(self.centres))).tocsc()


def partition(
    kernel: TableKernel, X: Rows, size: int, rng: np.random.Generator
) -> tuple[Atlas, list[Array]]:
    """Split more than `size` rows into blocks of about that many, by k-means."""
    order = rng.permutation(len(X))
    anchors = X[order[:_ANCHORS]]
    values, vectors = Spectrum.of(kernel.inner(anchors, anchors)).resolved()
    axes = (vectors / np.sqrt(values.T))[:, -_COORDINATES:]
    points = np.vstack([kernel.inner(X[rows], anchors) @ axes for rows in slices(len(X), 2**12)])
    n_blocks = -(-len(X) // size)
    seen = points[order[: _SEEN * n_blocks]]
    blocks = _halved(seen, np.arange(len(seen)), _SEEN * 2**0.5)
    for _ in range(_ROUNDS):
        blocks = _nearest(seen, _centres(seen, blocks))
    blocks = _nearest(points, _centres(seen, blocks))
    blocks = [part for block in blocks for part in _halved(points, block, LARGEST * size)]
    return Atlas(anchors, axes, _centres(points, blocks)), blocks


def _centres(points: Array, blocks: list[Array]) -> Array:
    return np.array([points[block].mean(axis=0) for block in blocks])


def _nearest(points: Array, centres: Array) -> list[Array]:
    labels = pairwise_distances_argmin(points, centres)
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _halved(points: Array, block: Array, most: float) -> list[Array]:
    """Cut a block in two across its longest axis, until no part has more than `most` rows."""
    if len(block) <= most:
        return [block]
    centred = points[block] - points[block].mean(axis=0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    halves = np.array_split(block[np.argsort(along, kind="stable")], 2)
    return [part for half in halves for part in _halved(points, half, most)]
