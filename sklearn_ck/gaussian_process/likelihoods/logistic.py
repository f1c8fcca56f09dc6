"""The logistic likelihood of two or more classes.

The process fits the one-hot classes by least squares, so that one solve serves all of them and its
outputs estimate their probabilities. The log loss enters through the held-out outputs: they choose
the kernel, and the map from outputs to logits.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..._base.types import Array
from ...losses import Softmax
from ...tuning.calibration import calibrate, hedged, log_loss_once_calibrated, mix_classes, trust
from ...tuning.novelty import blend_logits
from ...tuning.observations import Observations
from ..readout import Readout, soft_log
from .base import HeldOutLoss, Likelihood
from .bernoulli import Bernoulli
from .gaussian import Gaussian

#: The candidates for the knee of `soft_log`.
KNEES = np.inf, 0.1, 0.01, 0.001

#: Only many draws can show that smaller probabilities are resolved than this one, or than the share
#: of all but the largest class. So each factor of ten below costs so many nats.
USUAL_KNEE, KNEE_COST = 0.1, 4


@dataclass(frozen=True)
class Logistic(Gaussian, tag="logistic"):
    """For one-hot targets."""

    loss, learns_held_out = "log_loss", True

    def for_many_rows(self, mean: Array) -> Likelihood:
        return Bernoulli(rates=mean) if len(mean) == 2 else self

    def held_out_loss(self, y: Array, masses: Array) -> HeldOutLoss:
        return log_loss_once_calibrated(Softmax(), y, masses)

    def calibrate(self, f: Array, observations: Observations, masses: Array) -> Readout:
        """Choose the knee, then a temperature and intercepts, and then mix the classes' logits."""
        y, n_draws = observations.targets, observations.draws.sum()
        usual = min(USUAL_KNEE, 1 - observations.mean.max())
        knees = KNEES if trust(n_draws) > 0.5 else KNEES[:1]
        # If the outputs are probabilities, their logarithms are the logits.
        found = {
            knee: calibrate(Softmax(), soft_log(f, knee), y, masses, expected=np.arcsinh(1 / knee))
            for knee in knees
        }
        knee = min(knees, key=lambda k: found[k].loss + KNEE_COST * np.log10(max(usual / k, 1)))
        sharpness, intercepts, _ = hedged(found[knee], Softmax(), y, masses, n_draws)
        logits = sharpness * soft_log(f, knee) + intercepts
        mixing, shift = mix_classes(Softmax(), logits, y, trust(n_draws) * masses)
        return Readout(knee, sharpness * mixing, intercepts @ mixing + shift)

    def loss_ratio(self, outputs: Array, observations: Observations, masses: Array) -> float:
        y = observations.targets
        return Softmax().mean(outputs, y, masses) / Softmax().of_constant(y, masses)

    def blend(self, outputs: Array, shares: Array) -> Array:
        return blend_logits(outputs, shares)
