"""What the likelihoods share whose f is the logarithm of the mean."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..._base.types import Array
from ...tuning.observations import Observations
from ..readout import Readout
from .base import SMOOTHING, HeldOutLoss, Likelihood

#: A logarithm counts as at most this, so that a trend thousands of years on stays finite.
LARGEST_LOG = 200


@dataclass(frozen=True)
class LogLink(Likelihood):
    """Targets are divided by their mean. The posterior of a prediction is log-normal."""

    #: The targets that it accepts, in words.
    wanted: ClassVar[str]
    #: A slope that a few large targets set at the last dates would grow exponentially.
    trend_prior = -3.0

    #: Pearson's estimate of φ less the mean deviance. Under a long tail the deviance hardly shows
    #: the variance, and a fit that trusted it would follow the noise.
    skew: float = 0.0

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

    @abstractmethod
    def variance(self, means: Array) -> Array:
        """Return V."""

    def suited_to(self, observations: Observations, f: Array) -> LogLink:
        y, means = observations.targets, np.exp(f)
        gaps = np.square(y - means) / self.variance(means) - 2 * self.value(f, y)
        return replace(
            self, skew=max(observations.tempered @ gaps[:, 0] / observations.draws.sum(), 0)
        )

    @property
    def excess(self) -> float:
        return self.skew

    def held_out_loss(self, y: Array, masses: Array) -> HeldOutLoss:
        """Return n/2·log φ. Among many zeros, the sum of roots would be least for predicting 0."""

        def loss(f: Array) -> tuple[float, Array]:
            n, slopes = masses.sum(), self.derivatives(f, y)[0]
            dispersion = 2 * masses @ self.value(f, y)[:, 0] / n + self.skew + SMOOTHING
            return n / 2 * np.log(dispersion), masses[:, None] * slopes / dispersion

        return loss

    def loss_ratio(self, outputs: Array, observations: Observations, masses: Array) -> float:
        y, constant = observations.targets, self.constant(observations)
        ours, theirs = (masses @ (self.value(f, y)[:, 0] + SMOOTHING) for f in (outputs, constant))
        return float(ours / theirs)

    def calibrate(self, f: Array, observations: Observations, masses: Array) -> Readout:
        """The mode's exponential is less than the mean, so make the held-out predictions add up."""
        predicted, observed = observations.tempered @ np.c_[np.exp(f), observations.targets]
        return Readout.identity(np.log(observed / predicted) if observed else 0.0)

    def mean(self, f: Array) -> Array:
        return np.exp(np.minimum(f, LARGEST_LOG))

    def link(self, mean: Array) -> Array:
        return np.log(mean)

    def of_unknown(self, variances: Array) -> Array:
        """They are taken for relative variances of the mean, whose logarithm then has these."""
        return np.log1p(variances)

    def covariance(self, left: Array, right: Array, of_outputs: Array) -> Array:
        return (
            self.decode(self.mean(left))
            * np.expm1(np.minimum(of_outputs, LARGEST_LOG))
            * self.decode(self.mean(right))
        )

    def deviations(self, f: Array, variances: Array) -> Array:
        return self.decode(self.mean(f)) * np.sqrt(np.expm1(np.minimum(variances, LARGEST_LOG)))

    def draws(self, f: Array, deviations: Array, variances: Array) -> Array:
        return self.decode(self.mean(f + deviations - variances / 2))

    @property
    def link_units(self) -> tuple[float, float]:
        return float(np.log(self.unit)), 1.0
