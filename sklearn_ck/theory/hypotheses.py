"""What the theorems assume, and the refusal by name of what breaks that."""

import math
from typing import Any

from .._base.checks import invalid
from ..losses import make_loss
from ..network.accessors import is_multilabel
from ..network.classifier import SkeletonNetClassifier
from ..network.training.settings import Settings
from ..skeleton.architecture import Architecture
from ..skeleton.layers import INPUTS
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
