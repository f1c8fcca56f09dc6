"""Lowering the learning rate, and deciding when to stop."""

import math

import numpy as np

from .settings import Settings

#: A stall halves the rate this many times before it ends training.
_HALVINGS = 4

#: A stall is about this many steps without progress: long enough for the batches' noise to cancel.
_STALL_STEPS = 200

#: The epochs of a stall. One may be bad luck, and more than ten waste a small table's `max_iter`.
_STALL_EPOCHS = 2, 10

#: Slow progress on a loss that is still large is most often the learning of noise. So an epoch must
#: remove this share of an untrained network's loss, and a smaller share as the loss falls.
_PACE = 0.1

#: How the share falls with the loss: more slowly than in proportion, so that training does end.
_PACE_POWER = 0.8

#: The share is at most this multiple of `tol`, so that users who lower that do train for longer.
_PACE_PER_TOL = 1000

#: A network that must first find its features starts on a plateau, and gathers speed. So the pace
#: is phased in, and holds in full once this share of the plateau's loss is gone.
_OFF_THE_PLATEAU = 0.5


class Schedule:
    """Follows the loss of each epoch.

    `reference` is the loss of an untrained network, and `plateau` one at which it may linger.
    """

    def __init__(
        self, settings: Settings, rate: float, n_batches: int, reference: float, plateau: float
    ) -> None:
        self.rate, self._plateau = rate, plateau
        self._settings, self._reference = settings, reference or 1.0
        self._halvings_left = _HALVINGS * settings.adaptive
        self._patience = int(np.clip(round(_STALL_STEPS / n_batches), *_STALL_EPOCHS))
        self._mark, self._stalled = math.inf, 0

    def update(self, loss: float, decay: float) -> bool:
        """Halve the rate if the loss has stalled. Return whether training has converged.

        The part of it that is weight `decay` says nothing of how much is left to learn.
        """
        settings, required = self._settings, self._settings.tol
        if settings.adaptive:
            left, most = max(loss - decay, 0), min(_PACE_PER_TOL * settings.tol, _PACE)
            share = most * (left / self._reference) ** _PACE_POWER
            if self._plateau:
                share *= min(max(1 - left / self._plateau, 0) / _OFF_THE_PLATEAU, 1) ** 2
            required = (required + share * left) * (self._stalled + 1)
        if loss < self._mark - required:
            self._mark, self._stalled = loss, 0
            return False
        self._stalled += 1
        if not self._halvings_left:
            return self._stalled >= settings.n_iter_no_change
        if self._stalled >= self._patience:
            self._halvings_left -= 1
            self.halve()
        return False

    def halve(self) -> None:
        """Lower the rate, and give it time to work."""
        self.rate, self._stalled = self.rate / 2, 0
