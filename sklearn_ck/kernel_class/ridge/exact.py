"""Ridge with the whole Gram matrix in memory."""

import warnings
from functools import cache, partial

import numpy as np
from scipy import linalg

from ..._base.memory import slices
from ..._base.types import Array
from ..spectrum import threads_for, weighted
from .blocks import gram_in_blocks, is_costly
from .problem import (
    AlphaChoice,
    Fit,
    Options,
    Problem,
    relative_norm,
    solve_by_alpha,
)

#: A Gram matrix within this share of the budget leaves room to choose alpha beside it.
_SPARE_SHARE = 0.2


def solve_exact(problem: Problem, choose: AlphaChoice, options: Options) -> Fit:
    """Solve (√W·K·√W + αI)·u = √W·y by Cholesky's method; the coefficients are √W·u."""
    merged, groups = problem.merged()
    gram = cache(partial(gram_in_blocks, merged.operator, merged.X, options))
    n_pairs = len(merged) ** 2
    if n_pairs <= options.numbers(_SPARE_SHARE) or is_costly(merged.operator, n_pairs):
        alphas = choose(lambda rows: gram()[np.ix_(groups[rows], groups[rows])])
    else:
        alphas = choose(problem.gram)
    system = weighted(gram(), merged.weights, out=gram())
    return solve_by_alpha(partial(_solve, system, groups), problem, alphas)


def _solve(system: Array, groups: Array, problem: Problem, alpha: float) -> Fit:
    """Solve for the `groups` of equal rows. The `system` is factored in place, and restored."""
    merged, diagonal = problem.grouped(groups), system.diagonal().copy()
    right = merged.roots * merged.targets
    with threads_for(len(merged)):
        factor, jitter = cholesky(system, alpha)
        u = linalg.cho_solve((factor, True), right, check_finite=False)
        np.fill_diagonal(factor, diagonal + alpha + jitter)  # Its other triangle is still K's.
        residual = relative_norm(linalg.blas.dsymm(1.0, factor, u) - right, right)
    _mirror(factor)
    np.fill_diagonal(factor, diagonal)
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
        _mirror(matrix)
    raise ValueError("The kernel is not positive semidefinite: pass another, or a larger alpha.")


def _mirror(matrix: Array) -> None:
    """Copy the upper triangle over the lower."""
    for part in slices(len(matrix), 128):
        matrix[part.stop :, part] = matrix[part, part.stop :].T
        corner = matrix[part, part]
        np.copyto(corner, corner.T, where=np.tri(len(corner), k=-1, dtype=bool))
