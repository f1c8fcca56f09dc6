"""What a kernel and a noise level are judged by, on a batch of events.

A judge may overwrite the Gram matrix. It returns nats, and their derivatives by that matrix and by
the log of the noise.
"""

from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import cho_solve
from scipy.linalg.blas import dgemm

from .._base.cholesky import cholesky, inverse_and_log_det
from .._base.spectrum import Spectrum, weighted
from .._base.types import Array
from ..losses import Loss
from ..tuning.criteria import held_out_log_loss
from .events import Events
from .likelihoods import Likelihood, at_mode

Verdict = tuple[float, Array, float]
Judge = Callable[[Events, Array, float], Verdict]


def log_loss_judge(loss: Loss) -> Judge:
    """Judge the squared-error fit to coded classes by its leave-one-out log loss."""
    criterion = held_out_log_loss(loss)

    def judge(batch: Events, gram: Array, noise: float) -> Verdict:
        variances = noise / batch.weights
        gram.flat[:: len(batch) + 1] += variances
        value, by_entry = criterion.evaluate(batch, *inverse_and_log_det(gram))
        return value, by_entry, float(by_entry.diagonal() @ variances)

    return judge


class Evidence:
    """The negated log marginal likelihood, by Laplace's approximation unless it is Gaussian.

    The prior's covariance is K·φ/noise. With P the precisions at the mode f, it is

        (Σ weights·deviance + noise·fᵀK⁻¹f)/2φ + n/2·log φ + ½·log det(I + K·P).

    φ is estimated from the last so many batches: a quiet region then counts as quiet.
    """

    def __init__(self, likelihood: Likelihood, mean: float, n_rows: int, n_batches: int) -> None:
        self._likelihood, self._mean = likelihood, mean
        self._guesses, self._deviances = np.full(n_rows, mean), deque[float](maxlen=n_batches)

    def __call__(self, batch: Events, gram: Array, noise: float) -> Verdict:
        likelihood, y, n, mean = self._likelihood, batch.targets[:, 0], len(batch), self._mean
        weights, guess = batch.weights / noise, self._guesses[batch.places]
        solve = partial(_solve, gram)  # A trial's kernel may be wild, and is then discarded.
        precisions, targets = at_mode(likelihood, y, weights, mean, solve, guess, quiet=True)
        gram.flat[:: n + 1] += 1 / precisions
        inverse, log_det = inverse_and_log_det(gram)
        coef = inverse @ targets
        f = targets - coef / precisions
        self._guesses[batch.places] = mean + f
        deviance = noise * (2 * weights @ likelihood.value(mean + f, y) + f @ coef)
        self._deviances.append(deviance / n)
        dispersion = likelihood.dispersion(float(np.mean(self._deviances)), y, batch.weights)
        value = deviance / dispersion + n * np.log(dispersion) + log_det + np.log(precisions).sum()
        # The kernel also moves the mode, and with it P.
        leverages = 1 - inverse.diagonal() / precisions
        other = inverse @ (leverages * likelihood.slopes(mean + f, y)[2] / precisions)
        other -= noise / dispersion * coef
        pair = np.c_[coef, other]
        by_entry = dgemm(0.25, pair, pair[:, ::-1], 0.5, inverse, trans_b=True, overwrite_c=True)
        return value / 2, by_entry, -(leverages.sum() + other @ f) / 2


def noise_factor(batch: Events, gram: Array, noise: float) -> float:
    """Return the factor, from 1 up, on the noise that gives the least leave-one-out squared error.

    The evidence can explain an outlier by a wild function without noise, which predicts badly.
    """
    factors, y = np.logspace(0, 10, 31), batch.targets[:, 0]
    values, vectors = Spectrum.of(weighted(gram, batch.weights, out=gram))
    along = vectors.T @ (np.sqrt(batch.weights) * (y - np.average(y, weights=batch.weights)))
    inverses = 1 / (values + noise * factors)
    errors = np.square((vectors * along) @ inverses / (np.square(vectors) @ inverses)).sum(axis=0)
    return float(factors[np.argmax(errors <= errors.min() * (1 + 2 / len(y)))])


def _solve(gram: Array, precisions: Array, targets: Array) -> tuple[Array, Array]:
    system = gram.copy()
    system.flat[:: len(system) + 1] += 1 / precisions
    coef = cho_solve((cholesky(system, 0.0)[0], True), targets, check_finite=False)
    return targets - coef / precisions, coef
