"""A tile's derivatives by the biases and by the input correlations: the recursion, backwards."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ..._base.memory import slices
from ..._base.types import Array
from ...skeleton.architecture import Architecture
from ...skeleton.layers import INPUTS
from ..loops import loops_for
from ..spheres.pairs import NEAR, Spheres, exact_inputs, gaps_below
from ..spheres.plan import table_cost, tabulate
from ..spheres.recursion import Gaps, add_bias, walk
from ..spheres.table import Table

#: For each free bias fraction, the layers that share it.
BiasGroups = tuple[tuple[int, ...], ...]

#: With more groups than this a table would be larger than the gradient that it serves.
_TABULATED_GROUPS = 16


class Derivatives(NamedTuple):
    """Each has a column per pair of rows."""

    #: Each input node's 1 − ρ.
    below: Array
    kernel: Array
    #: By each group's log β, and by each input node's ρ.
    by_bias: Array
    by_input: Array


class DerivativeTiles:
    """Computes `Derivatives`, by a table if there is one input node and `n_pairs` repay that."""

    def __init__(self, architecture: Architecture, groups: BiasGroups, n_pairs: int) -> None:
        self._architecture, self._groups = architecture, groups
        wiring, self._table = architecture.wiring, None
        #: The pairs in a tile.
        self.n_pairs = _pairs_at_a_time(architecture)
        tabular = wiring.n_inputs == 1 and len(groups) <= _TABULATED_GROUPS
        if tabular and n_pairs * wiring.n_nodes >= table_cost(wiring.n_nodes):
            self._table = _table(replace(architecture, length_scale=()), groups)
            self.n_pairs, self._loops = 2**15, loops_for(n_pairs)

    def __call__(self, x: Spheres, y: Spheres, near: float = NEAR) -> Derivatives:
        below = gaps_below(x, y, near)
        if self._table is None:
            rows = self._directly(exact_inputs(x, y, below))
        else:
            rows = self._table.values(below[0], self._loops)
            if (far := np.flatnonzero(below[0] > 2 - NEAR)).size:  # The table has lost 1 + ρ.
                rows[:, far] = self._directly(exact_inputs(x, y, below, far))
        last = 1 + len(self._groups)
        return Derivatives(below, rows[:1], rows[1:last], rows[last:])

    def _directly(self, inputs: Gaps) -> Array:
        return _rows(self._architecture, self._groups, *inputs)


def kernel_and_slope(architecture: Architecture, below: Array, above: Array) -> Array:
    """Return a chain's kernel and its derivative by ρ, as two rows."""
    return _rows(architecture, (), below, above)


def _pairs_at_a_time(architecture: Architecture) -> int:
    """The backward pass keeps four numbers a node. Depth earns room: each layer costs calls."""
    wiring = architecture.wiring
    room = 2**20 + 2**11 * len(wiring.layers)
    return max(min(2**14, room // (4 * (wiring.n_inputs + wiring.n_nodes))), 1)


@lru_cache(maxsize=4)
def _table(architecture: Architecture, groups: BiasGroups) -> Table:
    names = ["kernel", *map(str, groups), "by_input"]
    functions = partial(_rows, architecture, groups)
    return tabulate(functions, names, np.ones((len(names), 1)), architecture.wiring.n_nodes)


def _rows(architecture: Architecture, groups: BiasGroups, below: Array, above: Array) -> Array:
    """Return the kernel, its derivative by each group, and then by each input node."""
    below, above, parts = np.atleast_2d(below), np.atleast_2d(above), []
    for pairs in slices(below.shape[1], _pairs_at_a_time(architecture)):
        inputs = below[:, pairs], above[:, pairs]
        kernel, by_bias, by_input = _backward(architecture, inputs)
        parts.append(np.vstack([kernel, *(sum(by_bias[i] for i in g) for g in groups), by_input]))
    return np.hstack(parts)


def _backward(architecture: Architecture, inputs: Gaps) -> tuple[Array, dict[int, Array], Array]:
    """Return the kernel, and its derivatives by each layer's log β and by each input node's ρ."""
    wiring, n_pairs = architecture.wiring, inputs[0].shape[1]
    steps = list(walk(architecture, inputs))
    by_kappa, by_ntk_term = (_Zeros(lambda g: (wiring.size(g), n_pairs)) for _ in range(2))
    by_kappa[wiring.output] += 1
    by_ntk_term[wiring.output] += 1
    by_bias = {}
    for i, mean, _ in reversed(steps):
        layer, beta = wiring.layers[i], architecture.biases[i]
        dual = architecture.sigmas[i].dual
        below, above, carried = add_bias(mean, beta)
        slope = dual.slope(below, above)
        by_rho = by_kappa.pop(i) * slope
        by_beta = 0.0
        if carried is not None:
            with np.errstate(divide="ignore", invalid="ignore"):
                # σ̂″ may be infinite at ±1, where ρ is at an extremum and so does not move.
                curvature = np.where((below > 0) & (above > 1e-16), dual.curvature(below, above), 0)
            upstream = by_ntk_term.pop(i)
            by_rho += upstream * (slope + curvature * (1 - below + carried))
            by_beta = -upstream * slope * mean.ntk_term
            layer.spread((1 - beta) * upstream * slope, by_ntk_term)
        by_rho[below == 0] = 0  # Equal rows stay equal; a deep chain would overflow here.
        by_bias[i] = beta * (by_beta + by_rho * mean.below).sum(axis=0)
        layer.spread((1 - beta) * by_rho, by_kappa)
    return steps[-1][2].kernel[0], by_bias, by_kappa[INPUTS]


class _Zeros(dict[int, Array]):
    """Arrays by group, which start as zeros when they are first used."""

    def __init__(self, shape: Callable[[int], tuple[int, int]]) -> None:
        self._shape = shape

    def __missing__(self, group: int) -> Array:
        return self.setdefault(group, np.zeros(self._shape(group)))
