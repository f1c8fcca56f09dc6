"""Layers: groups of nodes that are wired alike, and the means over their predecessors.

Values on a group of nodes are arrays of shape (nodes, pairs of rows). Groups are numbered by their
layer, and the input nodes are group `INPUTS`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from .activation import Activation
from .windows import Windows

INPUTS = -1


class Source(NamedTuple):
    """The consecutive nodes start, ..., stop − 1 of a group."""

    group: int
    start: int
    stop: int


class Skip(NamedTuple):
    """z ← √γ·z′ + √(1 − γ)·z, for the pre-activations z′ of an earlier `layer`."""

    layer: int
    fraction: float


class Layer(ABC):
    """What the rest of the package may ask of any layer. Each kind is a frozen dataclass."""

    #: Its own activation or None, and its `Skip` or None.
    activation: Any
    skip: Any
    #: The nodes that it reads, as a tuple of `Source`, and the most that one of its own reads.
    sources: Any
    degree: Any
    #: The positions per axis, and their number.
    shape: Any
    n_nodes: Any
    #: Whether it slides over a grid. If so, `axis_means` is `mean` as a sparse matrix per axis.
    slides = False
    axis_means: Any
    #: Whether all of its nodes have the same weights and bias.
    shared: Any
    #: Whether it reads zeros beyond the border, which lowers the variance there.
    reads_zeros: Any = False

    @abstractmethod
    def mean(self, values: Mapping[int, Array]) -> Array:
        """Return for each node the mean of its predecessors' values."""

    @abstractmethod
    def spread(self, value: Array, into: Mapping[int, Array]) -> None:
        """Add the transpose of `mean`, applied to `value`, to the predecessors' arrays."""


@dataclass(frozen=True)
class Dense(Layer):
    """One node that reads all of its `sources`."""

    sources: tuple[Source, ...]
    activation: Activation | None
    skip: Skip | None = None

    shape = (1,)
    n_nodes = 1
    shared = True

    @cached_property
    def degree(self) -> int:
        """The number of predecessors."""
        return sum(stop - start for _, start, stop in self.sources)

    def mean(self, values: Mapping[int, Array]) -> Array:
        parts = [values[group][start:stop] for group, start, stop in self.sources]
        if self.degree == 1:
            return parts[0]
        return reduce(np.add, (part.sum(axis=0, keepdims=True) for part in parts)) / self.degree

    def spread(self, value: Array, into: Mapping[int, Array]) -> None:
        for group, start, stop in self.sources:
            into[group][start:stop] += value / self.degree


@dataclass(frozen=True)
class Conv(Windows, Layer):
    """A grid of nodes, each reading a window of the `grid` of nodes in `group`."""

    group: int
    shared: bool
    activation: Activation | None
    skip: Skip | None = None

    slides = True

    @property
    def reads_zeros(self) -> bool:
        return self.padding == "zeros"

    @property
    def sources(self) -> tuple[Source, ...]:
        """The nodes that the windows lie on."""
        return (Source(self.group, 0, math.prod(self.grid)),)

    @cached_property
    def degree(self) -> int:
        """The largest number of predecessors of a node."""
        return int(self.degrees.max())

    def mean(self, values: Mapping[int, Array]) -> Array:
        total = self._window_sums(values[self.group].reshape(*self.grid, -1))
        return np.multiply(total, self._shares, out=total)

    def spread(self, value: Array, into: Mapping[int, Array]) -> None:
        shares = (value * self._shares).reshape(*self.shape, -1)
        target = into[self.group].reshape(*self.grid, -1)
        for positions, cells in self._shifts:
            target[cells] += shares[positions]

    def _window_sums(self, values: Array) -> Array:
        """Sum a grid of values over every window, one axis after the other."""
        for axis, (m, shifts) in enumerate(zip(self.shape, self._axis_shifts, strict=True)):
            lines = values.swapaxes(0, axis)
            values = np.empty((*values.shape[:axis], m, *values.shape[axis + 1 :]))
            total = values.swapaxes(0, axis)
            whole = [lines[cells] for at, cells in shifts if at == slice(0, m)][:2]
            first, second, *_ = (*whole, 0.0, 0.0)
            np.add(first, second, out=total)
            for positions, cells in shifts[len(whole) :]:
                total[positions] += lines[cells]
        return values.reshape(self.n_nodes, -1)

    @cached_property
    def _shifts(self) -> list[tuple[Any, ...]]:
        """Blocks of positions, each with the cells that it sees at one place in the window."""
        return [tuple(zip(*axes, strict=True)) for axes in product(*self._axis_shifts)]

    @cached_property
    def _shares(self) -> Array | float:
        return 1 / self.degrees if self.padding == "same" else 1 / self.degree

    @cached_property
    def _axis_shifts(self) -> list[list[tuple[slice, slice]]]:
        """`_shifts` along each axis, the longest first."""
        result = []
        for cells, stride in zip(self.axis_cells, self.stride, strict=True):
            shifts = []
            for seen in cells.T:
                inside = np.flatnonzero(seen >= 0)
                wraps = np.flatnonzero(np.diff(seen[inside]) != stride) + 1
                for run in np.split(inside, wraps) if inside.size else ():
                    first, last = run[0], run[-1]
                    at = slice(first, last + 1)
                    shifts.append((at, slice(seen[first], seen[last] + 1, stride)))
            result.append(sorted(shifts, key=lambda shift: shift[0].start - shift[0].stop))
        return result


def unknown(part: object, side: str) -> NotImplementedError:
    """Return the error for a layer or an operation that one side has no rule for."""
    return NotImplementedError(
        f"The {side} has no rule for {type(part).__name__}: register one, as the page on "
        "contributing shows."
    )
