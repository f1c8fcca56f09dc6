"""The graph network that a transformer's arguments describe."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._base.checks import check_choice, invalid, is_auto
from .._base.types import Array
from ..kernel.kernels import SkeletonKernel, resolve
from ..skeleton.architecture import Architecture
from ..skeleton.embedding import Embedding
from ..skeleton.layers import Dense


@dataclass(frozen=True)
class GraphNetwork:
    """Checked arguments, with the length of a node's row at fit."""

    architecture: Architecture
    aggregation: str
    readout: str
    normalize: bool | str
    n_features: int

    @cached_property
    def embedding(self) -> Embedding:
        """The map of the nodes' rows."""
        return self.architecture.embedder(self.n_features)

    @cached_property
    def one_hot(self) -> tuple[float, float]:
        """What any embedded label has on its own coordinate, and on the one that all share."""
        row = self.embedding(np.eye(1, self.n_features))[0]
        return row[0], row[self.n_features :].sum()


def check_network(
    kernel: Any, aggregation: Any, readout: Any, normalize: Any
) -> tuple[Architecture, str, str, bool | str]:
    """Return the checked arguments of a `GraphNetwork`, all but the last."""
    if not isinstance(kernel, SkeletonKernel):
        raise invalid("kernel", kernel, "a ConjugateKernel, a NeuralTangentKernel or None")
    architecture = resolve(kernel)
    wiring = architecture.wiring
    chain = all(isinstance(layer, Dense) and layer.degree == 1 for layer in wiring.layers)
    if not (chain and wiring.only_averages and wiring.n_inputs == 1 and wiring.columns is None):
        raise ValueError(
            f"The kernel's skeleton={kernel.skeleton!r} is convolutional, or otherwise more than a "
            "chain of dense layers. The graphs' edges are the wiring: pass a kernel with a depth."
        )
    if not (is_auto(normalize) or isinstance(normalize, bool | np.bool_)):
        raise invalid("normalize", normalize, "'auto', True or False")
    return (
        architecture,
        check_choice("aggregation", aggregation, ("sum", "mean", "symmetric")),
        check_choice("readout", readout, ("sum", "mean")),
        "auto" if is_auto(normalize) else bool(normalize),
    )


def geometric_mean(norms: Array) -> float:
    """Return that of the norms that are not zero, or 1 if all are."""
    return float(np.exp(np.log(norms[norms > 0]).mean())) if norms.any() else 1.0
