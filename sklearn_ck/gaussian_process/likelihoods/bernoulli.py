"""The Bernoulli likelihood, under which many rows of two classes may be conditioned.

Least squares adds a column's effect to a probability, even where that is 0 or 1 already. Here it is
added to the logit, so a level's rows tell the same on both sides of the boundary. That takes
several solves, and pays once the noise no longer hides the difference.

The two outputs mirror each other, and start from the classes' rates, as those of least squares do.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from ..._base.types import Array
from .base import Likelihood

#: The logits for each unit of the outputs. Near the boundary, a kernel that was learned by least
#: squares then fits a few times as closely.
STEEPNESS = 5.0

#: No p·(1 − p) counts as less, which keeps Newton's targets within the digits of float32.
LEAST_VARIANCE = 1e-3


@dataclass(frozen=True, kw_only=True)
class Bernoulli(Likelihood):
    """For one-hot targets of two classes, which have these `rates`."""

    rates: Array

    def mean(self, f: Array) -> Array:
        return expit(self._logits(f))

    def link(self, mean: Array) -> Array:
        return self.rates + (logit(mean) - logit(self.rates)) / STEEPNESS

    def value(self, f: Array, y: Array) -> Array:
        return np.logaddexp(0, (1 - 2 * y) * self._logits(f))

    def derivatives(self, f: Array, y: Array) -> tuple[Array, Array, Array]:
        p = self.mean(f)
        variances = np.maximum(p * (1 - p), LEAST_VARIANCE)
        return STEEPNESS * (p - y), STEEPNESS**2 * variances, STEEPNESS * (1 - 2 * p)

    def _logits(self, f: Array) -> Array:
        return logit(self.rates) + STEEPNESS * (f - self.rates)
