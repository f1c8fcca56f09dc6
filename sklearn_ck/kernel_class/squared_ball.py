"""The least squared error over the ball ‖h‖ ≤ M by a few Cholesky factors, without a spectrum.

It is ridge at the multiplier λ for which ‖h‖ = M. With A = √W·K·√W and u = (A + λI)⁻¹·√W·y,

    ‖h‖² = uᵀAu        ∂‖h‖²/∂λ = −2·uᵀA(A + λI)⁻¹u

‖h‖ is close to a power of λ, so Newton's method runs on the logarithms of both.

On 3,000 rows this is 4 times as fast as the spectrum at the default M = 30, and twice at M = 3.
Where the bound hardly binds it gives up, which costs a twentieth more.
"""

import math

import numpy as np
from scipy import linalg

from .._base.cholesky import cholesky, restore
from .._base.spectrum import threads_for, weighted
from .._base.types import Array
from .ball import Solution

#: With fewer rows a spectrum costs no more.
_LEAST_ROWS = 400

#: A spectrum takes as long as about twenty factors.
_MAX_FACTORS = 12

#: Under this share of A's trace, λ is lost in the rounding of a factor.
_LEAST_MULTIPLIER = 1e-10

#: The relative error in ‖h‖ at which to stop.
_PRECISION = 1e-9


def solve_by_factors(gram: Array, weights: Array, targets: Array, bound: float) -> Solution | None:
    """Return the best function, or None where a spectrum is the better way."""
    if len(gram) < _LEAST_ROWS:
        return None
    weights = weights / weights.sum()
    system, roots = weighted(gram, weights), np.sqrt(weights)[:, None]
    diagonal, right = system.diagonal().copy(), roots * targets
    low, high = _LEAST_MULTIPLIER * diagonal.sum(), np.square(right).sum() / 4 / bound / bound
    if not 0 < low < high < math.inf:
        return None
    multiplier, least = math.sqrt(low) * math.sqrt(high), low
    for _ in range(_MAX_FACTORS):
        with threads_for(len(gram)):
            factor, jitter = cholesky(system, multiplier)
            u = linalg.cho_solve((factor, True), right, check_finite=False)
            further = linalg.cho_solve((factor, True), u, check_finite=False)
            restore(factor, diagonal)
            # On NumPy's BLAS, its idle threads would spin against those of the next factor.
            fitted = linalg.blas.dgemm(1.0, system.T, u)
        square, slope = (u * fitted).sum(), multiplier * (further * fitted).sum()
        if jitter or not min(square, slope) > 0:
            return None
        excess = math.log(square) / 2 - math.log(bound)
        if abs(excess) < _PRECISION:
            shrink = math.exp(-max(excess, 0))
            loss, norm = np.square(shrink * fitted - right).sum(), shrink * math.sqrt(square)
            # No function in the ball has less loss + λ·‖h‖² than the ridge.
            floor = np.square(fitted - right).sum() + multiplier * (square - bound**2)
            return Solution(shrink * roots * u, norm, float(loss), float(max(loss - floor, 0)), 1)
        low, high = (multiplier, high) if excess > 0 else (low, multiplier)
        guess = multiplier * math.exp(min(excess * square / slope, 50))
        if guess < least and high < 100 * least:  # The bound hardly binds.
            return None
        multiplier = guess if low < guess < high else math.sqrt(low) * math.sqrt(high)
    return None
