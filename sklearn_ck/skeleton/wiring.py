"""A skeleton's nodes and edges, as the rest of this package reads them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from .._base.checks import invalid
from .layers import INPUTS, Layer
from .operations import Operation
from .parsing import InputBlocks, check_node_count


@dataclass(frozen=True)
class Wiring:
    """A grid of input nodes, and the layers and operations on it."""

    grid: tuple[int, ...]
    columns: InputBlocks | None = None
    layers: tuple[Layer, ...] = ()
    #: The layers' numbers, each after those that it reads. The last is the output.
    order: tuple[int, ...] = field(default=(), compare=False)
    n_nodes: int = 0
    #: Each with the group that it acts on.
    operations: tuple[tuple[int, Operation], ...] = ()

    @property
    def n_inputs(self) -> int:
        """The number of input nodes."""
        return math.prod(self.grid)

    @property
    def output(self) -> int:
        """The group that nothing reads yet."""
        return self.order[-1] if self.order else INPUTS

    def after(self, group: int) -> list[Operation]:
        """Return the operations on a group, in their order."""
        return [operation for target, operation in self.operations if target == group]

    def shape(self, group: int) -> tuple[int, ...]:
        """Return the positions per axis of a group, as its readers find it."""
        if operations := self.after(group):
            return operations[-1].shape
        return self.grid if group == INPUTS else self.layers[group].shape

    def size(self, group: int) -> int:
        """Return the number of nodes in a group, as its readers find it."""
        return math.prod(self.shape(group))

    @cached_property
    def pooled(self) -> bool:
        """Whether the kernel needs pairs of different positions."""
        return any(operation.pools for _, operation in self.operations)

    @cached_property
    def beyond_paper(self) -> list[str]:
        """The names of what this has beyond Definition 1."""
        names = [type(operation).__name__.lower() for _, operation in self.operations]
        names += ["skip" for layer in self.layers if layer.skip]
        names += ["padding='zeros'" for layer in self.layers if layer.reads_zeros]
        return list(dict.fromkeys(names))

    @cached_property
    def only_averages(self) -> bool:
        """Whether each node's input is just the mean of its predecessors."""
        return not (self.operations or any(a.skip or a.reads_zeros for a in self.layers))

    @cached_property
    def depths(self) -> dict[int, int]:
        """The length of the longest path to each group."""
        depths = {INPUTS: 0}
        for i in self.order:
            depths[i] = 1 + max(depths[source.group] for source in self.layers[i].sources)
        return depths

    @cached_property
    def last_read_by(self) -> dict[int, list[int]]:
        """For each layer, the groups that no later layer reads."""
        last = {source.group: i for i in self.order for source in self.layers[i].sources}
        result: dict[int, list[int]] = {i: [] for i in self.order}
        for group, i in last.items():
            result[i].append(group)
        return result

    @cached_property
    def most_live_nodes(self) -> int:
        """The most nodes whose values are needed at the same time."""
        live = most = self.n_inputs
        for i in self.order:
            live += self.size(i)
            most = max(most, live)
            live -= sum(map(self.size, self.last_read_by[i]))
        return most

    def skipped_to(self, skip: int, layer: Layer) -> int:
        """Return the number of the layer that is `skip` before a new one, if it can be mixed in."""
        if skip > len(self.order):
            raise invalid("skip", skip, f"at most the number of earlier layers, {len(self.order)}")
        earlier = self.order[-skip]
        if any(self.after(i) for i in self.order[-skip:]):
            raise invalid("skip", skip, "one that crosses no pool, flatten or normalize")
        if self.layers[earlier].shape != layer.shape:
            shapes = f"{self.layers[earlier].shape} and {layer.shape}"
            wanted = f"one between layers of equal shape, not {shapes}; padding='zeros' keeps it"
            raise invalid("skip", skip, wanted)
        return earlier

    def extended(self, layers: Sequence[Layer]) -> Wiring:
        """Return this wiring with more layers on top."""
        n_nodes = self.n_nodes + sum(layer.n_nodes for layer in layers)
        check_node_count(n_nodes, "inner")
        order = (*self.order, *range(len(self.layers), len(self.layers) + len(layers)))
        return replace(self, layers=(*self.layers, *layers), order=order, n_nodes=n_nodes)

    def followed_by(self, operation: Operation) -> Wiring:
        """Return this wiring with an operation on its output."""
        return replace(self, operations=(*self.operations, (self.output, operation)))
