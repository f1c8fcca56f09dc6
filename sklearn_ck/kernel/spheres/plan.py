"""A skeleton compiled to stages, each of which is one mean and one look-up in a table.

A chain of layers with one predecessor each depends on what it reads through two means alone: the
gap t = 1 − mean κ, and mean θ. In the second it is affine, so four functions of t say it all:

    1 − κ = gap(t)
        θ = offset(t) + factor(t)·mean θ
    κ + θ = kernel(t) + factor(t)·mean θ
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ...skeleton.activations.nonlinearity import Nonlinearity
from ...skeleton.architecture import Architecture
from ...skeleton.layers import INPUTS, Layer
from ..loops import Loops
from .interpolant import N_NODES, Interpolant
from .pairs import NEAR
from .recursion import Nodes, advance
from .table import BREAK_EVEN, Functions, Table

#: A table takes 0.6 MB a function. A plan may fill half of the cache, so that two can alternate.
_CACHED_TABLES = 64

#: Rounding leaves two equal unit vectors a smaller gap than this.
_EQUAL = 1e-13

#: Below this a float loses relative precision.
_TINY = 1e-290

#: A table that is likely to be asked for again counts as used so many times.
_USES = 8

#: The table of a longer chain is filled from an interpolant.
_LONG_CHAIN = 32


class Chain(NamedTuple):
    """All that a table depends on: each layer's σ and β, and which of the two kernels is meant."""

    layers: tuple[tuple[Nonlinearity, float], ...]
    tangent: bool


class Terms(NamedTuple):
    """The four functions of t, each None where a stage has no use for it."""

    gap: Array | None = None
    offset: Array | None = None
    factor: Array | None = None
    kernel: Array | None = None


class Stage(NamedTuple):
    """The mean of `layer`, and then a chain that ends in the group `writes`."""

    layer: Layer
    table: Table
    writes: int
    #: The groups that no later stage reads.
    frees: list[int]


class Plan(NamedTuple):
    """What `run_plan` needs."""

    stages: list[Stage]
    #: Input gaps under this are taken from distances, which do not cancel.
    near: float
    #: A mean gap above this has lost too much of 1 + ρ, so its pair is left to the recursion.
    far: float


def compile_plan(architecture: Architecture, n_pairs: int) -> Plan | None:
    """Return the plan of a kernel, or None if so many pairs would not repay its tables."""
    wiring, tangent, chains = architecture.wiring, architecture.tangent, _chains(architecture)
    uses = _USES if _recurs(architecture) else 1
    if uses * n_pairs * wiring.n_nodes < sum(table_cost(len(layers)) for layers in chains):
        return None
    links = [tuple((architecture.sigmas[i], architecture.biases[i]) for i in c) for c in chains]
    if len(set(links)) > _CACHED_TABLES // 2:
        return None
    steep, stages = tangent or is_steep(architecture), []
    for layers, chain in zip(chains, links, strict=True):
        first, last = layers[0], layers[-1]
        layer = wiring.layers[first]
        fields = ["kernel"] if last == wiring.output else ["gap", *["offset"] * tangent]
        if tangent and any(source.group != INPUTS for source in layer.sources):
            fields.append("factor")
        table = _table(Chain(chain, tangent), tuple(fields), steep)
        stages.append(Stage(layer, table, last, wiring.last_read_by[first]))
    if steep:
        return Plan(stages, NEAR, 2 - NEAR)
    # A gentle kernel needs care only to give equal rows exactly the diagonal's value.
    return Plan(stages, _EQUAL * (wiring.n_inputs == 1), math.inf)


def run_plan(plan: Plan, input_gaps: Array, loops: Loops) -> tuple[Array, Array]:
    """Return the kernel of each pair, and which pairs the tables cannot resolve."""
    gaps, ntk_terms = {INPUTS: input_gaps}, {INPUTS: np.broadcast_to(0.0, input_gaps.shape)}
    unresolved = np.zeros(input_gaps.shape[1], dtype=bool)
    for layer, table, writes, frees in plan.stages:
        t = loops.layer_mean(layer, gaps)
        if plan.far < 2 and t.max() > plan.far:
            unresolved |= (t > plan.far).any(axis=0)
        gap, offset, factor, kernel = Terms(**table(t, loops))
        affine = offset if kernel is None else kernel
        if affine is not None:
            if factor is not None:
                affine += np.multiply(factor, loops.layer_mean(layer, ntk_terms), out=factor)
            ntk_terms[writes] = affine
        if gap is not None:
            gaps[writes] = gap
        for group in frees:
            del gaps[group]
            ntk_terms.pop(group, None)
    assert kernel is not None
    return kernel[0], unresolved


def table_cost(n_layers: int) -> int:
    """Return what the table of so many layers costs, in steps of the recursion."""
    return min(BREAK_EVEN * n_layers, BREAK_EVEN * _LONG_CHAIN + N_NODES * n_layers)


def tabulate(functions: Functions, names: Sequence[str], floors: Array, n_layers: int) -> Table:
    """Return the table of functions that take so many layers of the recursion."""
    if n_layers > _LONG_CHAIN:  # The recursion itself rounds once a layer.
        functions = Interpolant(functions, floors, float(n_layers * np.finfo(np.float64).eps))
    return Table(functions, names, floors)


def is_steep(architecture: Architecture) -> bool:
    """Return whether the conjugate kernel may magnify the rounding in ρ a hundredfold."""
    layers = zip(architecture.sigmas, architecture.biases, strict=True)
    growth = sum(math.log(max((1 - beta) * sigma.steepness, 1)) for sigma, beta in layers)
    return growth > math.log(100)


def _recurs(architecture: Architecture) -> bool:
    """Return whether this is a chain with no number in it that a search could vary."""
    plain = all(sigma.gain == 1 for sigma in architecture.sigmas) and not any(architecture.biases)
    return plain and architecture.wiring.n_inputs == 1


def _chains(architecture: Architecture) -> list[list[int]]:
    """Group the layers: one that is the only reader of its only predecessor joins that one."""
    wiring = architecture.wiring
    readers = Counter(source.group for layer in wiring.layers for source in layer.sources)
    chains: list[list[int]] = []
    ending_at: dict[int, list[int]] = {}
    for i in wiring.order:
        layer = wiring.layers[i]
        group = layer.sources[0].group
        single = layer.n_nodes == layer.degree == wiring.size(group) == readers[group] == 1
        if single and group != INPUTS:
            ending_at[i] = ending_at.pop(group)
        else:
            ending_at[i] = []
            chains.append(ending_at[i])
        ending_at[i].append(i)
    return chains


@lru_cache(maxsize=_CACHED_TABLES)
def _table(chain: Chain, fields: tuple[str, ...], steep: bool) -> Table:
    """Tabulate some `Terms`. What follows a steep kernel's gap magnifies its relative error."""
    floors = np.array([[_TINY if steep and field == "gap" else 1.0] for field in fields])
    return tabulate(partial(_terms, chain, fields), fields, floors, len(chain.layers))


def _terms(chain: Chain, fields: tuple[str, ...], below: Array, above: Array) -> Array:
    """Run the recursion along a chain, from mean θ = 0 and from mean θ = 1."""
    nodes = Nodes(below, above, np.array([[0.0], [1.0]]) if chain.tangent else None)
    for sigma, beta in chain.layers:
        nodes = advance(nodes, sigma, beta)
    from_zero, from_one = np.zeros((2, 1)) if nodes.ntk_term is None else nodes.ntk_term
    terms = Terms(nodes.below, from_zero, from_one - from_zero, 1 - nodes.below + from_zero)
    return np.array([getattr(terms, field) for field in fields])
