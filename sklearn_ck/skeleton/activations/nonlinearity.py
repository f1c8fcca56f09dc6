"""An activation as kernels and networks compute with it: its scaling, its dual and its bounds."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from ..._base.types import Array
from .catalogue import Shape
from .duals import Dual, SeriesDual, hermite_squares
from .quadrature import IrregularFunctionError, QuadratureDual, gaussian_norm


@dataclass(frozen=True)
class Nonlinearity:
    """σ(x) = φ(gain·x)/norm. All else is derived on demand."""

    #: The `Activation` that users hold, which tells two of these apart and names them in errors.
    activation: Hashable
    shape: Shape = field(compare=False)
    gain: float

    def __call__(self, x: Array) -> Array:
        """Return σ(x)."""
        return self.shape.function(self.gain * x) / self.norm

    @property
    def differentiable(self) -> bool:
        """Whether σ is continuous, and so has a gradient."""
        return self.shape.derivative is not None

    @property
    def suprema(self) -> Array:
        """The suprema of |σ|, |σ′| and |σ″|."""
        return self.shape.suprema * self.gain ** np.arange(3) / self.norm

    @cached_property
    def norm(self) -> float:
        """√E φ(gain·Z)²."""
        breaks = np.concatenate([self._kinks, self._bends])
        with np.errstate(all="ignore"):
            return gaussian_norm(lambda x: self.shape.function(self.gain * x), breaks)

    @cached_property
    def dual(self) -> Dual:
        """σ̂."""
        return self.shape.dual or _numerical_dual(self)

    @cached_property
    def steepness(self) -> float:
        """σ̂′(1), the most by which this activation magnifies an error in ρ."""
        with np.errstate(divide="ignore"):
            return float(self.dual.slope(np.zeros(1), np.full(1, 2.0))[0])

    @property
    def needs_quadrature(self) -> bool:
        """Whether σ̂ has neither a closed form nor a short series."""
        return self.shape.dual is None and self._squares is None

    def require_norm(self) -> None:
        """Refuse a function that cannot be scaled."""
        if not 0 < self.norm < math.inf:
            raise ValueError(
                f"{self.activation!r} cannot be scaled, because E σ(Z)² is zero, infinite or "
                "undefined: pass a moderate gain, and a non-zero function that is finite on the "
                "whole line."
            )

    @cached_property
    def _squares(self) -> Array | None:
        return None if self.shape.kinks else hermite_squares(self)

    @property
    def _kinks(self) -> Array:
        return np.array(self.shape.kinks) / self.gain

    @property
    def _bends(self) -> Array:
        """Where to split integrals: a high gain squeezes φ's shape into a sliver around zero."""
        points = 2.0 ** np.arange(-1, 6) / self.gain
        points = points[points < 3]
        return np.concatenate([-points, points])


@lru_cache(maxsize=128)
def _numerical_dual(sigma: Nonlinearity) -> Dual:
    if sigma._squares is not None:
        return SeriesDual(sigma._squares)
    try:
        return QuadratureDual(sigma, sigma._kinks, sigma._bends, sigma.differentiable)
    except IrregularFunctionError:
        raise ValueError(
            f"The dual of {sigma.activation!r} cannot be computed to full precision: list in "
            "`kinks` every point where the function is not smooth, or lower the gain."
        ) from None
