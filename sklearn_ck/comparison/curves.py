"""The networks' losses along their runs, at the same steps for every width and fold."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from .folds import Fold

#: The steps at which to look: two in every doubling, which suits a logarithmic axis.
_MARKS = frozenset([0, *(round(2 ** (i / 2)) for i in range(100))])


class Curve(NamedTuple):
    """One run's training and test loss at the marks that it passed, and then at its end."""

    losses: list[tuple[float, float]]
    n_steps: int


class Watcher:
    """A `Supervisor` that notes each row's loss: which rows are held out is not known yet."""

    def __init__(self, fold: Fold) -> None:
        self._fold = fold
        self._seen: dict[int, tuple[Array, float]] = {}
        #: The time that it took.
        self.seconds = 0.0

    def __call__(self, n_steps: int, scores: Callable[[Matrix], Array]) -> None:
        if n_steps in _MARKS:
            start, loss = time.perf_counter(), self._fold.loss
            train, test = self._fold.train, self._fold.test
            by_row = loss.value(scores(train.rows), train.targets)
            self._seen[n_steps] = by_row, test.mean_loss(loss, scores(test.rows))
            self.seconds += time.perf_counter() - start

    def curve(self, kept: Array, n_steps: int, end: tuple[float, float]) -> Curve:
        """Return the curve of a run that trained on the `kept` rows."""
        weights = self._fold.train.weights[kept]
        passed = [self._seen[mark] for mark in sorted(self._seen) if mark < n_steps]
        losses = [(np.average(train[kept], weights=weights), test) for train, test in passed]
        return Curve([*losses, end], n_steps)


def stack(folds: list[Curve]) -> dict[str, Array]:
    """Return an entry of `Comparison.curves`. A fold's end stands at the next of the steps."""
    n_points = max(len(curve.losses) for curve in folds)
    steps = np.array([*sorted(_MARKS)[: n_points - 1], max(curve.n_steps for curve in folds)])
    losses = np.full((len(folds), n_points, 2), math.nan)
    for row, curve in zip(losses, folds, strict=True):
        row[: len(curve.losses)] = curve.losses
    return {"steps": steps, "train_loss": losses[..., 0], "test_loss": losses[..., 1]}
