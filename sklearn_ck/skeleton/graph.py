"""The computation skeleton (Definition 1)."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._base.checks import check_bool, check_int, check_real, invalid, one_or_each
from .._stored.formats import State, migrate, stamp
from .activation import Activation
from .layers import Conv, Dense, Skip, Source
from .operations import Flatten, Normalize, Pool
from .parsing import check_node_count, optional_activation, read_columns, read_graph, wire
from .windows import read_windows
from .wiring import Wiring

MAX_DEPTH = 10_000

#: The name, positional and keyword arguments of a call that builds a skeleton.
Call = tuple[str, tuple[Any, ...], dict[str, Any]]


class Skeleton:
    """A network's architecture without its width, which defines both a kernel and a network.

    It is a directed acyclic graph (the paper's Definition 1). Each input node holds some of a
    sample's features, and each inner node stands for `width` neurons.

    Start from `fully_connected`, `grid` or `from_graph`. A skeleton is an immutable value: every
    method returns a new one. `conv` and `dense` add layers. A layer that names no activation takes
    the `activation` of the kernel or network that it is given to.

    `pool`, `global_pool`, `flatten` and `normalize` add operations. These have no weights, take no
    entry in a per-layer argument, and add nothing to `depth`. A skeleton that is ready for use has
    at least one layer and ends in one node.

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
        """Return a chain of layers on one input node, which holds all features.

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

        A sample's features are cut into equal consecutive blocks, one per node. So images are
        row-major, and images and sequences have their channels last.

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
            The indices of each input node's features. The last feature must be among them. By
            default the features are cut into equal consecutive blocks.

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
        *,
        skip: int = 0,
        skip_fraction: float = 0.5,
    ) -> Skeleton:
        """Add a convolutional layer: one node for each position of a window.

        Parameters
        ----------
        size : int or one per axis
            The extent of the window.
        stride : int or one per axis, default=1
            The distance between positions.
        padding : {"valid", "same", "zeros", "circular"}, default="valid"
            All but the first give ceil(n / stride) positions per axis. Under "same" a border node
            has fewer predecessors. "zeros" surrounds the grid with zeros, which is what other
            libraries call "same", and "circular" wraps around.
        activation : str or Activation, optional
            The layer's own activation.
        shared : bool, default=True
            Whether a network uses one filter at all positions. The kernel is the same, unless a
            pool follows.
        skip : int, default=0
            If positive, the pre-activations z′ of the layer so many before are mixed in:
            z ← √γ·z′ + √(1 − γ)·z. The two need equal shapes, and no operation in between.
        skip_fraction : float, default=0.5
            γ, in [0, 1).

        Returns
        -------
        Skeleton
            The longer skeleton.
        """
        wiring, grid = self._wiring, self._grid_for("conv")
        sizes, strides, padding = read_windows(grid, size, stride, padding)
        act, shared = optional_activation(activation), check_bool("shared", shared)
        call = _call(
            "conv",
            _one_if_equal(sizes),
            stride=(_one_if_equal(strides), 1),
            padding=(padding, "valid"),
            activation=(_brief(act), None),
            shared=(shared, True),
        )
        layer = Conv(grid, sizes, strides, padding, wiring.output, shared, act)
        return self._with_layer(layer, call, skip, skip_fraction)

    def dense(
        self,
        activation: str | Activation | None = None,
        *,
        skip: int = 0,
        skip_fraction: float = 0.5,
    ) -> Skeleton:
        """Add one node that reads every node of the last layer.

        Parameters
        ----------
        activation : str or Activation, optional
            The layer's own activation.
        skip : int, default=0
            If positive, the pre-activations z′ of the layer so many before are mixed in:
            z ← √γ·z′ + √(1 − γ)·z. The two need equal shapes, and no operation in between.
        skip_fraction : float, default=0.5
            γ, in [0, 1).

        Returns
        -------
        Skeleton
            The longer skeleton.
        """
        wiring, act = self._wiring, optional_activation(activation)
        layer = Dense((Source(wiring.output, 0, wiring.size(wiring.output)),), act)
        call = _call("dense", activation=(_brief(act), None))
        return self._with_layer(layer, call, skip, skip_fraction)

    def pool(
        self,
        size: int | Sequence[int],
        stride: int | Sequence[int] | None = None,
        padding: str = "valid",
    ) -> Skeleton:
        """Replace the nodes by their means over windows.

        Parameters
        ----------
        size : int or one per axis
            The extent of the window.
        stride : int or one per axis, optional
            The distance between positions. None is `size`.
        padding : {"valid", "same", "zeros", "circular"}, default="valid"
            All but the first give ceil(n / stride) positions per axis. At the border, "same"
            averages the cells inside the grid, "zeros" counts those outside as zeros, and
            "circular" wraps around.

        Returns
        -------
        Skeleton
            The longer skeleton.

        Examples
        --------
        >>> from sklearn_ck import Skeleton
        >>> Skeleton.grid(28, 28).conv(5).pool(4).normalize().flatten().depth
        1
        """
        grid = self._grid_for("pool")
        sizes, strides, padding = read_windows(
            grid, size, size if stride is None else stride, padding
        )
        call = _call(
            "pool",
            _one_if_equal(sizes),
            stride=(_one_if_equal(strides), _one_if_equal(sizes)),
            padding=(padding, "valid"),
        )
        return self._then(self._wiring.followed_by(Pool(grid, sizes, strides, padding)), call)

    def global_pool(self) -> Skeleton:
        """Replace the nodes by one: their mean.

        Returns
        -------
        Skeleton
            The longer skeleton.
        """
        wiring, grid = self._wiring, self._shape
        if math.prod(grid) > 1:
            wiring = wiring.followed_by(Pool(grid, grid, grid, "valid"))
        return self._then(wiring, _call("global_pool"))

    def flatten(self) -> Skeleton:
        """Replace the nodes by one that holds them side by side, divided by √positions.

        Returns
        -------
        Skeleton
            The longer skeleton.
        """
        return self._then(self._wiring.followed_by(Flatten(self._shape)), _call("flatten"))

    def normalize(self) -> Skeleton:
        """Scale each node's channels to a mean square of 1. A node of zeros stays as it is.

        Returns
        -------
        Skeleton
            The longer skeleton.
        """
        return self._then(self._wiring.followed_by(Normalize(self._shape)), _call("normalize"))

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
        vars(self).update(vars(_replay(migrate(type(self), state)["calls"])))

    @property
    def _shape(self) -> tuple[int, ...]:
        return self._wiring.shape(self._wiring.output)

    def _grid_for(self, method: str) -> tuple[int, ...]:
        for name, _, _ in self._calls:
            if name not in ("grid", "conv", "pool", "normalize"):
                raise ValueError(
                    f"{method} needs a grid, and {name} leaves none: call it after Skeleton.grid, "
                    "conv or pool."
                )
        return self._shape

    def _with_layer(self, layer: Any, call: Call, skip: Any, fraction: Any) -> Skeleton:
        skip = check_int("skip", skip, 0)
        fraction = check_real("skip_fraction", fraction, 0, 1, closed=True)
        if skip:
            layer = replace(layer, skip=Skip(self._wiring.skipped_to(skip, layer), fraction))
            call[2].update(_call("", skip=(skip, 0), skip_fraction=(fraction, 0.5))[2])
        return self._then(self._wiring.extended([layer]), call)

    def _then(self, wiring: Wiring, call: Call) -> Skeleton:
        return self._make(wiring, (*self._calls, call))

    @classmethod
    def _make(cls, wiring: Wiring, calls: tuple[Call, ...]) -> Skeleton:
        self = cls.__new__(cls)
        self._wiring, self._calls = wiring, calls
        return self


def with_skip_fractions(skeleton: Skeleton, fractions: Iterable[float]) -> Skeleton:
    """Return a skeleton with a new fraction for each of its skips in turn."""
    new = iter(fractions)
    return _replay(
        (name, args, {**keywords, "skip_fraction": next(new)} if "skip" in keywords else keywords)
        for name, args, keywords in skeleton._calls
    )


def _replay(calls: Iterable[Call]) -> Skeleton:
    built: Any = Skeleton
    for name, args, keywords in calls:
        built = getattr(built, name)(*args, **keywords)
    return built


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
