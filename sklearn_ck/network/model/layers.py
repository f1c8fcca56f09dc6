"""The linear part of each kind of layer (Definition 2): its weights, and products with them.

A group's values are a matrix with a row per example, and the neurons of one node after another
along it. They are the unscaled φ(gain·z): the factor that makes them σ(z) rides on the products
that read them, where it is free.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, singledispatch
from typing import Any

import numpy as np
from scipy import sparse

from ..._base.inputs import dense
from ..._base.types import Array, Matrix
from ...skeleton.layers import INPUTS, Conv, Dense, Layer, unknown
from .blas import product, product_with_transpose
from .parameters import Gradient


@dataclass(frozen=True)
class Group:
    """How a group's values are laid out."""

    #: Node i has the columns offsets[i]:offsets[i + 1].
    offsets: Array
    #: s_u: the expected squared norm of a node's values. It is the width, and 1 for an input.
    mass: int
    #: The factor that the values still lack.
    scale: float

    @property
    def channels(self) -> int:
        """The values of one node of a grid."""
        return int(self.offsets[1])


class NodeMap:
    """A sparse matrix on the nodes of every example, as one product."""

    def __init__(self, matrix: Matrix, channels: int) -> None:
        self._matrix, self._channels = matrix, channels
        self._batches: dict[int, Matrix] = {}

    def __call__(self, values: Array) -> Array:
        """Return a row of new nodes for each example."""
        n = len(values)
        if n not in self._batches:
            self._batches[n] = sparse.block_diag([self._matrix] * n, "csr", values.dtype)
        return (self._batches[n] @ values.reshape(-1, self._channels)).reshape(n, -1)


@singledispatch
def realise_layer(layer: Layer, groups: Mapping[int, Group], width: int) -> Any:
    """Return the linear part of a layer: an object with the members of `DenseLinear`."""
    raise unknown(layer, "network")


@realise_layer.register(Dense)
class DenseLinear:
    """One node. Its weights have a row per neuron read, in the order of the predecessors."""

    def __init__(self, layer: Dense, groups: Mapping[int, Group], width: int) -> None:
        self._parts: list[tuple[int, slice, slice, float]] = []
        self._masses, n_rows = [], 0
        for group, start, stop in layer.sources:
            first, last = groups[group].offsets[[start, stop]].tolist()
            rows = slice(n_rows, n_rows + last - first)
            self._parts.append((group, slice(first, last), rows, groups[group].scale))
            self._masses.append(layer.degree * groups[group].mass)
            n_rows = rows.stop
        self.shapes: tuple[tuple[int, ...], ...] = (n_rows, width), (width,)
        #: For each gradient, its rows of the coefficients and their variance.
        self.slots: list[tuple[slice, Any]] = [
            (part[2], 1 / mass) for part, mass in zip(self._parts, self._masses, strict=True)
        ]
        self.fan_in = sum((stop - start) * groups[g].mass for g, start, stop in layer.sources)
        #: Numbers held, and multiplications made, per example.
        self.size, self.work = width, n_rows * width
        #: How often an example uses each weight, and the numbers in its own gradient where that
        #: cannot be kept as two factors.
        self.uses, self.gradient_size = 1, 0

    def variances(self) -> Array:
        """Return 1/(|in(v)|·s_u) for each weight, in a shape that broadcasts."""
        counts = [rows.stop - rows.start for _, _, rows, _ in self._parts]
        return 1 / np.repeat(self._masses, counts)[:, None]

    def forward(self, values: Mapping[int, Matrix], coefs: Array) -> tuple[Array, Any]:
        """Return the weighted sums, and what `backward` needs."""
        total: Any = None
        read = []
        for group, columns, rows, scale in self._parts:
            a = values[group]
            if columns.stop - columns.start < a.shape[1]:
                a = a[:, columns]
            z = product(a, coefs[rows], scale) if type(a) is np.ndarray else a @ coefs[rows]
            total = z if total is None else total + z
            read.append(a)
        return total, read

    def backward(
        self, delta: Array, read: Any, coefs: Array, deltas: "Deltas", slot: int
    ) -> Iterator[Gradient]:
        """Pass ∂loss/∂sums on to the predecessors, and yield the gradients from `slot` on."""
        for k, ((group, _, rows, scale), a) in enumerate(zip(self._parts, read, strict=True)):
            if group != INPUTS:
                deltas.add(group, product_with_transpose(delta, coefs[rows], deltas.gains[group]))
            yield Gradient(slot + k, scale, a, delta)


