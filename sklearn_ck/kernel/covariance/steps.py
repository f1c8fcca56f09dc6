"""A skeleton as steps, each with its linear map L on the covariances C(p, q) of pairs of positions.

    shared conv       Σ over the window's places δ of C(p + δ, q + δ) / √(n_p·n_q)
    unshared conv     the same where p = q, and 0 elsewhere
    dense, flatten    the mean over p of C(p, p)
    pool              the sum over both windows / (n_p·n_q)

Each is a product of one map per axis, so only those are ever built. A line is a grid of one column.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ...skeleton.layers import INPUTS, Conv, Layer, Source
from ...skeleton.operations import Flatten, Normalize, Operation, Pool
from ...skeleton.wiring import Wiring

#: For each pair (p, q) on an axis, a row of the pairs that it reads, and their weights.
Reading = tuple[Array, Array, Array]

#: Maps an axis and pairs on it to what they read.
Map = Callable[[int, Array, Array], Reading]


class Term(NamedTuple):
    """`share` times a map of an earlier step's values, or of its pre-activations for a `skip`."""

    reads: int
    map: Map
    share: float = 1.0
    skip: bool = False


class Step(NamedTuple):
    """A layer or an operation. Steps are numbered in order, and the inputs are step `INPUTS`."""

    part: Layer | Operation
    terms: list[Term]
    #: The layer's number in the skeleton, and None for an operation.
    layer: int | None = None

    @property
    def needs_variances(self) -> bool:
        """Whether more than a linear map is applied."""
        return self.layer is not None or isinstance(self.part, Normalize)


def as_rectangle(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the height and the width of a grid."""
    return (*shape, 1)[:2]


def list_steps(wiring: Wiring) -> list[Step]:
    """Return the steps of a skeleton, each after those that it reads."""
    steps: list[Step] = []
    made_by, read_from = dict[int, int](), dict[int, int]()
    for group in (INPUTS, *wiring.order):
        if group != INPUTS:
            layer = wiring.layers[group]
            fraction = layer.skip.fraction if layer.skip else 0.0
            terms = [
                Term(read_from[source.group], _layer_map(wiring, layer, source), 1 - fraction)
                for source in layer.sources
            ]
            if layer.skip:
                terms.append(Term(made_by[layer.skip.layer], identity, fraction, skip=True))
            made_by[group] = len(steps)
            steps.append(Step(layer, terms, group))
        for operation in wiring.after(group):
            steps.append(Step(operation, [Term(len(steps) - 1, _operation_map(operation))]))
        read_from[group] = len(steps) - 1
    return steps


def identity(axis: int, p: Array, q: Array) -> Reading:
    """Read each pair itself."""
    return p[:, None], q[:, None], np.ones((len(p), 1))


def _layer_map(wiring: Wiring, layer: Layer, source: Source) -> Map:
    if isinstance(layer, Conv):
        return partial(_convolve, layer)
    grid = as_rectangle(wiring.shape(source.group))
    # Only a line is ever read in part.
    rows = range(grid[0]) if grid[1] > 1 else range(source.start, source.stop)
    return partial(_trace, (rows, range(grid[1])), 1 / layer.degree)


def _operation_map(operation: Operation) -> Map:
    if isinstance(operation, Flatten):
        height, width = as_rectangle(operation.grid)
        return partial(_trace, (range(height), range(width)), 1 / (height * width))
    return partial(_pool, operation) if isinstance(operation, Pool) else identity


def _trace(spans: tuple[range, range], weight: float, axis: int, p: Array, q: Array) -> Reading:
    nodes = np.tile(spans[axis], (len(p), 1))
    return nodes, nodes, np.full(nodes.shape, weight if axis == 0 else 1.0)


def _convolve(conv: Conv, axis: int, p: Array, q: Array) -> Reading:
    if axis == len(conv.grid):
        return identity(axis, p, q)
    cells, n = conv.axis_cells[axis], conv.axis_degrees[axis]
    weights = (conv.shared | (p == q)) / np.sqrt(n[p] * n[q])
    return cells[p], cells[q], weights[:, None] * ((cells[p] >= 0) & (cells[q] >= 0))


def _pool(pool: Pool, axis: int, p: Array, q: Array) -> Reading:
    if axis == len(pool.grid):
        return identity(axis, p, q)
    cells, n, size = pool.axis_cells[axis], pool.axis_degrees[axis], pool.size[axis]
    left, right = np.repeat(cells[p], size, axis=1), np.tile(cells[q], size)
    return left, right, ((left >= 0) & (right >= 0)) / (n[p] * n[q])[:, None]
