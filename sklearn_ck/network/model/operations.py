"""Pool, flatten and normalize on a group's values, forward and backward."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

import numpy as np
from scipy import sparse

from ..._base.inputs import dense
from ..._base.types import Array, Matrix
from ...skeleton.operations import Flatten, Operation, Pool
from .layers import Group, NodeMap

#: Takes the derivative by an operation's result to that by its argument.
Pullback = Callable[[Array], Array]


class Operations:
    """Those on one `group`. Their `result` is the group as its readers find it."""

    def __init__(self, operations: list[Operation], group: Group) -> None:
        self._steps: list[Callable[[Array], tuple[Array, Pullback]]] = []
        for operation in operations:
            channels = int(group.offsets[1])
            if isinstance(operation, Pool):
                self._steps.append(_Pool(operation, channels))
            elif isinstance(operation, Flatten):
                self._steps.append(partial(_scaled, math.prod(operation.grid) ** -0.5))
                channels = int(group.offsets[-1])
            else:
                norm = math.sqrt(group.mass) / group.scale
                self._steps.append(partial(_normalised, norm, channels))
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