@realise_layer.register(Conv)
class ConvLinear:
    """A grid of nodes. A filter has a row per cell of the window and, within it, per channel."""

    def __init__(self, layer: Conv, groups: Mapping[int, Group], width: int) -> None:
        self._layer, self._source = layer, groups[layer.group]
        self._channels, window = self._source.channels, math.prod(layer.size)
        positions = () if layer.shared else (layer.n_nodes,)
        self.shapes = (*positions, window * self._channels, width), (*positions, width)
        self.fan_in = window * self._source.mass
        mass = self.fan_in if layer.shared else layer.degrees[:, :, None] * self._source.mass
        self.slots: list[tuple[slice, Any]] = [(slice(None), 1 / mass)]
        self.size = layer.n_nodes * (width + window * self._channels)
        self.work = layer.n_nodes * width * window * self._channels
        self.uses = layer.n_nodes if layer.shared else 1
        self.gradient_size = window * self._channels * width

    def variances(self) -> Array:
        """Return 1/(|in(v)|·s_u) for each weight, in a shape that broadcasts."""
        layer = self._layer
        if layer.shared:
            return np.array(1 / (math.prod(layer.size) * self._source.mass))
        inside = np.repeat(layer.cells >= 0, self._channels, axis=1)
        return (inside / (layer.degrees * self._source.mass))[:, :, None]

    def forward(self, values: Mapping[int, Matrix], coefs: Array) -> tuple[Array, Any]:
        """Return the weighted sums, and what `backward` needs."""
        patches = self._patches(dense(values[self._layer.group]))
        n = len(patches)
        if self._layer.shared:
            z = product(patches.reshape(-1, patches.shape[2]), coefs, self._source.scale)
        else:
            z = np.empty((n, *self.shapes[1]), patches.dtype)
            np.matmul(patches.swapaxes(0, 1), coefs, out=z.swapaxes(0, 1))
            z *= self._source.scale
        return z.reshape(n, -1), patches

    def backward(
        self, delta: Array, patches: Any, coefs: Array, deltas: "Deltas", slot: int
    ) -> Iterator[Gradient]:
        """Pass ∂loss/∂sums on to the predecessors, and yield the filters' gradient."""
        layer = self._layer
        if layer.shared:
            delta = delta.reshape(-1, coefs.shape[1])
            if layer.group != INPUTS:
                by_patch = product_with_transpose(delta, coefs, deltas.gains[layer.group])
                deltas.add(layer.group, self._scatter(by_patch.reshape(patches.shape)))
            yield Gradient(slot, self._source.scale, patches.reshape(len(delta), -1), delta)
        else:
            delta = delta.reshape(len(delta), layer.n_nodes, -1).swapaxes(0, 1)
            if layer.group != INPUTS:
                by_patch = (deltas.gains[layer.group] * delta) @ coefs.swapaxes(1, 2)
                deltas.add(layer.group, self._scatter(by_patch.swapaxes(0, 1)))
            yield Gradient(slot, self._source.scale, patches.swapaxes(0, 1), delta)

    def _patches(self, values: Array) -> Array:
        """Return what each node reads, in shape (examples, nodes, window·channels)."""
        layer = self._layer
        nodes = values.reshape(len(values), -1, self._channels)
        patches = nodes.take(layer.cells, axis=1, mode="wrap")
        if layer.padding in ("same", "zeros"):
            patches[:, self._border] *= self._factors[self._border, :, None].astype(patches.dtype)
        return patches.reshape(len(values), layer.n_nodes, -1)

    @cached_property
    def _scatter(self) -> NodeMap:
        """The transpose of `_patches`."""
        cells = self._layer.cells.ravel()
        places = np.maximum(cells, 0), np.arange(cells.size)
        shape = len(self._source.offsets) - 1, cells.size
        return NodeMap(sparse.csr_array((self._factors.ravel(), places), shape), self._channels)

    @cached_property
    def _factors(self) -> Array:
        """For each cell: 0 on padding, and √(window/|in(v)|) under a shared filter."""
        layer = self._layer
        boost = np.sqrt(math.prod(layer.size) / layer.degrees) if layer.shared else 1.0
        return (layer.cells >= 0) * boost

    @cached_property
    def _border(self) -> Array:
        """The nodes whose window hangs over the border."""
        return np.flatnonzero((self._layer.cells < 0).any(axis=1))


class Deltas(dict[int, Array]):
    """For each group, ∂loss/∂σ times its `gains` entry: times φ′, that is ∂loss/∂z."""

    def __init__(self, gains: Mapping[int, float]) -> None:
        self.gains = gains

    def add(self, group: int, delta: Array) -> None:
        """Add one reader's contribution."""
        self[group] = self[group] + delta if group in self else delta
