"""Error bars: ridge as a Gaussian process."""

import numpy as np
from scipy import linalg

from .._base.cholesky import cholesky, inverse_and_log_det
from .._base.memory import require_gram_result, slices
from .._base.spectrum import weighted
from .._base.types import Array, Matrix
from ..kernel.operator import Operator
from ..tuning.held_out import leave_out, n_neighbours, nearest_sets
from ..tuning.sample import Sample

#: The least alpha, in units of the kernel's variance, at which an inverse is still accurate.
LEAST_ALPHA = 1e-8

#: Held-out errors set the amplitude if they are so many times what the most likely one expects. Up
#: to half of that excess is put down to chance.
CLEARLY_LARGER = 1.3


def noisy_inverse(gram: Array, weights: Array, alpha: float) -> Array:
    """Return (K + αW⁻¹)⁻¹."""
    noise = np.maximum(alpha / weights, LEAST_ALPHA * gram.diagonal().mean())
    return inverse_and_log_det(gram + np.diag(noise))[0]


def held_out_amplitudes(sample: Sample, gram: Array, alphas: Array) -> Array:
    """Return the amplitude of each output that suits its errors on rows without their nearest."""
    ways, found = [sample.sets], np.zeros(len(alphas))
    if not sample.is_grouped:  # Only sets of about a subject's size show the errors.
        sizes = {max(n_neighbours(len(sample), 1) >> halvings, 1) for halvings in range(4)}
        ways = [nearest_sets(gram, size, sample.classes) for size in sizes]
    for alpha in np.unique(alphas):
        inverse, outputs = noisy_inverse(gram, sample.full_weights, alpha), alphas == alpha
        for sets in ways:
            held = leave_out(inverse, inverse @ sample.targets[:, outputs], sets)
            squares = np.average(held.residuals**2 / held.variances[:, None], 0, sample.masses)
            found[outputs] = np.maximum(found[outputs], np.sqrt(squares))
    return found


def raised(most_likely: Array, held_out: Array | float) -> Array:
    """Return the amplitudes of the error bars.

    The likelihood counts near copies and a subject's visits as new evidence, and is then too sure.
    """
    clear = np.minimum(held_out, 2 * held_out - CLEARLY_LARGER * most_likely)
    return np.maximum(most_likely, clear)


def posterior_factor(operator: Operator, X_fit: Matrix, weights: Array, alpha: float) -> Array:
    """Return the Cholesky factor of √W·K·√W + αI."""
    require_gram_result(len(weights), len(weights), "Fit on fewer rows, or with one alpha.")
    gram = operator.gram(X_fit)
    return cholesky(weighted(gram, weights, out=gram), alpha)[0]


def posterior_variance(
    operator: Operator, X_fit: Matrix, weights: Array, factor: Array, X: Matrix
) -> Array:
    """Return κ(x, x) − kᵀ(K + αW⁻¹)⁻¹k for each row x, where k = κ(X_fit, x)."""
    variance = np.empty(X.shape[0])
    for rows in slices(X.shape[0], 2**23 // len(weights)):
        cross = operator.gram(X[rows], X_fit) * np.sqrt(weights)
        half = linalg.solve_triangular(factor, cross.T, lower=True, check_finite=False)
        variance[rows] = operator.diag(X[rows]) - np.square(half).sum(axis=0)
    return np.maximum(variance, 0)
