"""Choosing the penalty by leave-one-out."""

import math

import numpy as np

from ..._base.threads import one_blas_thread
from ..._base.types import Array
from ..spectrum import Spectrum
from .problem import Options, Problem, weighted_system

#: The candidates for alpha, in units of the weighted Gram matrix's mean diagonal.
ALPHAS = np.logspace(-9, 4, 79)

#: Leave-one-out costs an eigendecomposition, so it sees a quarter of the rows, within these limits.
#: The best alpha is a ratio of noise to signal, which hardly depends on their number.
_VALIDATED_ROWS = 1500, 3000


def choose_alpha(problem: Problem, options: Options) -> float:
    """Return the alpha with the least leave-one-out squared error, on a sample of many rows.

    With A = √W·K·√W + αI, row i's weighted error is (A⁻¹√W·y)ᵢ/(A⁻¹)ᵢᵢ.
    """
    size = int(np.clip(len(problem) // 4, *_VALIDATED_ROWS))
    size = min(size, math.isqrt(options.numbers(0.2)))
    problem = problem[problem.draw(size, options.rng)].without_copies()
    with one_blas_thread():
        spectrum = Spectrum.of(weighted_system(problem.operator, problem.X, problem.weights))
        alphas = ALPHAS * (spectrum.values.mean() or 1)
        diagonals = np.square(spectrum.vectors) @ (1 / (spectrum.values + alphas))
        errors = np.zeros(len(alphas))
        for target in (problem.roots * problem.targets).T:
            solutions = spectrum.apply(lambda values: 1 / (values + alphas), target[:, None])
            errors += np.square(solutions / diagonals).sum(axis=0)
    return best_alpha(alphas, errors)


def best_alpha(alphas: Array, errors: Array) -> float:
    """Return the largest alpha whose error is as good as the least: it is the best conditioned."""
    return float(alphas[errors <= errors.min() * (1 + 1e-4)].max())
