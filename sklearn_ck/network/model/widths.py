"""The `width` argument, and what "auto" makes of it."""

import math
from numbers import Real
from typing import Any

from ..._base.checks import check_int, invalid, is_auto, one_or_each
from ...skeleton.architecture import Architecture
from ...skeleton.layers import INPUTS, Layer

#: Algorithm 1 hardly moves a dense layer that reads the inputs, so under "auto" that is wide enough
#: to lose little of them. The layers that learn are narrow, which is faster.
_WIDE, _NARROW, _CHANNELS = 768, 64, 32


def layer_widths(architecture: Architecture, width: Any) -> tuple[Any, ...]:
    """Return the width of each layer."""
    layers = architecture.wiring.layers
    if is_auto(width):
        automatic: list[int] = []
        for layer in layers:
            automatic.append(automatic[layer.skip.layer] if layer.skip else _automatic_width(layer))
        return tuple(automatic)
    widths = one_or_each("width", width, len(layers), "layer", _width)
    if min(widths) < max(widths) == math.inf:
        raise invalid("width", width, "np.inf for all layers or for none: a mix has no such limit")
    for i, layer in enumerate(layers):
        if layer.skip and widths[layer.skip.layer] != widths[i]:
            wanted = f"equal widths for layers {layer.skip.layer} and {i}, which a skip joins"
            raise invalid("width", width, wanted)
    return widths


def automatic_parametrization(architecture: Architecture, n_features: int) -> str:
    """Return "paper", unless a first layer that it would hardly move loses part of the rows."""
    first = [
        layer
        for i, layer in enumerate(architecture.wiring.layers)
        if architecture.wiring.depths[i] == 1
    ]
    n_neurons = sum(layer.n_nodes * _automatic_width(layer) for layer in first)
    return "mean_field" if n_features > n_neurons else "paper"


def _automatic_width(layer: Layer) -> int:
    if layer.slides:
        return _CHANNELS
    return _WIDE if all(source.group == INPUTS for source in layer.sources) else _NARROW


def _width(value: Any) -> float:
    """Whole floats count too: in an array, one infinite width makes floats of the others."""
    if isinstance(value, Real) and not isinstance(value, bool):
        if value == math.inf:
            return math.inf
        value = int(float(value)) if float(value).is_integer() else value
    return check_int("width", value, high=2**31)
