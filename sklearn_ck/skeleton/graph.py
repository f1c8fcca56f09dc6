"""The computation skeleton (Definition 1)."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from .._base.checks import check_bool, check_choice, check_int, invalid, one_or_each
from .._base.state import State, migrate, stamp
from .activation import Activation
from .layers import INPUTS, Conv, Dense, Layer, Source
from .parsing import Columns, check_node_count, optional_activation, read_columns, read_graph, wire

MAX_DEPTH = 10_000

#: The name, positional and keyword arguments of a call that builds a skeleton.
Call = tuple[str, tuple[Any, ...], dict[str, Any]]


@dataclass(frozen=True)
class Wiring:
    """A skeleton's nodes and edges, as the rest of this package reads them."""

    grid: tuple[int, ...]
    columns: Columns | None = None
    layers: tuple[Layer, ...] = ()
    #: The layers' numbers, each after those that it reads. The last is the output.
    order: tuple[int, ...] = field(default=(), compare=False)
    n_nodes: int = 0

    @property
    def n_inputs(self) -> int:
        """The number of input nodes."""
        return math.prod(self.grid)

    @property
    def output(self) -> int:
        """The group that nothing reads yet."""
        return self.order[-1] if self.order else INPUTS

    def size(self, group: int) -> int:
        """Return the number of nodes in a group."""
        return self.n_inputs if group == INPUTS else self.layers[group].n_nodes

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

    def extended(self, layers: Sequence[Layer]) -> Wiring:
        """Return this wiring with more layers on top."""
        n_nodes = self.n_nodes + sum(layer.n_nodes for layer in layers)
        check_node_count(n_nodes, "inner")
        order = (*self.order, *range(len(self.layers), len(self.layers) + len(layers)))
        return replace(self, layers=(*self.layers, *layers), order=order, n_nodes=n_nodes)


