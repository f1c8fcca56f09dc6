"""A skeleton as steps, each with its linear map L on the covariances C(p, q) of pairs of positions.

    shared conv       Σ over the window's places δ of C(p + δ, q + δ) / √(n_p·n_q)
    unshared conv     the same where p = q, and 0 elsewhere
    dense, flatten    the mean over p of C(p, p)
    pool              the sum over both windows / (n_p·n_q)

Each is a product of one map per axis, so only those are ever built. A line is a grid of one column.
"""

import math
from collections.abc import Callable
from functools import partial, singledispatch
from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ...skeleton.layers import INPUTS, Conv, Dense, Layer, Source, unknown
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


class Rule(NamedTuple):
    """What a layer or an operation does to the covariances of one group that it reads."""

    map: Map
    #: The weights that the map has on all pairs, summed over the axes; 0 if they are few.
    n_weights: int = 0


class Step(NamedTuple):
    """A layer or an operation. Steps are numbered in order, and the inputs are step `INPUTS`."""

    shape: tuple[int, ...]
    terms: list[Term]
    n_weights: int
    #: The layer's number in the skeleton, and None for an operation.
    layer: int | None = None
    #: Whether more than a linear map is applied.
    needs_variances: bool = True
    pools: bool = False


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
            rules = [covariance_rule(layer, wiring.shape(s.group), s) for s in layer.sources]
            terms = [
                Term(read_from[source.group], rule.map, 1 - fraction)
                for source, rule in zip(layer.sources, rules, strict=True)
            ]
            if layer.skip:
                terms.append(Term(made_by[layer.skip.layer], identity, fraction, skip=True))
            made_by[group] = len(steps)
            steps.append(Step(layer.shape, terms, sum(rule.n_weights for rule in rules), group))
        for part in wiring.after(group):
            grid = steps[-1].shape if steps else wiring.grid
            rule = covariance_rule(part, grid, Source(group, 0, math.prod(grid)))
            terms = [Term(len(steps) - 1, rule.map)]
            steps.append(Step(part.shape, terms, rule.n_weights, None, part.normalizes, part.pools))
        read_from[group] = len(steps) - 1
    return steps


def identity(axis: int, p: Array, q: Array) -> Reading:
    """Read each pair itself."""
    return p[:, None], q[:, None], np.ones((len(p), 1))


@singledispatch
def covariance_rule(part: Layer | Operation, grid: tuple[int, ...], source: Source) -> Rule:
    """Return the kernel's rule for a part that reads the `source` nodes of a `grid`."""
    raise unknown(part, "kernel")


@covariance_rule.register
def _(part: Dense, grid: tuple[int, ...], source: Source) -> Rule:
    height, width = as_rectangle(grid)
    # Only a line is ever read in part.
    rows = range(height) if width > 1 else range(source.start, source.stop)
    return Rule(partial(_trace, (rows, range(width)), 1 / part.degree))


@covariance_rule.register
def _(part: Conv, grid: tuple[int, ...], source: Source) -> Rule:
    return Rule(
        partial(_convolve, part), sum(n * n * k for n, k in zip(part.shape, part.size, strict=True))
    )


@covariance_rule.register
def _(part: Pool, grid: tuple[int, ...], source: Source) -> Rule:
    return Rule(
        partial(_pool, part), sum((n * k) ** 2 for n, k in zip(part.shape, part.size, strict=True))
    )


@covariance_rule.register
def _(part: Flatten, grid: tuple[int, ...], source: Source) -> Rule:
    height, width = as_rectangle(grid)
    return Rule(partial(_trace, (range(height), range(width)), 1 / (height * width)))


@covariance_rule.register
def _(part: Normalize, grid: tuple[int, ...], source: Source) -> Rule:
    return Rule(identity)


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
