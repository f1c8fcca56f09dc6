"""Ridge with the whole Gram matrix in memory."""

import warnings

import numpy as np
from scipy import linalg

from ..._base.types import Array
from ..spectrum import threads_for
from .problem import (
    AlphaChoice,
    Fit,
    Options,
    Problem,
    relative_norm,
    solve_by_alpha,
    weighted_system,
)


def solve_exact(problem: Problem, choose: AlphaChoice, options: Options) -> Fit:
    """Solve (√W·K·√W + αI)·u = √W·y by Cholesky's method; the coefficients are √W·u."""
    return solve_by_alpha(_solve, problem, choose(problem.operator))


def _solve(problem: Problem, alpha: float) -> Fit:
    merged, groups = problem.merged()
    right = merged.roots * merged.targets
    system = weighted_system(merged.operator, merged.X, merged.weights)
    diagonal = system.diagonal().copy()
    with threads_for(len(merged)):
        factor, jitter = cholesky(system, alpha)
        u = linalg.cho_solve((factor, True), right, check_finite=False)
        np.fill_diagonal(factor, diagonal + alpha + jitter)  # Its other triangle is still K's.
        residual = relative_norm(linalg.blas.dsymm(1.0, factor, u) - right, right)
    if jitter:
        warnings.warn(
            f"The system is singular at alpha={alpha:g}, so a jitter of {jitter:.3g} was added to "
            "it, as alpha_ shows. Pass a larger alpha, or alpha='auto'.",
            linalg.LinAlgWarning,
            stacklevel=7,
        )
    coef = (u / merged.roots)[groups] * problem.weights[:, None]  # Equal rows share by weight.
    scatter = problem.weights @ np.square(problem.targets - merged.targets[groups])
    alpha += jitter
    return Fit(
        np.arange(len(problem)),
        coef,
        np.array(alpha),
        residual,
        omitted=scatter / (alpha or np.inf),
    )


def cholesky(matrix: Array, shift: float) -> tuple[Array, float]:
    """Factor matrix + (shift + jitter)·I in place. Return L in the lower triangle, and the jitter.

    The jitter is zero unless the matrix is singular to working precision.
    """
    matrix, diagonal = matrix.T, matrix.diagonal().copy()
    scale = float(np.abs(diagonal).mean()) or 1.0
    for jitter in (0.0, 1e-10 * scale, 1e-8 * scale, 1e-6 * scale):
        np.fill_diagonal(matrix, diagonal + shift + jitter)
        matrix, info = linalg.lapack.dpotrf(matrix, lower=True, clean=False, overwrite_a=True)
        if info == 0 and (matrix.diagonal() ** 2 > 1e-13 * diagonal).all():
            return matrix, jitter
        for i in range(len(matrix)):
            matrix[i + 1 :, i] = matrix[i, i + 1 :]
    raise ValueError("The kernel is not positive semidefinite: pass another, or a larger alpha.")
