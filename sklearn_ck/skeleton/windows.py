"""Where the windows of a convolution or a pool lie on a grid of nodes."""

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import sparse

from .._base.checks import check_choice, check_int, invalid, one_or_each
from .._base.types import Array, Matrix

PADDINGS = ("valid", "same", "zeros", "circular")


@dataclass(frozen=True)
class Windows:
    """One window on `grid` for each position."""

    grid: tuple[int, ...]
    size: tuple[int, ...]
    stride: tuple[int, ...]
    padding: str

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
    def cells(self) -> Array:
        """The node under each cell of each window, or −1 on padding: shape (nodes, window)."""
        if len(self.grid) == 1:
            return self.axis_cells[0]
        rows, columns = self.axis_cells[0][:, None, :, None], self.axis_cells[1][:, None, :]
        nodes = np.where((rows < 0) | (columns < 0), -1, rows * self.grid[1] + columns)
        return nodes.reshape(self.n_nodes, -1)

    @cached_property
    def degrees(self) -> Array:
        """The number of cells that each window averages over, as a column."""
        return reduce(np.multiply.outer, self.axis_degrees).reshape(-1, 1)

    @cached_property
    def axis_cells(self) -> list[Array]:
        """Along each axis, the cell at each position and place in the window; −1 on padding."""
        result = []
        for n, m, size, stride in zip(self.grid, self.shape, self.size, self.stride, strict=True):
            before = max((m - 1) * stride + size - n, 0) // 2
            cells = stride * np.arange(m)[:, None] + np.arange(size) - before
            outside = cells % n if self.padding == "circular" else -1
            result.append(np.where((cells >= 0) & (cells < n), cells, outside))
        return result

    @cached_property
    def axis_degrees(self) -> list[Array]:
        """`degrees` along each axis. Padding counts only where it stands for zeros."""
        return [((cells >= 0) | (self.padding == "zeros")).sum(axis=1) for cells in self.axis_cells]

    @cached_property
    def axis_means(self) -> list[Matrix]:
        """For each axis, the sparse matrix that takes the mean over every window."""
        result = []
        for n, cells, degrees in zip(self.grid, self.axis_cells, self.axis_degrees, strict=True):
            at, places = np.nonzero(cells >= 0)
            indices = at.astype(np.int32), cells[at, places].astype(np.int32)
            result.append(sparse.csr_array((1 / degrees[at], indices), (len(cells), n)))
        return result


def read_windows(
    grid: tuple[int, ...], size: Any, stride: Any, padding: Any
) -> tuple[tuple[int, ...], tuple[int, ...], str]:
    """Return the checked size, stride and padding of windows on `grid`."""
    sizes = one_or_each("size", size, len(grid), "axis", lambda n: check_int("size", n))
    strides = one_or_each("stride", stride, len(grid), "axis", lambda n: check_int("stride", n))
    padding = check_choice("padding", padding, PADDINGS)
    if padding in ("valid", "circular") and any(k > n for k, n in zip(sizes, grid, strict=True)):
        raise invalid("size", size, f"a window no larger than the grid {grid}, or padding='same'")
    return sizes, strides, padding
