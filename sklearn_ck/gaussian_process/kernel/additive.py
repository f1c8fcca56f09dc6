"""The additive term: the inner product S under weights of its own, plus a constant.

The features are centred, so every function of S alone sums to zero over the training rows, as the
centred targets do. Without the constant, the other rows would give away the one that is held out.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..._base.types import Array
from ...kernel.loops import Loops
from .features import Features
from .inner_product import InnerProduct
from .term import Pullback


@dataclass(frozen=True)
class Additive(InnerProduct, tag="additive"):
    """S + `constant`·(the mean of the features' weights)."""

    log_scale = -3.0  # It starts small beside the network.

    constant: float = 1.0

    def gram(self, X: Features, Y: Features, loops: Loops) -> Array:
        values = super().gram(X, Y, loops)
        values += self._parts.sum()
        return values

    def diag(self, X: Features) -> Array:
        return super().diag(X) + self._parts.sum()

    def gram_and_pullback(self, X: Features, Y: Features, loops: Loops) -> tuple[Array, Pullback]:
        values, pullback = super().gram_and_pullback(X, Y, loops)
        by_constant = self._by_theta(self._parts, np.zeros(0))
        return values, lambda G: pullback(G) + G.sum() * by_constant

    @property
    def _parts(self) -> Array:
        """Each feature's part of the constant."""
        return self.constant * self.weights / max(len(self.weights), 1)
