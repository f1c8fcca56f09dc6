"""The gamma likelihood, for amounts whose noise grows in proportion to their mean."""

from dataclasses import dataclass

import numpy as np

from ..._base.types import Array
from .log_link import LogLink


@dataclass(frozen=True)
class Gamma(LogLink, tag="gamma"):
    """V(μ) = μ²."""

    loss, wanted = "gamma", "y > 0"

    @staticmethod
    def accepts(y: Array) -> bool:
        return bool(y.min() > 0)

    def variance(self, means: Array) -> Array:
        return np.square(means)

    def value(self, f: Array, y: Array) -> Array:
        return y * np.exp(-f) + f - np.log(y) - 1

    def derivatives(self, f: Array, y: Array) -> tuple[Array, Array, Array]:
        ratios = y * np.exp(-f)
        return 1 - ratios, ratios, -np.ones_like(ratios)

    def stabilise(self, y: Array) -> Array:
        return np.log(np.maximum(y, np.finfo(np.float64).tiny))

    def unstabilise(self, z: Array) -> Array:
        return self.mean(z)
