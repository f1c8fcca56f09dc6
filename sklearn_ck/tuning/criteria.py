"""What a kernel's hyperparameters are judged by, given A = K + noise/weights.

Each criterion returns a sum over the observations, in nats, and its derivative by A.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import get_blas_funcs
from scipy.linalg.blas import dgemm

from .._base.cholesky import restore
from .._base.types import Array
from ..losses import Loss
from .calibration import calibrate


class Sample(Protocol):
    """Observations, each with a weight in the fit and a mass in the score."""

    @property
    def targets(self) -> Array: ...
    @property
    def weights(self) -> Array: ...
    @property
    def masses(self) -> Array: ...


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


def held_out_log_loss(loss: Loss) -> Criterion:
    """For classes: the log loss of the leave-one-out outputs y − A⁻¹y/diag A⁻¹, once calibrated.

    A Gaussian likelihood spends the scales on rows whose class is plain already. This does not.
    """
    last = None

    def evaluate(sample: Sample, inverse: Array, log_det: float) -> tuple[float, Array]:
        nonlocal last
        gemm = get_blas_funcs("gemm", dtype=inverse.dtype)
        diagonal = inverse.diagonal()[:, None].astype(np.float64)
        coef = gemm(1.0, inverse, _centred(sample))
        residuals, masses = coef / diagonal, sample.masses
        scores = sample.targets - residuals
        sharpness, intercepts, value = last = calibrate(loss, scores, sample.targets, masses, last)
        by_logit = loss.gradient(sharpness * scores + intercepts, sample.targets)
        by_score = sharpness * masses[:, None] * by_logit
        through = gemm(1.0, inverse, by_score / diagonal)
        by_diagonal = (by_score * residuals / diagonal).sum(axis=1)
        left, right = np.concatenate([through, coef], 1), np.concatenate([coef, through], 1)
        rest = _sandwich(inverse, by_diagonal)
        return value, gemm(0.5, left, right, -1.0, rest, trans_b=True, overwrite_c=True)

    return Criterion(evaluate, 11)


def _centred(sample: Sample) -> Array:
    return sample.targets - np.average(sample.targets, axis=0, weights=sample.weights)


def _sandwich(symmetric: Array, middle: Array) -> Array:
    """Return S·diag(middle)·S, by two symmetric products: half of a general one's work."""
    syrk = get_blas_funcs("syrk", dtype=symmetric.dtype)
    upper = np.zeros_like(symmetric, order="F")
    for sign in (1.0, -1.0):
        if len(side := np.flatnonzero(sign * middle > 0)):
            half = symmetric.T[side]
            half *= np.sqrt(sign * middle[side, None])
            upper = syrk(sign, half.T, 1.0, upper, overwrite_c=True)
    restore(upper, upper.diagonal().copy())
    return upper
