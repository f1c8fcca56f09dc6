"""The one place where the six architecture arguments are resolved."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

import numpy as np

from .._base.checks import check_choice, check_int, check_real, invalid, is_sequence, one_or_each
from .activation import Activation, as_activation, nonlinearity
from .activations.nonlinearity import Nonlinearity
from .embedding import EMBEDDINGS, PER_FEATURE, Embedding
from .graph import MAX_DEPTH, Skeleton
from .wiring import Wiring

ARGUMENTS = ("depth", "activation", "bias_fraction", "skeleton", "embedding", "length_scale")

_DEFAULT_DEPTH = 2

#: A quadrature takes some tenths of a second.
MAX_QUADRATURES = 64

_chain = lru_cache(maxsize=16)(Skeleton.fully_connected)


@dataclass(frozen=True)
class Architecture:
    """A skeleton with an activation and a bias fraction β for every layer, and an embedding."""

    skeleton: Skeleton
    activations: tuple[Activation, ...]
    biases: tuple[float, ...]
    embedding: str
    length_scale: tuple[float, ...]
    #: Whether its kernel is the tangent kernel, and not the conjugate kernel.
    tangent: bool = False

    @classmethod
    def of(cls, model: Any) -> Architecture:
        """Check and resolve the `ARGUMENTS` that a kernel or a network holds."""
        skeleton = _skeleton(depth_of(model), model.skeleton)
        layers = skeleton._wiring.layers
        fallback = one_or_each("activation", model.activation, len(layers), "layer", as_activation)
        return cls(
            skeleton,
            tuple(layer.activation or act for layer, act in zip(layers, fallback, strict=True)),
            one_or_each("bias_fraction", model.bias_fraction, len(layers), "layer", _bias),
            check_choice("embedding", model.embedding, EMBEDDINGS),
            _length_scale(model.length_scale),
        )

    @property
    def wiring(self) -> Wiring:
        """The skeleton's layers."""
        return self.skeleton._wiring

    @cached_property
    def sigmas(self) -> tuple[Nonlinearity, ...]:
        """Each layer's σ."""
        return tuple(map(nonlinearity, self.activations))

    @property
    def beyond_paper(self) -> list[str]:
        """The names of what this has that the paper's definitions do not."""
        return self.wiring.beyond_paper + ["embedding='raw'"] * (self.embedding == "raw")

    @property
    def on_spheres(self) -> bool:
        """Whether every variance is 1, so that the kernel depends on correlations alone."""
        return self.wiring.only_averages and self.embedding != "raw"

    @property
    def differentiable(self) -> bool:
        """Whether every activation has a derivative."""
        return all(sigma.differentiable for sigma in self.sigmas)

    def require_derivatives(self, purpose: str) -> None:
        """Refuse an activation that jumps."""
        for activation in self.activations:
            if not nonlinearity(activation).differentiable:
                wanted = f"a continuous one such as 'relu': {purpose} needs its gradient"
                raise ValueError(f"activation={activation!r} is not valid: pass {wanted}.")

    def require_duals(self) -> None:
        """Refuse at once a kernel whose duals would take minutes."""
        if len(self.sigmas) <= MAX_QUADRATURES:
            return
        costly = (sigma for sigma in dict.fromkeys(self.sigmas[::-1]) if sigma.needs_quadrature)
        if next(islice(costly, MAX_QUADRATURES, None), None):
            raise ValueError(
                f"More than {MAX_QUADRATURES} different activations have kinks or a high gain, and "
                "each needs a quadrature of its own: pass a smaller depth, or to from_variances a "
                "smaller weight_var, so that the gains settle."
            )

    def unit_length_scale(self, norm: float, n_features: int) -> float:
        """Return the length scale at which rows of this norm give each input node a norm of 1."""
        return norm / (n_features if self.embedding in PER_FEATURE else self.wiring.n_inputs) ** 0.5

    def embedder(self, n_features: int) -> Embedding:
        """Return the map from rows of `n_features` to the spheres."""
        return Embedding(self.embedding, np.array(self.length_scale), self.wiring, n_features)


def depth_of(model: Any) -> Any:
    """Return the `depth` argument, or a network's number of widths if nothing else tells."""
    width: Any = getattr(model, "width", None)
    if model.depth is None and model.skeleton is None and is_sequence(width) and len(width):
        return None if len(width) == _DEFAULT_DEPTH else len(width)
    return model.depth


def _skeleton(depth: Any, skeleton: Any) -> Skeleton:
    if skeleton is None:
        return _chain(check_int("depth", _DEFAULT_DEPTH if depth is None else depth, 1, MAX_DEPTH))
    if not isinstance(skeleton, Skeleton):
        raise invalid("skeleton", skeleton, "a Skeleton, or None for a fully connected one")
    if depth is not None:
        raise invalid("depth", depth, "either depth or skeleton, not both")
    wiring = skeleton._wiring
    if not wiring.layers or wiring.size(wiring.output) != 1:
        raise ValueError(
            f"skeleton={skeleton!r} must end in one inner node, but it has no layer or several "
            f"outputs ({wiring.size(wiring.output)}): add .dense(), or after a layer .flatten() or "
            ".global_pool()."
        )
    return skeleton


def _bias(value: Any) -> float:
    return check_real("bias_fraction", _item(value), 0, 1, closed=True)


def _length_scale(value: Any) -> tuple[float, ...]:
    if not is_sequence(value):
        return (check_real("length_scale", _item(value)),)
    wanted = "one positive, finite number, or one per feature"
    try:
        scales = np.asarray(value)
    except ValueError:
        raise invalid("length_scale", value, wanted) from None
    numeric = scales.dtype.kind in "fiu" and scales.ndim == 1 and scales.size > 0
    if not (numeric and scales.min() > 0 and np.isfinite(scales.max())):
        raise invalid("length_scale", value, wanted)
    return tuple(scales.astype(np.float64).tolist())


def _item(value: Any) -> Any:
    return value[()] if isinstance(value, np.ndarray) else value
