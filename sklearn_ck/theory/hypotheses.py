"""What the theorems assume, and the refusal by name of what breaks that."""

import math
from functools import partial
from typing import Any

from .._base.checks import check_real, invalid, is_sequence, one_or_each
from ..losses import make_loss
from ..network.accessors import is_multilabel
from ..network.classifier import SkeletonNetClassifier
from ..network.training.settings import Settings
from ..skeleton.architecture import Architecture
from ..skeleton.layers import INPUTS, Conv
from .constants import activation_bound


def is_relu(architecture: Architecture) -> bool:
    """Tell the theorems' two families apart, and refuse an architecture that is in neither."""
    wiring = architecture.wiring
    if any(architecture.biases):
        raise ValueError("The theorems assume networks without biases: pass bias_fraction=0.")
    for i, layer in enumerate(wiring.layers):
        if wiring.depths[i] > 1 and any(source.group == INPUTS for source in layer.sources):
            raise ValueError(
                "The theorems assume that only the first layer reads input nodes: pass a skeleton "
                "without a skip edge from an input."
            )
    names = {activation.name for activation in architecture.activations}
    if names != {"relu"} and activation_bound(architecture) == math.inf:
        raise ValueError(
            f"The theorems assume that every activation is ReLU or that all are C-bounded, unlike "
            f"{sorted(names)}: pass activation='relu' or 'tanh', for example."
        )
    return names == {"relu"}


def unequal_widths(network: Any, architecture: Architecture) -> tuple[int, ...] | None:
    """Return a width per layer, if the network has such and section 3.1 covers them.

    Above the first layer, a node may be no wider than all that it reads: r_v ≤ Σ r_u over in(v).
    """
    if not is_sequence(network.width):
        return None
    layers = architecture.wiring.layers
    if all(width == math.inf for width in network.width):
        return (1,) * len(layers)
    given = one_or_each(
        "width",
        network.width,
        len(layers),
        "layer",
        partial(check_real, "width", low=1, closed=True),
    )
    widths = tuple(map(round, given))
    for i, layer in enumerate(layers):
        if architecture.wiring.depths[i] == 1:
            continue
        if isinstance(layer, Conv):  # A node at the border reads the fewest.
            read = widths[layer.group] * math.prod(int(n.min()) for n in layer.axis_degrees)
        else:
            read = sum(widths[group] * (stop - start) for group, start, stop in layer.sources)
        if widths[i] > read:
            raise ValueError(
                "The theorems assume that a node above the first layer is no wider than all that "
                f"it reads, but layer {i} has the width {widths[i]} and reads {read} neurons: pass "
                "a smaller width there, or equal widths."
            )
    return widths


def covering_theorem(network: Any, architecture: Architecture, k: int | None) -> tuple[int, float]:
    """Return the theorem that covers a network, and the L by which to rescale its loss."""
    relu, settings = is_relu(architecture), Settings.of(network)
    if (loss := settings.loss) == "squared_error":
        raise invalid("loss", loss, "another: the theorems assume a Lipschitz loss")
    paper = {"parametrization": "paper", "solver": "sgd", "momentum": 0, "weight_decay": 0}
    for name, value in paper.items():
        if getattr(settings, name) not in (value, None):  # None is "auto".
            raise invalid(
                name, getattr(network, name), f"{value!r}: the theorems are about Algorithm 1"
            )
    if settings.norm_penalty != 0:
        raise invalid("norm_penalty", network.norm_penalty, "0: the theorems assume no penalty")
    if getattr(network, "class_weight", None) is not None:
        raise invalid("class_weight", network.class_weight, "None: the theorems assume no weights")
    one_label = isinstance(network, SkeletonNetClassifier) and not is_multilabel(network)
    if settings.zero_prediction_layer:
        multiclass = one_label and (k or 2) > 2
        n_outputs = k if k and multiclass else getattr(network, "n_outputs_", 1)
        return 2 if relu else 1, make_loss(loss, multiclass).lipschitz(n_outputs)
    if relu or loss != "log_loss" or not one_label:
        raise ValueError(
            "zero_prediction_layer=False has only Theorem 3, which assumes C-bounded activations, "
            "one label a row and the logistic loss: pass activation='tanh' and loss='log_loss'."
        )
    if k is None:
        raise invalid("n_classes", k, "the number of classes, which Theorem 3 needs")
    return 3, 1.0
