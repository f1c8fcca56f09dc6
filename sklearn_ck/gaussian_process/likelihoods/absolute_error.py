"""Absolute error, under which the process predicts the median.

Its corner is rounded off, for Newton's method: with the residual r, it is δ·(√(r² + δ²) − δ).
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..._base.types import Array
from ...tuning.observations import Observations
from .base import Likelihood

#: δ over the median size of a residual. With more, skewed noise would draw it towards the mean.
CORNER = 0.4

#: The least δ, in units of the targets' typical size. Without noise it would leave no curvature.
LEAST_CORNER = 0.01

#: A target counts as at most so many typical sizes away, which leaves digits for the others.
FURTHEST = 1e6

#: In choosing the cautious kernel, a residual counts as at most so many typical sizes.
LARGEST_RESIDUAL = 300

#: Under Laplace's law, the mean deviance is about this many times δ².
DEVIANCE = 5


@dataclass(frozen=True)
class AbsoluteError(Likelihood, tag="absolute error"):
    """For any y. Its unit and its dispersion are medians, which no wild target moves."""

    loss = "absolute_error"

    delta: float = 1.0

    @classmethod
    def for_targets(cls, y: Array, weights: Array) -> AbsoluteError:
        centre = _median(y, weights)
        apart = y != centre
        return cls(centre, _median(np.abs(y - centre)[apart], weights[apart]) if apart.any() else 1)

    def encode(self, y: Array) -> Array:
        with np.errstate(over="ignore"):
            return super().encode(y).clip(-FURTHEST, FURTHEST)

    def constant(self, observations: Observations) -> Array:
        return np.full(1, _median(observations.targets[:, 0], observations.tempered))

    def suited_to(self, observations: Observations, f: Array) -> AbsoluteError:
        size = _median(np.abs(observations.targets - f)[:, 0], observations.tempered)
        return replace(self, delta=max(CORNER * size, LEAST_CORNER))

    def value(self, f: Array, y: Array) -> Array:
        return self.delta * (np.hypot(f - y, self.delta) - self.delta)

    def derivatives(self, f: Array, y: Array) -> tuple[Array, Array, Array]:
        sizes = np.hypot(f - y, self.delta)
        return self.delta * (f - y) / sizes, (self.delta / sizes) ** 3, -3 * (f - y) / sizes**2

    def sizes(self, f: Array, y: Array) -> tuple[Array, Array]:
        """They level off, so that a few wild targets do not decide."""
        sizes, slopes = super().sizes(f, y)
        largest = np.sqrt(self.delta * LARGEST_RESIDUAL)
        squashed = np.tanh(sizes / largest)
        return largest * squashed, slopes * (1 - squashed**2)

    def dispersion(self, deviance: float, observations: Observations) -> float:
        return min(super().dispersion(deviance, observations), DEVIANCE * self.delta**2)

    @property
    def resolution(self) -> float:
        return 3 * self.delta


def _median(values: Array, weights: Array) -> float:
    """Return the mean of the middle hundredth, which moves little when the weights do."""
    order = np.argsort(values)
    edges = np.r_[0, np.cumsum(weights[order])] / weights.sum()
    parts = np.diff(edges.clip(0.495, 0.505))
    middle = values[order][parts > 0]
    return float(middle[0] + np.average(middle - middle[0], weights=parts[parts > 0]))
