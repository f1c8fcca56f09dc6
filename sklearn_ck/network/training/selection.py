"""Which epoch's parameters to keep, and when held-out rows say to stop.

Early stopping chooses by the validation loss, since the highest accuracy on a few rows is mostly
luck. A regressor keeps the epoch with the least. A classifier's loss rises from overconfidence
while its accuracy still improves, so it keeps the last epoch within a standard error of the least.
"""

import math

import numpy as np

from ..._base.targets import LabelCode
from ..._base.types import Array
from ..model.parameters import FlatParameters
from .batches import Examples
from .descent import Descent

#: Early stopping waits at least so many steps for each epoch of its patience. A small table's
#: epochs are too short for progress to show above the noise of the batches.
_LEAST_STEPS = 50


class Selection:
    """Judges each epoch's end, by the `validation` rows under early stopping, else by `data`."""

    def __init__(self, descent: Descent, data: Examples, validation: Examples | None) -> None:
        self._descent, self._data, self._validation = descent, data, validation
        #: Each epoch's, on the validation rows.
        self.scores: list[float] = []
        self.losses: list[float] = []
        #: That of the epoch which early stopping keeps, or else the highest.
        self.best_score: float | None = None
        self._chosen: FlatParameters | None = None
        # The least loss so far, and each validation row's at that epoch.
        self._least, self._least_by_row = math.inf, np.zeros(0)
        # The epochs and the steps that had been taken at the last progress.
        self._progress = 0, 0

    @property
    def parameters(self) -> FlatParameters:
        """The parameters to keep."""
        return self._chosen or self._descent.average()

    def judge(self, settled: bool) -> bool:
        """Keep the epoch's parameters if they are the best. Return whether to stop early.

        Once the training loss has `settled`, more steps are not worth waiting for.
        """
        descent, settings = self._descent, self._descent.settings
        if self._validation is not None:
            self._validate(self._validation)
        if settings.early_stopping:
            epochs, steps = (
                len(self.losses) - self._progress[0],
                descent.n_steps - self._progress[1],
            )
            waited = epochs if settled else min(epochs, steps / _LEAST_STEPS)
            return waited >= settings.n_iter_no_change
        if settings.iterate == "best":
            loss = descent.objective(self._data, descent.parameters)
            if loss < self._least:
                self._chosen, self._least = descent.parameters.copy(), loss
        return False

    def _validate(self, validation: Examples) -> None:
        descent, tol = self._descent, self._descent.settings.tol
        score, by_row = descent.validate(validation, descent.average())
        shares = validation.weights[validation.rows] / validation.total_weight
        loss, highest = float(shares @ by_row), max(self.scores, default=-math.inf)
        self.scores.append(score)
        self.losses.append(loss)
        if not descent.settings.early_stopping:
            self.best_score = max(highest, score)
            return
        if loss < self._least - tol or score > highest + tol:
            self._progress = len(self.losses), descent.n_steps
        if is_least := loss < self._least:
            self._least, self._least_by_row = loss, by_row
        lenient = isinstance(validation.code, LabelCode) and math.isfinite(loss)
        if is_least or (lenient and _within_noise(by_row - self._least_by_row, shares)):
            self._chosen, self.best_score = descent.average().copy(), score


def _within_noise(excess: Array, shares: Array) -> bool:
    """Return whether the mean of the rows' `excess` losses is at most its standard error."""
    mean = shares @ excess
    return bool(mean <= np.linalg.norm(shares * (excess - mean)))
