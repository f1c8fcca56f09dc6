"""The recursion that defines both kernels, computed directly on a tile of row pairs.

For an input node κ = ⟨x, y⟩ and θ = 0. For an inner node, with means over its predecessors:

    ρ = (1 − β)·mean κ + β        κ = σ̂(ρ)        θ = σ̂′(ρ)·(ρ + (1 − β)·mean θ)

The conjugate kernel is the output's κ (Definition 4), and the tangent kernel is its κ + θ.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ...skeleton.activations.nonlinearity import Nonlinearity
from ...skeleton.architecture import Architecture
from ...skeleton.layers import INPUTS, Layer

#: 1 − ρ and 1 + ρ on the input nodes.
Gaps = tuple[Array, Array]


class Nodes(NamedTuple):
    """1 − κ, 1 + κ and θ on a group of nodes. θ is None if only κ is wanted."""

    below: Array
    above: Array
    ntk_term: Array | None

    @property
    def kernel(self) -> Array:
        """κ, or κ + θ."""
        return 1 - self.below if self.ntk_term is None else 1 - self.below + self.ntk_term


def add_bias(mean: Nodes, beta: float) -> Nodes:
    """Return 1 − ρ, 1 + ρ and (1 − β)·mean θ."""
    if beta == 0:
        return mean
    ntk_term = None if mean.ntk_term is None else (1 - beta) * mean.ntk_term
    return Nodes((1 - beta) * mean.below, (1 - beta) * mean.above + 2 * beta, ntk_term)


def advance(mean: Nodes, sigma: Nonlinearity, beta: float) -> Nodes:
    """Return a layer's values from the means over its predecessors."""
    below, above, ntk_term = add_bias(mean, beta)
    if ntk_term is not None:
        ntk_term = sigma.dual.slope(below, above) * (1 - below + ntk_term)
    return Nodes(*sigma.dual.value(below, above), ntk_term)


def walk(architecture: Architecture, inputs: Gaps) -> Iterator[tuple[int, Nodes, Nodes]]:
    """Yield each layer's number, the means that it reads and its values, up to the output."""
    ntk_term = np.zeros_like(inputs[0]) if architecture.tangent else None
    wiring, values = architecture.wiring, {INPUTS: Nodes(*inputs, ntk_term)}
    for i in wiring.order:
        mean = _mean(wiring.layers[i], values)
        values[i] = advance(mean, architecture.sigmas[i], architecture.biases[i])
        yield i, mean, values[i]
        for group in wiring.last_read_by[i]:
            del values[group]


def evaluate(architecture: Architecture, inputs: Gaps) -> Array:
    """Return the kernel of each pair."""
    for _, _, values in walk(architecture, inputs):
        output = values
    return output.kernel[0]


@lru_cache(maxsize=16)
def on_equal_rows(architecture: Architecture) -> float:
    """Return the kernel of any row with itself: on spheres it is the same for all."""
    if not architecture.tangent:
        return 1.0
    zero = np.zeros((architecture.wiring.n_inputs, 1))
    with np.errstate(over="ignore", invalid="ignore"):
        value = float(evaluate(architecture, (zero, zero + 2))[0])
    if not value < 1e300:
        raise ValueError(
            f"The tangent kernel overflows at depth={architecture.skeleton.depth}: pass a smaller "
            "depth, a smaller gain or a larger bias_fraction."
        )
    return value


def _mean(layer: Layer, values: Mapping[int, Nodes]) -> Nodes:
    groups = {source.group: values[source.group] for source in layer.sources}
    ntk_terms = {g: nodes.ntk_term for g, nodes in groups.items() if nodes.ntk_term is not None}
    return Nodes(
        layer.mean({g: nodes.below for g, nodes in groups.items()}),
        layer.mean({g: nodes.above for g, nodes in groups.items()}),
        layer.mean(ntk_terms) if ntk_terms else None,
    )
