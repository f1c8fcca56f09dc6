"""Two ways to compute a tile of the Gram matrix: by the recursion, and through its tables."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .._base.types import Array
from ..skeleton.architecture import Architecture
from ..skeleton.layers import INPUTS, Dense, Layer
from ..skeleton.nonlinearity import Nonlinearity
from .pairs import NEAR, Spheres, exact_inputs, gaps_below
from .recursion import Nodes, advance, evaluate
from .table import BREAK_EVEN, Table

Chain = tuple[tuple[Nonlinearity, float], ...]

_MAX_TABLES = 64


class DirectTiles:
    """The recursion itself, for calls too small to repay a table."""

    def __init__(self, architecture: Architecture, tangent: bool) -> None:
        self.architecture, self.tangent = architecture, tangent
        self.n_pairs = min(2**15, 2**18 // architecture.wiring.most_live_nodes)

    def __call__(self, x: Spheres, y: Spheres) -> Array:
        """Return the kernel of each pair, in row-major order."""
        inputs = exact_inputs(x, y, gaps_below(x, y, NEAR), self.tangent)
        return evaluate(self.architecture, inputs)


@dataclass
class _Stage:
    """A layer, and the nodes with one predecessor each that follow it up to group `last`."""

    layer: Layer
    chain: list[tuple[Nonlinearity, float]]
    last: int
    #: The groups that no later stage reads.
    finished: list[int]

    @property
    def reads_theta(self) -> bool:
        return any(source.group != INPUTS for source in self.layer.sources)


class TabulatedTiles:
    """The recursion with each chain of layers replaced by one look-up."""

    def __init__(self, architecture: Architecture, tangent: bool, stages: list[_Stage]) -> None:
        self.architecture, self.tangent = architecture, tangent
        self.n_pairs = min(2**18, 2**19 // architecture.wiring.most_live_nodes)
        self._stages = stages
        self._steep = tangent or is_steep(architecture)
        roles = ["ratio" if self._steep else "gap"] * (len(stages) - 1) + ["kernel"]
        self._tables = [
            _table(tuple(stage.chain), role, tangent, stage.reads_theta)
            for stage, role in zip(stages, roles, strict=True)
        ]
        # A gentle kernel needs care only to give equal rows exactly the diagonal's value.
        self._near = NEAR if self._steep else 1e-13 * (architecture.wiring.n_inputs == 1)

    def __call__(self, x: Spheres, y: Spheres) -> Array:
        """Return the kernel of each pair, in row-major order."""
        inputs = gaps_below(x, y, self._near)
        belows = {INPUTS: inputs}
        thetas = {INPUTS: np.broadcast_to(0.0, inputs.shape)}
        opposite = np.zeros(inputs.shape[1], dtype=bool)
        for stage, table in zip(self._stages, self._tables, strict=True):
            mean = stage.layer.mean(belows)
            if self._steep and mean.max() > 2 - NEAR:
                opposite |= (mean > 2 - NEAR).any(axis=0)
            values = table(mean)
            theta = values[-1]
            if self.tangent and stage.reads_theta:
                theta = values[-2]
                theta += values[-1] * stage.layer.mean(thetas)
            if stage is not self._stages[-1]:
                if self._steep:
                    values[0] *= mean
                belows[stage.last], thetas[stage.last] = values[0], theta
            for group in stage.finished:
                del belows[group], thetas[group]
        result = values[0, 0]
        if self._steep and opposite.any():  # 1 − ρ alone cannot resolve these pairs.
            pairs = np.flatnonzero(opposite)
            exact = exact_inputs(x, y, inputs, self.tangent, pairs)
            result[pairs] = evaluate(self.architecture, exact)
        return result


def choose_tiles(
    architecture: Architecture, tangent: bool, n_pairs: int
) -> DirectTiles | TabulatedTiles:
    """Return the faster way for `n_pairs`. No cache has a say, so results are reproducible."""
    wiring = architecture.wiring
    if n_pairs * wiring.n_nodes >= BREAK_EVEN * len(wiring.layers):
        stages = _stages(architecture)
        if len({tuple(stage.chain) for stage in stages}) <= _MAX_TABLES // 2:
            return TabulatedTiles(architecture, tangent, stages)
    return DirectTiles(architecture, tangent)


def is_steep(architecture: Architecture) -> bool:
    """Return whether the conjugate kernel may magnify the rounding in ρ a hundredfold."""
    layers = zip(architecture.sigmas, architecture.biases, strict=True)
    growth = sum(math.log(max((1 - beta) * act.steepness, 1)) for act, beta in layers)
    return growth > math.log(100)


def _stages(architecture: Architecture) -> list[_Stage]:
    wiring = architecture.wiring
    readers = Counter(source.group for layer in wiring.layers for source in layer.sources)
    stages: list[_Stage] = []
    ending_at: dict[int, _Stage] = {}
    for i in wiring.order:
        layer = wiring.layers[i]
        group = layer.sources[0].group
        if isinstance(layer, Dense) and layer.degree == readers[group] == 1 and group != INPUTS:
            stage = ending_at.pop(group)
        else:
            stage = _Stage(layer, [], i, wiring.last_read_by[i])
            stages.append(stage)
        stage.chain.append((architecture.sigmas[i], architecture.biases[i]))
        stage.last, ending_at[i] = i, stage
    return stages


@lru_cache(maxsize=_MAX_TABLES)
def _table(chain: Chain, role: str, tangent: bool, reads_theta: bool) -> Table:
    """Tabulate a chain, whose θ is an offset plus a factor times the mean θ that it reads.

    The first row is the "kernel", the "gap" 1 − κ, or the "ratio" (1 − κ)/(1 − ρ), which preserves
    relative precision. The offset follows unless the kernel includes it, and then the factor.
    """

    def functions(below: Array, above: Array) -> Array:
        if role == "ratio":
            below = np.maximum(below, 1e-100)
        nodes = Nodes(below, above, np.array([[0.0], [1.0]]) if tangent else None)
        for activation, beta in chain:
            nodes = advance(nodes, activation, beta)
        if role == "kernel":
            rows = [np.atleast_2d(nodes.kernel)[0]]
        else:
            rows = [nodes.below / below if role == "ratio" else nodes.below]
        if nodes.ntk_term is not None:
            offset, factor = nodes.ntk_term[0], nodes.ntk_term[1] - nodes.ntk_term[0]
            rows += [offset] * (role != "kernel") + [factor] * reads_theta
        return np.array(rows)

    return Table(functions, relative=role == "ratio")
