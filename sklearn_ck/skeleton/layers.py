"""Layers: groups of nodes that are wired alike, and the means over their predecessors.

Values on a group of nodes are arrays of shape (nodes, pairs of rows). Groups are numbered by their
layer, and the input nodes are group `INPUTS`.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._base.types import Array, Matrix
from .activation import Activation

INPUTS = -1

#: Along a shorter axis than this, BLAS beats a sparse product although most entries are zero.
_DENSE_AXIS = 100


class Source(NamedTuple):
    """The consecutive nodes start, ..., stop − 1 of a group."""

    group: int
    start: int
    stop: int


@dataclass(frozen=True)
class Dense:
    """One node that reads all of its `sources`."""

    sources: tuple[Source, ...]
    activation: Activation | None

    n_nodes = 1

    @cached_property
    def degree(self) -> int:
        """The number of predecessors."""
        return sum(stop - start for _, start, stop in self.sources)

    def mean(self, values: Mapping[int, Array]) -> Array:
        """Return the mean of the predecessors' values."""
        parts = [values[group][start:stop] for group, start, stop in self.sources]
        if self.degree == 1:
            return parts[0]
        return sum(part.sum(axis=0, keepdims=True) for part in parts) / self.degree

    def spread(self, value: Array, into: Mapping[int, Array]) -> None:
        """Add the transpose of `mean`, applied to `value`, to the predecessors' arrays."""
        for group, start, stop in self.sources:
            into[group][start:stop] += value / self.degree


@dataclass(frozen=True)
class Conv:
    """A grid of nodes, each reading a window of the `grid` of nodes in `group`."""

    group: int
    grid: tuple[int, ...]
    size: tuple[int, ...]
    stride: tuple[int, ...]
    padding: str
    shared: bool
    activation: Activation | None

    @property
    def sources(self) -> tuple[Source, ...]:
        """The nodes that the windows lie on."""
        return (Source(self.group, 0, math.prod(self.grid)),)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The number of positions per axis."""
        return tuple(
            (n - size) // stride + 1 if self.padding == "valid" else -(-n // stride)
            for n, size, stride in zip(self.grid, self.size, self.stride, strict=True)
        )

    @property
    def n_nodes(self) -> int:
        """The number of positions."""
        return math.prod(self.shape)

    @cached_property
    def degree(self) -> int:
        """The largest number of predecessors of a node."""
        return math.prod(int((cells >= 0).sum(axis=1).max()) for cells in self._axis_cells)

    @cached_property
    def cells(self) -> Array:
        """The node under each cell of each window, or −1 on padding: shape (nodes, window)."""
        if len(self.grid) == 1:
            return self._axis_cells[0]
        rows, columns = self._axis_cells[0][:, None, :, None], self._axis_cells[1][:, None, :]
        nodes = np.where((rows < 0) | (columns < 0), -1, rows * self.grid[1] + columns)
        return nodes.reshape(self.n_nodes, -1)

    def mean(self, values: Mapping[int, Array]) -> Array:
        """Return the mean over every window."""
        return _along_axes(self._axis_means, values[self.group])

    def spread(self, value: Array, into: Mapping[int, Array]) -> None:
        """Add the transpose of `mean`, applied to `value`, to the predecessors' array."""
        into[self.group][...] += _along_axes([matrix.T for matrix in self._axis_means], value)

    @cached_property
    def _axis_cells(self) -> list[Array]:
        result = []
        for n, m, size, stride in zip(self.grid, self.shape, self.size, self.stride, strict=True):
            before = max((m - 1) * stride + size - n, 0) // 2
            cells = stride * np.arange(m)[:, None] + np.arange(size) - before
            outside = cells % n if self.padding == "circular" else -1
            result.append(np.where((cells >= 0) & (cells < n), cells, outside))
        return result

    @cached_property
    def _axis_means(self) -> list[Matrix]:
        result = []
        for n, cells in zip(self.grid, self._axis_cells, strict=True):
            counts = (cells >= 0).sum(axis=1)
            entries = np.repeat(1 / counts, counts), cells[cells >= 0], np.r_[0, counts.cumsum()]
            matrix = sparse.csr_array(entries, shape=(len(cells), n))
            result.append(matrix.toarray() if n < _DENSE_AXIS else matrix)
        return result


Layer = Dense | Conv


def _along_axes(matrices: list[Matrix], values: Array) -> Array:
    """Apply one matrix along each axis of the grid that the rows of `values` form."""
    n_pairs, done = values.shape[-1], 1
    for matrix in matrices:
        stack = values.reshape(done, matrix.shape[1], -1)
        values = np.stack([matrix @ s for s in stack]) if sparse.issparse(matrix) else matrix @ stack
        done *= matrix.shape[0]
    return values.reshape(done, n_pairs)
