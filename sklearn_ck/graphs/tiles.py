"""The kernel between two batches of graphs, by the recursion on covariances.

One batch's nodes are the first axis of a block, and the other's the second. Each layer's map is

    L(C) = P·C·P′ᵀ + Σ over the edge labels ℓ of P_ℓ·C·P′_ℓᵀ,

and the two readouts are the pool that closes the block.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._base.inputs import dense
from .._base.types import Array
from ..kernel.covariance.plan import Band, plan_segments
from ..kernel.covariance.recursion import Covariances, Deviations, Recursion
from ..kernel.covariance.steps import Step
from ..kernel.loops import Loops
from ..skeleton.activations.moments import correlation
from .batches import Batch, require_finite
from .network import GraphNetwork


class Side(NamedTuple):
    """A batch, ready to stand on either axis of a block."""

    batch: Batch
    #: On the first axis and on the second.
    bands: tuple[Band, Band]
    deviations: tuple[Deviations, Deviations]
    #: The root of each graph's kernel with itself.
    norms: Array


def prepare(network: GraphNetwork, loops: Loops, batch: Batch) -> Side:
    """Take a batch with itself, which tells its nodes' deviations and its graphs' norms."""
    side, own = _with_itself(network, loops, batch)
    require_finite(own.diagonal(), batch)
    side.norms[:] = np.sqrt(np.maximum(own.diagonal(), 0))
    return side


def among_nodes(network: GraphNetwork, loops: Loops, batch: Batch) -> Array:
    """Return the kernel of each of a batch's nodes with each, before the readout."""
    each_value = sparse.csr_array(sparse.identity(batch.maps[-1].shape[0]))
    own = _with_itself(network, loops, batch._replace(readout=each_value))[1]
    require_finite(own.diagonal().max(keepdims=True), batch)
    return ((own + own.T) / 2)[np.ix_(batch.values, batch.values)]


def _with_itself(network: GraphNetwork, loops: Loops, batch: Batch) -> tuple[Side, Array]:
    anywhere, graphs = np.zeros(1, np.int64), np.arange(batch.readout.shape[0], dtype=np.int32)
    maps = {k: [P] for k, P in enumerate(batch.maps)}
    down = {k: (np.arange(P.shape[0]), anywhere) for k, P in enumerate(batch.maps)}
    across = {k: pairs[::-1] for k, pairs in down.items()}
    rows, columns = (Band(pairs, maps, anywhere, batch.readout, graphs) for pairs in (down, across))
    side = Side(batch, (rows, columns), ({}, {}), np.empty(len(graphs)))
    return side, _run(network, _WithItself(network, loops, side, side), side, side)


def compute(network: GraphNetwork, loops: Loops, x: Side, y: Side, unit: float) -> Array:
    """Return the kernel of each graph of `x` with each of `y`. `unit` is the typical norm."""
    values = _run(network, _Between(network, loops, x, y), x, y)
    if not network.normalize:
        return values
    normalised = correlation(values, np.outer(x.norms, y.norms))
    return normalised if network.normalize is True else (normalised + values / unit / unit) / 2


class _Between(Recursion):
    """The recursion between two batches, with the terms of the edge labels that both have."""

    def __init__(self, network: GraphNetwork, loops: Loops, x: Side, y: Side) -> None:
        super().__init__(network.architecture, loops, (1, 1), x.deviations[0], y.deviations[1])
        self._sides, self._add_mix = (x, y), loops.add_mix

    def linear(
        self, step: Step, values: dict[int, tuple[Covariances, Covariances]], *more: Any
    ) -> Covariances:
        assert step.layer is not None
        state, (_, read) = super().linear(step, values, *more), values[step.terms[0].reads]
        left, right = (side.batch.by_label[step.layer] for side in self._sides)
        for label in sorted(left.keys() & right.keys()):
            (rows, A), (columns, B) = left[label], right[label]
            for part, total in zip(read, state, strict=True):
                self._add_mix(A, B, part, total, rows, columns)
        return state


class _WithItself(_Between):
    """In the block of a batch with itself, the variances are the diagonal."""

    def note_deviations(self, k: int, Z: Array) -> None:
        deviations = np.sqrt(np.maximum(Z[:, :, 0].diagonal(), 0))
        left, right = self._sides[0].deviations
        left[k], right[k] = deviations[:, None, None], deviations[None, :, None]


def _run(network: GraphNetwork, recursion: Recursion, x: Side, y: Side) -> Array:
    (chain,) = plan_segments(network.architecture.wiring, False)
    shape = len(x.norms), len(y.norms)
    segment = chain._replace(bands=[[x.bands[0]], [y.bands[1]]], shape=shape)
    n_states = 1 + network.architecture.tangent
    with np.errstate(over="ignore", invalid="ignore"):
        C = _inner_products(network, x.batch, y.batch)[:, :, None]
        return recursion.run([segment], lambda *_: [C] * n_states, n_states)[-1][:, :, 0]


def _inner_products(network: GraphNetwork, x: Batch, y: Batch) -> Array:
    if x.inputs.ndim == 2:
        return dense(x.inputs @ y.inputs.T)
    own, shared = network.one_hot
    return own**2 * (x.inputs[:, None] == y.inputs) + shared**2
