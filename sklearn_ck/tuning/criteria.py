"""What a ridge kernel's hyperparameters are chosen by, given A = K + noise/weights.

Each criterion returns a sum over the observations, in nats, and its derivative by A.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dgemm

from .._base.types import Array
from ..losses import Loss
from .calibration import log_loss_once_calibrated
from .held_out import SHARED_WORTH, leave_out
from .sample import Sample


class Criterion(NamedTuple):
    """A criterion, and how often to evaluate it: more measured no better."""

    #: Takes the sample, A⁻¹ and log det A.
    evaluate: Callable[[Sample, Array, float], tuple[float, Array]]
    n_evaluations: int


def marginal_likelihood() -> Criterion:
    """For real targets: Σ over the outputs of n/2·log yᵀA⁻¹y + ½·log det A.

    That is a Gaussian process's, with each output's amplitude at its best, and so free of units.
    """

    def evaluate(sample: Sample, inverse: Array, log_det: float) -> tuple[float, Array]:
        targets = _centred(sample)[:, np.ptp(sample.targets, axis=0) > 0]
        (n, k), coef = targets.shape, dgemm(1.0, inverse, targets)
        energies = np.einsum("ij,ij->j", coef, targets)
        by_entry = dgemm(-n / 2, coef / energies, coef, k / 2, inverse, trans_b=True)
        return (n * np.log(energies).sum() + k * log_det) / 2, by_entry

    return Criterion(evaluate, 25)


def held_out_loss(log_loss: Loss | None) -> Criterion:
    """The `log_loss` of the held-out outputs once calibrated, or else n/2·log Σ residual².

    A Gaussian likelihood spends the scales on rows whose class is plain already, and takes the rows
    of a group for independent. This does neither.
    """

    def evaluate(sample: Sample, inverse: Array, log_det: float) -> tuple[float, Array]:
        masses = sample.masses * (SHARED_WORTH if sample.is_grouped else 1)
        residuals, _, pullback = leave_out(inverse, inverse @ _centred(sample), sample.sets)
        if log_loss is None:
            total, half = masses @ np.square(residuals).sum(axis=1), masses.sum() / 2
            value, slopes = half * np.log(total), -2 * half / total * masses[:, None] * residuals
        else:
            loss = log_loss_once_calibrated(log_loss, sample.targets, masses)
            value, slopes = loss(sample.targets - residuals)
        return value, pullback(-slopes, np.zeros(len(sample)))

    return Criterion(evaluate, 11)


def _centred(sample: Sample) -> Array:
    return sample.targets - np.average(sample.targets, axis=0, weights=sample.weights)
