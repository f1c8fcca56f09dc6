"""Which epoch's parameters to keep, and when held-out rows say to stop."""

import math

from ..model.parameters import FlatParameters
from .batches import Examples
from .descent import Descent


class Selection:
    """Judges each epoch's end, by the `validation` rows under early stopping, else by `data`.

    A network that is `slow` to start improves its loss long before its score, so there both count.
    """

    def __init__(
        self, descent: Descent, data: Examples, validation: Examples | None, slow: bool
    ) -> None:
        self._slow = slow
        self._descent, self._data, self._validation = descent, data, validation
        #: Each epoch's, on the validation rows.
        self.scores: list[float] = []
        self.losses: list[float] = []
        self._chosen: FlatParameters | None = None
        # A score, and the negated loss to break its ties.
        self._merit, self._unimproved = (-math.inf, -math.inf), 0

    @property
    def parameters(self) -> FlatParameters:
        """The parameters to keep."""
        return self._chosen or self._descent.average()

    def judge(self) -> bool:
        """Keep the epoch's parameters if they are the best. Return whether to stop early."""
        descent, settings = self._descent, self._descent.settings
        if self._validation is not None:
            score, loss = descent.validate(self._validation, descent.average())
            self.scores.append(score)
            self.losses.append(loss)
        if not settings.early_stopping:
            if settings.iterate != "best":
                return False
            score, loss = 0.0, descent.objective(self._data, descent.parameters)
        improved = score > self._merit[0] + settings.tol
        improved |= self._slow and loss < min(self.losses[:-1], default=math.inf) - settings.tol
        self._unimproved = 0 if improved else self._unimproved + 1
        if (score, -loss) > self._merit:
            self._chosen, self._merit = descent.average().copy(), (score, -loss)
        return settings.early_stopping and self._unimproved >= settings.n_iter_no_change
