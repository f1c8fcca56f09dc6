"""What the likelihoods share whose f is the logarithm of the mean."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..._base.types import Array
from .base import Likelihood


@dataclass(frozen=True)
class LogLink(Likelihood):
    """Targets are divided by their mean. The posterior of a prediction is log-normal."""

    #: The targets that it accepts, in words.
    wanted: ClassVar[str]

    @staticmethod
    @abstractmethod
    def accepts(y: Array) -> bool:
        """Return whether it can have these targets."""

    @classmethod
    def for_targets(cls, y: Array, weights: Array) -> LogLink:
        if not cls.accepts(y):
            raise ValueError(
                f"loss={cls.loss!r} needs {cls.wanted}, but y goes from {y.min():g} to "
                f"{y.max():g}: correct those targets, or pass loss='squared_error'."
            )
        return cls(0.0, super().for_targets(y, weights).shift)

    def mean(self, f: Array) -> Array:
        return np.exp(f)

    def link(self, mean: Array) -> Array:
        return np.log(mean)

    def covariance(self, left: Array, right: Array, of_outputs: Array) -> Array:
        return self.decode(np.exp(left)) * np.expm1(of_outputs) * self.decode(np.exp(right))

    def deviations(self, f: Array, variances: Array) -> Array:
        return self.decode(np.exp(f)) * np.sqrt(np.expm1(variances))

    def draws(self, f: Array, deviations: Array, variances: Array) -> Array:
        return self.decode(np.exp(f + deviations - variances / 2))

    @property
    def link_units(self) -> tuple[float, float]:
        return float(np.log(self.unit)), 1.0
