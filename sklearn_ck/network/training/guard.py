"""Telling divergence from noise, and going back to parameters that are proven.

Losses are measured against a *level*: the loss that counts as no progress.
"""

import math

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..._base.types import Array
from ..._base.warn import warn
from ..model.parameters import FlatParameters
from .batches import Examples
from .descent import Descent

#: At a constant rate an epoch may overshoot and recover, but not from this many times the level.
_HOPELESS_EPOCH = 100

#: Final parameters have no later step in which to recover: above the first of these multiples of
#: the level they earn a warning, and above the second they are divergence.
_POOR_END, _HOPELESS_END = 2, 10

#: An adaptive run may end at this multiple of its proven loss, plus this share of the level. That
#: is what the noise of the last batches explains.
_END_FACTOR, _END_MARGIN = 1.5, 0.02

#: A stream at a constant rate starts each call where the last ended. Unless its level is capped, at
#: this multiple of an untrained network's loss, it can diverge call by call unnoticed.
_STREAM_CAP = 30

#: This many halvings take any rate to where a further one cannot be the cure.
_MAX_ROLLBACKS = 100

#: Steps that leave a layer under this share of its live neurons were too long, whatever the loss
#: says: a dead ReLU never returns. Fewer rows than this cannot tell a dead neuron from a quiet one.
_SURVIVING_SHARE, _LEAST_WITNESSES = 0.5, 32

#: If so many halvings have not stopped the dying, the task itself wants few neurons.
_MAX_REVIVALS = 4


class Guard:
    """Watches one run. `reference` is the loss of an untrained network."""

    def __init__(
        self, descent: Descent, data: Examples, probe: Examples, reference: float, streams: bool
    ) -> None:
        self._descent, self._data, self._probe = descent, data, probe
        self._adaptive = descent.settings.adaptive
        self.initial_loss = self._on_probe(descent.parameters)
        if not math.isfinite(self.initial_loss):
            raise ValueError(
                "The network overflows before its first step: pass a smaller depth, a larger "
                "width, or a bounded activation."
            )
        self._cap = _STREAM_CAP * reference if streams and not self._adaptive else math.inf
        self._level = max(reference, min(self.initial_loss, self._cap))
        self._safe, self._safe_loss = descent.parameters.copy(), math.inf
        self._untried, self._rollbacks = True, 0
        settings = descent.settings
        watches = settings.adaptive and settings.learning_rate is None and settings.train == "all"
        self._revivals = _MAX_REVIVALS * (watches and len(probe) >= _LEAST_WITNESSES)
        self._healthy = self._safe
        self._live = self._count_live() if self._revivals else np.zeros(0)

    def accepts_epoch(self, number: int, loss: float, start: FlatParameters) -> bool:
        """Return whether an epoch that began at `start` and met this `loss` stands."""
        if self._untried and not self._bearable(loss):  # The probe may have missed outliers.
            whole = self._descent.objective(self._data, self._safe)
            self._level = max(self._level, min(whole, self._cap))
        self._untried = False
        if not self._bearable(loss) or self._neurons_died(number):
            return False
        if loss < self._safe_loss:  # The parameters that led into a good epoch are proven.
            self._safe, self._safe_loss = start, loss
        return True

    def accepts_end(self, rate: float) -> bool:
        """Check the final parameters, which no batch has tested."""
        loss = self._on_probe(self._descent.parameters)
        if self._adaptive:
            return loss <= _END_FACTOR * self._on_probe(self._safe) + _END_MARGIN * self._level
        bearable = loss <= _HOPELESS_END * self._level
        if bearable and loss > _POOR_END * self._level and self._descent.settings.iterate == "last":
            warn(
                f"The final loss, {loss:.3g}, is above an untrained network's: lower "
                f"learning_rate (now {rate:g}), or pass schedule='adaptive'.",
                ConvergenceWarning,
            )
        return bearable

    def roll_back(self, epoch: int, rate: float) -> None:
        """Go back to the proven parameters, or raise if the rate may not be lowered."""
        self._rollbacks += 1
        if not self._adaptive or self._rollbacks > _MAX_ROLLBACKS:
            raise ValueError(
                f"Training diverged in epoch {epoch} at learning_rate={rate:g}: pass a smaller "
                "learning_rate, or leave it and n_steps at their defaults, or pass "
                "schedule='adaptive'."
            )
        self._descent.restart(self._safe)

    def usable(self, parameters: FlatParameters) -> FlatParameters:
        """Return `parameters`, unless an interruption caught them amid a blow-up."""
        return parameters if self._on_probe(parameters) <= self._level else self._safe

    def _neurons_died(self, number: int) -> bool:
        """Count after epochs 1, 2, 4 and so on: neurons die early, while gradients are large."""
        if not self._revivals or number & (number - 1):
            return False
        if ((live := self._count_live()) >= _SURVIVING_SHARE * self._live).all():
            self._healthy, self._live = self._descent.parameters.copy(), live
            return False
        self._safe, self._safe_loss, self._revivals = self._healthy, math.inf, self._revivals - 1
        return True

    def _count_live(self) -> Array:
        rows = self._probe.X[self._probe.rows]
        return self._descent.network.live_neurons(self._descent.parameters, rows)

    def _bearable(self, loss: float) -> bool:
        if self._adaptive:  # A rollback is cheap, so losing a whole level of progress is enough.
            return loss <= min(self._safe_loss, self._level) + self._level
        return loss <= _HOPELESS_EPOCH * self._level

    def _on_probe(self, parameters: FlatParameters) -> float:
        with np.errstate(all="ignore"):
            return self._descent.objective(self._probe, parameters)
