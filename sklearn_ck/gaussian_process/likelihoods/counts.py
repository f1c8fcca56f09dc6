"""The likelihood of counts, with V(μ) = μ·(1 + k·μ)/(1 + k).

That is the negative binomial's variance, from Poisson's at k = 0 to gamma's at k = ∞. Under
Poisson's alone, a fit would trust large overdispersed counts too much, and follow their noise.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, xlogy

from ..._base.types import Array
from ...tuning.observations import Observations
from .log_link import LARGEST_LOG, LogLink

#: The candidates for k, for targets with a mean of 1.
OVERDISPERSIONS = np.logspace(-2, 2, 17)


@dataclass(frozen=True)
class Counts(LogLink, tag="counts"):
    """For counts, and for rates and amounts that may be zero."""

    loss, wanted, has_events = "poisson", "y ≥ 0, not all zero", True

    k: float = 1.0
    #: Whether the targets are whole numbers.
    whole: bool = False
    #: Whether they are once multiplied by their weights, as rates are by their exposures.
    rates: bool = False

    @staticmethod
    def accepts(y: Array) -> bool:
        return bool(y.min() >= 0 and y.any())

    @classmethod
    def for_targets(cls, y: Array, weights: Array) -> Counts:
        unit, counts = super().for_targets(y, weights).unit, y * weights
        rates = (
            np.allclose(counts, np.round(counts), rtol=1e-4, atol=0) and counts[y > 0].min() < 1e3
        )
        return cls(unit=unit, whole=not np.mod(y, 1).any(), rates=bool(rates))

    def suited_to(self, observations: Observations, f: Array) -> LogLink:
        """Choose the k whose variance best describes the residuals."""
        means, draws = np.exp(f[:, 0]), observations.draws
        squares = observations.tempered * np.square(observations.targets[:, 0] - means) + 1e-300

        def misfit(counts: Counts) -> float:
            """Return the normal law's negated log likelihood, at the best φ."""
            variances = counts.variance(means)
            return draws.sum() * np.log(np.sum(squares / variances)) + draws @ np.log(variances)

        best = min((replace(self, k=float(k)) for k in OVERDISPERSIONS), key=misfit)
        return LogLink.suited_to(best if np.ptp(f) else self, observations, f)

    def variance(self, means: Array) -> Array:
        return means * (1 + self.k * means) / (1 + self.k)

    def value(self, f: Array, y: Array) -> Array:
        logs = np.logaddexp(0, f + np.log(self.k)) - np.log1p(self.k * y)
        return (1 + self.k) * (xlogy(y, y) - y * f + (y + 1 / self.k) * logs)

    def derivatives(self, f: Array, y: Array) -> tuple[Array, Array, Array]:
        share, total = expit(f + np.log(self.k)), (1 + self.k) * (y + 1 / self.k)
        return total * share - (1 + self.k) * y, total * share * (1 - share), 1 - 2 * share

    def dispersion(self, deviance: float, observations: Observations) -> float:
        """Among many zeros the deviance understates φ, which there is at least one count."""
        y, weights = observations.targets[:, 0], observations.tempered * observations.shares
        count = np.quantile((weights * y)[y > 0], 0.1) if y.any() else 1.0
        zeros = np.average(y == 0, weights=observations.draws)
        return max(super().dispersion(deviance, observations), float(zeros * count))

    def stabilise(self, y: Array) -> Array:
        return 2 * np.sqrt(1 + 1 / self.k) * np.arcsinh(np.sqrt(self.k * y))

    def unstabilise(self, z: Array) -> Array:
        return np.sinh((z / (2 * np.sqrt(1 + 1 / self.k))).clip(0, LARGEST_LOG)) ** 2 / self.k

    def information(self, f: Array) -> Array:
        return (1 + self.k) / self.k * expit(f + np.log(self.k))

    def steps(self, weights: Array | None) -> Array | float:
        return float(self.whole) if weights is None else self.rates / weights
