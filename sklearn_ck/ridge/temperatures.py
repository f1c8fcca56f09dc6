"""The classifier's second temperature, for rows of subjects that the fit has not seen.

Where rows have twins, leave-one-out outputs are nearly perfect, and their temperature is too low
for a new subject. The second is fitted to outputs without each row's nearest. `Novelty` blends the
two answers.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._base.cholesky import inverse_and_log_det
from .._base.memory import slices
from .._base.types import Array, Matrix
from .._stored.plain import Record
from ..kernel.operator import Operator
from ..losses import Loss
from ..tuning.calibration import Calibration, calibrate
from ..tuning.held_out import (
    FEWEST_NEIGHBOURS,
    SHARED_WORTH,
    leave_out,
    n_neighbours,
    nearest_sets,
)
from ..tuning.novelty import Novelty, blend_logits, nearest_distances
from ..tuning.sample import Sample

#: The least alpha, in units of the kernel's variance, at which the inverse is still accurate.
LEAST_ALPHA = 1e-8


@dataclass(frozen=True)
class ForNewSubjects(Record, tag="ridge for new subjects"):
    """The second calibration, beside the first."""

    #: The sample's rows, and their kernel's diagonal.
    X: Matrix
    diagonal: Array
    novelty: Novelty
    #: Its logits are these times the first's, plus the `shift`.
    factor: float
    shift: Array

    @classmethod
    def of(
        cls, sample: Sample, gram: Array, alpha: float, loss: Loss, first: Calibration
    ) -> ForNewSubjects | None:
        """Calibrate on a `sample` with this Gram matrix. None if its rows are too few."""
        size = n_neighbours(len(sample), max(len(sample.class_shares), 2))
        diagonal, y, weights = gram.diagonal().copy(), sample.targets, sample.full_weights
        if size < FEWEST_NEIGHBOURS or not diagonal.any():
            return None
        sets, masses = nearest_sets(gram, size, sample.classes), SHARED_WORTH * sample.masses
        noise = np.maximum(alpha / weights, LEAST_ALPHA * diagonal.mean())
        inverse = inverse_and_log_det(gram + np.diag(noise))[0]
        outputs = y - leave_out(inverse, inverse @ (y - np.average(y, 0, weights)), sets).residuals
        sharpness, intercepts, _ = calibrate(loss, outputs, y, masses).hedged(len(sample))
        np.fill_diagonal(gram, -np.inf)
        distances = nearest_distances(gram, diagonal, diagonal)
        ratio = loss.mean(sharpness * outputs + intercepts, y, masses) / loss.of_constant(y, masses)
        novelty = Novelty.of(distances, sample.draws, diagonal.mean(), ratio)
        factor = sharpness / first.sharpness
        return cls(sample.X, diagonal, novelty, factor, intercepts - factor * first.intercepts)

    def blended(self, logits: Array, X: Matrix, operator: Operator, exclusive: bool) -> Array:
        """Return the logits of the rows `X`, given the first calibration's."""
        distances = [
            nearest_distances(operator.gram(X[rows], self.X), operator.diag(X[rows]), self.diagonal)
            for rows in slices(len(logits), 2**20 // len(self.diagonal))
        ]
        shares = self.novelty.shares(np.concatenate(distances))
        both = np.array([logits, self.factor * logits + self.shift])
        if exclusive:
            return blend_logits(both, shares)
        return np.diff(blend_logits(np.stack([0 * both, both], -1), shares[..., None]))[..., 0]
