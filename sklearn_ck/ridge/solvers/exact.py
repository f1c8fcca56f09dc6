"""Ridge with the whole Gram matrix in memory."""

from functools import cache, partial

import numpy as np
from scipy import linalg

from ..._base.budget import Share
from ..._base.cholesky import cholesky, restore
from ..._base.spectrum import threads_for, weighted
from ..._base.types import Array
from ..._base.warn import warn
from ...kernel.operator import Operator
from .blocks import gram_in_blocks
from .problem import (
    AlphaChoice,
    Fit,
    Options,
    Problem,
    relative_norm,
    solve_by_alpha,
)


def solve_exact(problem: Problem, choose: AlphaChoice, options: Options) -> Fit:
    """Solve (√W·K·√W + αI)·u = √W·y by Cholesky's method; the coefficients are √W·u."""
    merged, groups = problem.merged()
    gram = cache(partial(gram_in_blocks, merged.operator, merged.X, options))
    keeps = len(merged) ** 2 <= options.numbers(Share.SAMPLE_GRAM) or merged.operator.is_costly()

    def gram_of(rows: Array, operator: Operator | None) -> Array:
        if keeps and operator is None:
            return gram()[np.ix_(groups[rows], groups[rows])]
        return problem.gram(rows, operator)

    alphas = choose(gram_of)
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
    restore(factor, diagonal)
    if jitter:
        warn(
            f"The system is singular at alpha={alpha:g}, so a jitter of {jitter:.3g} was added to "
            "it, as alpha_ shows. Pass a larger alpha, or alpha='auto'.",
            linalg.LinAlgWarning,
        )
    coef = (u / merged.roots)[groups] * problem.weights[:, None]  # Equal rows share by weight.
    scatter = problem.weights @ np.square(problem.targets - merged.targets[groups])
    alpha += jitter
    energy = (u * right).sum(axis=0) + scatter / (alpha or np.inf)
    return Fit(np.arange(len(problem)), coef, np.array(alpha), energy, residual)
