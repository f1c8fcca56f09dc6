"""The Gaussian likelihood: squared error."""

from dataclasses import dataclass

import numpy as np

from ..._base.types import Array
from .base import Likelihood


@dataclass(frozen=True)
class Gaussian(Likelihood, tag="gaussian"):
    """For any y, with V = 1."""

    loss, is_quadratic = "squared_error", True

    def value(self, f: Array, y: Array) -> Array:
        return np.square(f - y) / 2

    def derivatives(self, f: Array, y: Array) -> tuple[Array, Array, Array]:
        return f - y, np.ones_like(f), np.zeros_like(f)
