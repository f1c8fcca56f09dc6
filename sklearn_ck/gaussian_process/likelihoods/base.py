"""What every likelihood does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..._base.targets import TargetCode
from ..._base.types import Array
from ..._stored.plain import Record
from ...tuning.observations import Observations
from ..readout import Readout

#: No curvature counts as less, so that every working target stays finite.
FLATTEST = 1e-9

#: Added to half the deviance under a root or a logarithm, to round off its corner.
SMOOTHING = 1e-4

#: From held-out outputs to a loss in nats, and its slopes by them.
HeldOutLoss = Callable[[Array], tuple[float, Array]]


@dataclass(frozen=True)
class Likelihood(Record, ABC):
    """The law of a target y given the process's output f. Its variance is a dispersion φ times V.

    The process fits (y − shift)/unit. The defaults here are those of the identity link.
    """

    #: Its name as the regressor's `loss`.
    loss: ClassVar[str]
    #: Whether its value is a parabola in f, so that one solve finds the posterior's mode.
    is_quadratic: ClassVar[bool] = False
    #: Whether the sharp kernel is learned by `held_out_loss`, and not by the marginal likelihood.
    learns_held_out: ClassVar[bool] = False
    #: Whether a target is a sum of events, and so is 0 where there were none.
    has_events: ClassVar[bool] = False
    #: The logarithm of the weight that a date's trend has under the prior.
    trend_prior: ClassVar[float] = 0.0

    shift: float = 0.0
    unit: float = 1.0

    @classmethod
    def for_targets(cls, y: Array, weights: Array) -> Likelihood:
        """Return the one that standardises these targets, or refuse those that it cannot have."""
        distinct, places = np.unique(y, return_inverse=True)  # So their order plays no part.
        code = TargetCode.of(distinct, np.bincount(places, weights))
        return cls(float(code.mean), float(code.scale))

    def suited_to(self, observations: Observations, f: Array) -> Likelihood:
        """Return the one whose own parameters suit held-out outputs, or itself if it has none."""
        return self

    def for_many_rows(self, mean: Array) -> Likelihood:
        """Return a costlier one that may suit a large table better, given the prior's `mean`."""
        return self

    def encode(self, y: Array) -> Array:
        """Return the standardised targets, as a matrix."""
        return (y[:, None] - self.shift) / self.unit

    def decode(self, targets: Array) -> Array:
        """Return standardised targets in the user's units."""
        return self.shift + self.unit * targets

    def mean(self, f: Array) -> Array:
        """Return the standardised prediction."""
        return f

    def link(self, mean: Array) -> Array:
        """Return the f of a standardised prediction."""
        return mean

    def constant(self, observations: Observations) -> Array:
        """Return the f that suits all observations best, which is the prior's mean."""
        return self.link(observations.mean)

    @abstractmethod
    def value(self, f: Array, y: Array) -> Array:
        """Return half of the deviance."""

    @abstractmethod
    def derivatives(self, f: Array, y: Array) -> tuple[Array, Array, Array]:
        """Return its slope and its curvature by f, and the slope of that curvature's logarithm."""

    def linearised(self, f: Array, y: Array) -> tuple[Array, Array]:
        """Return the weights and the targets of the squared error that touches it at f."""
        slope, curvature, _ = self.derivatives(f, y)
        curvature = np.maximum(curvature, FLATTEST)
        return curvature[:, 0], f - slope / curvature

    @property
    def resolution(self) -> float:
        """The change in f over which the curvature changes much."""
        return 1.0

    @property
    def excess(self) -> float:
        """By how much the mean deviance understates φ."""
        return 0.0

    def dispersion(self, deviance: float, observations: Observations) -> float:
        """Return φ, given the `deviance` of a draw with the prior's penalty and the `excess`."""
        return max(deviance, np.finfo(np.float64).tiny)

    def held_out_loss(self, y: Array, masses: Array) -> HeldOutLoss:
        """Return n·log Σ √deviance, which is Laplace's law at its best scale.

        Under the sum of the deviances, a few rows that nothing else predicts would decide.
        """

        def loss(f: Array) -> tuple[float, Array]:
            sizes, slopes = self.sizes(f, y)
            total, n = masses @ sizes[:, 0], masses.sum()
            return n * np.log(total), n / total * masses[:, None] * slopes

        return loss

    def sizes(self, f: Array, y: Array) -> tuple[Array, Array]:
        """Return the root of `value`, which is the size of a residual, and its slope by f."""
        roots = np.sqrt(self.value(f, y) + SMOOTHING)
        return roots, self.derivatives(f, y)[0] / roots / 2

    def calibrate(self, f: Array, observations: Observations, masses: Array) -> Readout:
        """Return the map from outputs to predict with, given the held-out outputs `f`."""
        return Readout.identity()

    def loss_ratio(self, outputs: Array, observations: Observations, masses: Array) -> float:
        """Return the typical loss of held-out `outputs` after the readout, over a constant's."""
        y, constant = observations.targets, self.constant(observations)
        ours, theirs = (masses @ self.sizes(f, y)[0][:, 0] for f in (outputs, constant))
        return float(ours / theirs) ** 2

    def blend(self, outputs: Array, shares: Array) -> Array:
        """Return the blend of several processes' `outputs`, given their `shares` in each row."""
        return np.einsum("pi,pik->ik", shares, outputs)

    def stabilise(self, y: Array) -> Array:
        """Return standardised targets on the scale ∫ dy/√V, where their noise is even."""
        return y

    def unstabilise(self, z: Array) -> Array:
        """Undo `stabilise`."""
        return z

    def information(self, f: Array) -> Array:
        """Return the expected curvature, which is the squared slope of that scale by f."""
        return np.ones_like(f)

    def steps(self, weights: Array | None) -> Array | float:
        """Return the distance between the targets that can occur, with these `weights` if any.

        It is in the user's units, and 0 if any target can occur.
        """
        return 0.0

    def of_unknown(self, variances: Array) -> Array:
        """Return the variances of f that stand for these unknown ones, which have no bound."""
        return variances

    def covariance(self, left: Array, right: Array, of_outputs: Array) -> Array:
        """Return that of the predictions at the outputs `left` and `right`, in the user's units."""
        return self.unit**2 * of_outputs

    def deviations(self, f: Array, variances: Array) -> Array:
        """Return the standard deviations of the predictions, in the user's units."""
        return self.unit * np.sqrt(variances)

    def draws(self, f: Array, deviations: Array, variances: Array) -> Array:
        """Return draws of the prediction, whose mean is that of f, from normal `deviations`."""
        return self.decode(f + deviations)

    @property
    def link_units(self) -> tuple[float, float]:
        """The offset and the factor from f to the link of a prediction in the user's units."""
        return self.shift, self.unit