class Skeleton:
    """The DAG that defines both a kernel and a family of networks (Definition 1).

    Start from `fully_connected`, `grid` or `from_graph`. A skeleton is an immutable value: `conv`
    and `dense` return a new one. A layer that names no activation takes the `activation` of the
    kernel or network that it is given to.

    Examples
    --------
    >>> from sklearn_ck import Skeleton
    >>> skeleton = Skeleton.grid(28, 28).conv(5, stride=2).conv(3).dense()
    >>> skeleton
    Skeleton.grid(28, 28).conv(5, stride=2).conv(3).dense()
    >>> skeleton.n_inputs, skeleton.n_nodes, skeleton.depth, skeleton.comp
    (784, 245, 3, 22500)
    """

    _wiring: Wiring
    _calls: tuple[Call, ...]

    def __init__(self) -> None:
        raise TypeError("Call Skeleton.fully_connected, Skeleton.grid or Skeleton.from_graph.")

    @classmethod
    def fully_connected(
        cls, depth: int = 3, activation: str | Activation | Sequence[Any] | None = None
    ) -> Skeleton:
        """Return a chain of layers on one input node, which holds the whole row.

        Parameters
        ----------
        depth : int, default=3
            The number of hidden layers, from 1 to 10,000.
        activation : str, Activation or sequence of them, optional
            The activation of all layers, or of each.

        Returns
        -------
        Skeleton
            The chain.
        """
        depth = check_int("depth", depth, high=MAX_DEPTH)
        each = one_or_each("activation", activation, depth, "layer", optional_activation)
        layers = [Dense((Source(i - 1, 0, 1),), act) for i, act in enumerate(each)]
        named = _brief(each[0]) if len(set(each)) == 1 else [_brief(act) for act in each]
        call = _call("fully_connected", depth, activation=(named, None))
        return cls._make(Wiring((1,)).extended(layers), (call,))

    @classmethod
    def grid(cls, *shape: int) -> Skeleton:
        """Return a line or a rectangle of input nodes, to put layers on.

        A row is cut into equal consecutive blocks, one per node, so images are row-major with
        their channels last.

        Parameters
        ----------
        *shape : int
            The length, or the height and the width.

        Returns
        -------
        Skeleton
            The input nodes alone.
        """
        if len(shape) not in (1, 2):
            raise invalid("shape", shape, "one or two sizes; channels are read from the data")
        shape = tuple(check_int("shape", n) for n in shape)
        check_node_count(math.prod(shape), "input")
        return cls._make(Wiring(shape), (_call("grid", *shape),))

    @classmethod
    def from_graph(
        cls,
        graph: Mapping[str, tuple[str | Activation | None, Sequence[int | str]]],
        columns: Sequence[Sequence[int]] | None = None,
    ) -> Skeleton:
        """Return any DAG with one output. Each inner node is a layer, in the order given.

        Parameters
        ----------
        graph : dict
            Maps the name of each inner node to its activation (or None) and its predecessors:
            integers for input nodes, strings for inner nodes.
        columns : list of lists of int, optional
            The columns of each input node; the highest is the rows' last. By default a row is cut
            into equal consecutive blocks.

        Returns
        -------
        Skeleton
            The DAG.

        Examples
        --------
        >>> from sklearn_ck import Skeleton
        >>> Skeleton.from_graph({"a": ("tanh", [0, 1]), "out": ("relu", ["a", 0])}).depth
        2
        """
        nodes = read_graph(graph)
        n_inputs, layers, order = wire(nodes)
        blocks = read_columns(columns, n_inputs)
        plain = {name: (_brief(act), reads) for name, (act, reads) in nodes.items()}
        call = _call("from_graph", plain, columns=(blocks and list(map(list, blocks)), None))
        return cls._make(Wiring((n_inputs,), blocks, layers, order, len(layers)), (call,))

    def conv(
        self,
        size: int | Sequence[int],
        stride: int | Sequence[int] = 1,
        padding: str = "valid",
        activation: str | Activation | None = None,
        shared: bool = True,
    ) -> Skeleton:
        """Add a convolutional layer: one node for each position of a window.

        Parameters
        ----------
        size : int or one per axis
            The extent of the window.
        stride : int or one per axis, default=1
            The distance between positions.
        padding : {"valid", "same", "circular"}, default="valid"
            The last two give ceil(n / stride) positions per axis. Under "same" a border node has
            fewer predecessors, and "circular" wraps around.
        activation : str or Activation, optional
            The layer's own activation.
        shared : bool, default=True
            Whether a network uses one filter at all positions. The kernel is the same.

        Returns
        -------
        Skeleton
            The longer skeleton.
        """
        wiring = self._wiring
        last = wiring.layers[wiring.output] if wiring.layers else None
        if isinstance(last, Dense):
            raise ValueError("conv needs a grid: call it after Skeleton.grid or another conv.")
        grid = wiring.grid if last is None else last.shape
        sizes = one_or_each("size", size, len(grid), "axis", lambda n: check_int("size", n))
        strides = one_or_each("stride", stride, len(grid), "axis", lambda n: check_int("stride", n))
        padding = check_choice("padding", padding, ("valid", "same", "circular"))
        if padding != "same" and any(k > n for k, n in zip(sizes, grid, strict=True)):
            raise invalid(
                "size", size, f"a window no larger than the grid {grid}, or padding='same'"
            )
        act, shared = optional_activation(activation), check_bool("shared", shared)
        call = _call(
            "conv",
            _one_if_equal(sizes),
            stride=(_one_if_equal(strides), 1),
            padding=(padding, "valid"),
            activation=(_brief(act), None),
            shared=(shared, True),
        )
        layer = Conv(wiring.output, grid, sizes, strides, padding, shared, act)
        return self._make(wiring.extended([layer]), (*self._calls, call))

    def dense(self, activation: str | Activation | None = None) -> Skeleton:
        """Add one node that reads every node of the last layer.

        Parameters
        ----------
        activation : str or Activation, optional
            The layer's own activation.

        Returns
        -------
        Skeleton
            The longer skeleton.
        """
        wiring, act = self._wiring, optional_activation(activation)
        layer = Dense((Source(wiring.output, 0, wiring.size(wiring.output)),), act)
        call = _call("dense", activation=(_brief(act), None))
        return self._make(wiring.extended([layer]), (*self._calls, call))

    @property
    def n_inputs(self) -> int:
        """The number of input nodes, n."""
        return self._wiring.n_inputs

    @property
    def n_nodes(self) -> int:
        """The number of inner nodes, which the paper calls the size of the skeleton."""
        return self._wiring.n_nodes

    @property
    def depth(self) -> int:
        """The length of the longest path."""
        return self._wiring.depths[self._wiring.output]

    @property
    def comp(self) -> int:
        """comp(S): the product, over the depths, of the largest in-degree at that depth."""
        degrees: dict[int, int] = {}
        for i, layer in enumerate(self._wiring.layers):
            depth = self._wiring.depths[i]
            degrees[depth] = max(degrees.get(depth, 1), layer.degree)
        return math.prod(degrees.values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Skeleton) and self._wiring == other._wiring

    def __hash__(self) -> int:
        return hash(self._wiring)

    def __repr__(self) -> str:
        text = "Skeleton"
        for name, args, keywords in self._calls:
            arguments = [*map(repr, args), *(f"{k}={v!r}" for k, v in keywords.items())]
            text += f".{name}({', '.join(arguments)})"
        return text

    def __deepcopy__(self, memo: object) -> Skeleton:
        return self

    def __getstate__(self) -> State:
        return stamp({"calls": self._calls})

    def __setstate__(self, state: State) -> None:
        built: Any = Skeleton
        for name, args, keywords in migrate(type(self), state)["calls"]:
            built = getattr(built, name)(*args, **keywords)
        vars(self).update(vars(built))

    @classmethod
    def _make(cls, wiring: Wiring, calls: tuple[Call, ...]) -> Skeleton:
        self = cls.__new__(cls)
        self._wiring, self._calls = wiring, calls
        return self


def _call(name: str, *args: Any, **keywords: tuple[Any, Any]) -> Call:
    """Record a call. Keywords come as (value, default), and are left out at their default."""
    return name, args, {k: value for k, (value, default) in keywords.items() if value != default}


def _brief(activation: Activation | None) -> str | Activation | None:
    """Return an activation's name where that says it all."""
    if activation is None or activation.name == "custom":
        return activation
    return activation.name if activation == optional_activation(activation.name) else activation


def _one_if_equal(values: tuple[int, ...]) -> int | tuple[int, ...]:
    return values[0] if len(set(values)) == 1 else values
