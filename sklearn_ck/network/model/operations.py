"""Pool, flatten and normalize on a group's values, forward and backward."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce, singledispatch

import numpy as np
from scipy import sparse

from ..._base.inputs import dense
from ..._base.types import Array, Matrix
from ...skeleton.layers import unknown
from ...skeleton.operations import Flatten, Normalize, Operation, Pool
from .layers import Group, NodeMap

#: Takes the derivative by an operation's result to that by its argument.
Pullback = Callable[[Array], Array]

#: Maps a group's values to their result, and to its pullback.
Action = Callable[[Array], tuple[Array, Pullback]]


@singledispatch
def realise_operation(operation: Operation, group: Group) -> tuple[Action, int]:
    """Return what an operation does to a `group`, and the channels of each node that it leaves."""
    raise unknown(operation, "network")


@realise_operation.register
def _(operation: Pool, group: Group) -> tuple[Action, int]:
    return _Pool(operation, group.channels), group.channels


@realise_operation.register
def _(operation: Flatten, group: Group) -> tuple[Action, int]:
    return partial(_scaled, math.prod(operation.grid) ** -0.5), int(group.offsets[-1])


@realise_operation.register
def _(operation: Normalize, group: Group) -> tuple[Action, int]:
    return partial(_normalised, math.sqrt(group.mass) / group.scale, group.channels), group.channels


class Operations:
    """Those on one `group`. Their `result` is the group as its readers find it."""

    def __init__(self, operations: list[Operation], group: Group) -> None:
        self._steps: list[Action] = []
        for operation in operations:
            action, channels = realise_operation(operation, group)
            self._steps.append(action)
            group = replace(group, offsets=channels * np.arange(math.prod(operation.shape) + 1))
        self.result = group

    def forward(self, values: Matrix) -> tuple[Matrix, list[Pullback]]:
        """Return the result, and the pullbacks with the last operation's first."""
        pullbacks: list[Pullback] = []
        for step in self._steps:
            values, pullback = step(dense(values))
            pullbacks.insert(0, pullback)
        return values, pullbacks


class _Pool:
    def __init__(self, pool: Pool, channels: int) -> None:
        means = reduce(partial(sparse.kron, format="csr"), pool.axis_means)
        self._forward, self._backward = NodeMap(means, channels), NodeMap(means.T, channels)

    def __call__(self, values: Array) -> tuple[Array, Pullback]:
        return self._forward(values), self._backward


def _scaled(factor: float, values: Array) -> tuple[Array, Pullback]:
    return factor * values, lambda delta: factor * delta


def _normalised(norm: float, channels: int, values: Array) -> tuple[Array, Pullback]:
    """Scale each node v to u = v·`norm`/‖v‖, whose derivative drops the part along u."""
    nodes = values.reshape(len(values), -1, channels)
    lengths = np.sqrt(np.einsum("ijk,ijk->ij", nodes, nodes, dtype=np.float64))[:, :, None]
    factors = (norm / np.where(lengths > 0, lengths, np.inf)).astype(values.dtype)
    result = nodes * factors

    def pullback(delta: Array) -> Array:
        by_node = delta.reshape(nodes.shape)
        along = np.einsum("ijk,ijk->ij", by_node, result)[:, :, None] / norm**2
        return ((by_node - along * result) * factors).reshape(delta.shape)

    return result.reshape(values.shape), pullback
