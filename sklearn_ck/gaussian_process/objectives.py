"""What hyperparameters are chosen by, on a batch of rows.

An objective turns a batch into a function of its Gram matrix, which that may overwrite, and of the
noise. The function returns nats, and their gradient by that matrix and by the log of the noise.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import dgemm

from .._base.spectrum import Spectrum, weighted
from .._base.types import Array
from ..tuning.held_out import leave_out
from .laplace import Sites, find_mode
from .leaving_out import LeaveOut, held_out
from .likelihoods.base import Likelihood
from .solvers.noisy_gram import NoisyGram
from .training_set import TrainingSet

OnBatch = Callable[[Array, float], tuple[float, Array, float]]
Objective = Callable[[TrainingSet], OnBatch]

#: The dispersion is estimated from so many batches, so that a quiet region counts as quiet.
DISPERSION_BATCHES = 3


def marginal_likelihood(likelihood: Likelihood, mean: Array) -> Objective:
    """The negated log marginal likelihood, by Laplace's approximation unless that is exact.

    The prior's covariance is K·φ/noise. With n draws, and N the rows' noise at the mode f, it is

        (Σ weights·deviance + noise·fᵀK⁻¹f)/2φ + n/2·log φ + ½·log det(I + K·N⁻¹).
    """
    deviances = deque[float](maxlen=DISPERSION_BATCHES)

    def on(batch: TrainingSet) -> OnBatch:
        seen, n, f = batch.observations, batch.observations.draws.sum(), None
        deviances.append(0.0)

        def evaluate(gram: Array, noise: float) -> tuple[float, Array, float]:
            nonlocal f
            system, weights = NoisyGram(gram), seen.tempered / noise
            # A trial's kernel may be wild, and is then discarded.
            sites = find_mode(likelihood, seen, weights, mean, system.solve, f, quiet=True)
            log_det = system.log_det(sites.noise) - np.log(sites.noise).sum()
            inverse = system.into_inverse(sites.noise)
            coef = inverse @ sites.means
            f = sites.fitted(coef)
            outputs = mean + f[seen.rows]
            fit = 2 * weights @ likelihood.value(outputs, seen.targets)[:, 0] + np.vdot(f, coef)
            deviances[-1] = noise * fit / n + likelihood.excess
            dispersion = likelihood.dispersion(float(np.mean(deviances)), seen)
            value = n * (deviances[-1] / dispersion + np.log(dispersion)) + log_det
            # The kernel also moves the mode, and with it N.
            leverages = 1 - inverse.diagonal() * sites.noise
            skews = likelihood.derivatives(outputs, seen.targets)[2][:, 0]
            moved = leverages * np.bincount(seen.rows, sites.precisions * skews) * sites.noise**2
            other = inverse @ moved[:, None] - noise / dispersion * coef
            pair = np.c_[coef, other]
            by_gram = dgemm(0.25, pair, pair[:, ::-1], 0.5, inverse, trans_b=True, overwrite_c=True)
            return value / 2, by_gram.T, -(leverages.sum() + np.vdot(other, f)) / 2

        return evaluate

    return on


def held_out_loss(likelihood: Likelihood, mean: Array, way: LeaveOut) -> Objective:
    """The likelihood's loss on outputs that are held out in some `way`.

    The sites stay those of the mode at a batch's first evaluation.
    """

    def on(batch: TrainingSet) -> OnBatch:
        seen, sets, kept = batch.observations, way.sets_of(batch.numbers), list[Sites]()
        parts = seen.parts
        loss = likelihood.held_out_loss(parts.targets, way.worth * parts.masses)

        def evaluate(gram: Array, noise: float) -> tuple[float, Array, float]:
            system = NoisyGram(gram)
            if not kept:
                weights = seen.tempered / noise
                first = find_mode(likelihood, seen, weights, mean, system.solve, quiet=True)
                kept.append(Sites.pooled(seen.rows, first.precisions * noise, first.targets))
            sites = kept[0]._replace(
                precisions=kept[0].precisions / noise, noise=kept[0].noise * noise
            )
            coef = system.solve(sites.noise, sites.means)
            rows = leave_out(system.into_inverse(sites.noise), coef, sets)
            found = held_out(way, seen, sites, rows.residuals, rows.variances)
            value, by_outputs = loss(mean + found.outputs)
            by_residuals, by_variances = found.pullback(by_outputs)
            by_gram = rows.pullback(by_residuals, by_variances)
            # Beside the rows' variances, the outputs depend on the noise only through their ratio.
            by_log_noise = by_gram.diagonal() @ sites.noise - by_variances @ rows.variances
            return value, by_gram, float(by_log_noise)

        return evaluate

    return on


def noise_factor(batch: TrainingSet, gram: Array, noise: float) -> float:
    """Return the factor, from 1 up, on the noise that gives the least leave-one-out squared error.

    The marginal likelihood can explain an outlier by a wild function without noise, which predicts
    badly.
    """
    seen, factors = batch.observations, np.logspace(0, 10, 31)
    sites = Sites.pooled(seen.rows, seen.tempered, seen.targets - seen.mean)
    values, vectors = Spectrum.of(weighted(gram, 1 / sites.noise, out=gram))
    along = vectors.T @ (sites.means[:, 0] / np.sqrt(sites.noise))
    inverses = noise * factors / (values + noise * factors)
    sources, sizes, shares = seen.split()
    rows = seen.rows[sources]
    residuals = ((vectors * along) @ inverses * np.sqrt(sites.noise[:, None]))[rows]
    residuals += sites.targets[sources] - sites.means[rows]
    leverages = (1 - np.square(vectors) @ inverses)[rows]
    leverages *= (shares * seen.tempered[sources] * sites.noise[rows])[:, None]
    errors = (
        sizes * seen.tempered[sources] @ np.square(residuals / np.maximum(1 - leverages, 1e-15))
    )
    return float(factors[np.argmax(errors <= errors.min() * (1 + 2 / seen.draws.sum()))])
