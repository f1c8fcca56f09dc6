"""The exact ridge system without its Gram matrix.

Where features are few, a few landmarks span most of K and entries are cheap, so conjugate gradients
go first. Gauss–Seidel takes over if they slow down, and does all the work where features are many.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from tqdm.auto import tqdm

from ..._base.parallel import Workers
from ..._base.types import Array
from ..._base.warn import warn
from ...kernel.operator import Operator
from .conjugate_gradients import conjugate_gradients
from .problem import AlphaChoice, Fit, Options, Problem, relative_norm, solve_by_alpha
from .sweeps import gauss_seidel

#: The typical error of an entry whose inner product is taken in float32.
_SINGLE_ERROR = 5e-8

#: With fewer features the inner products are a small part of an entry's cost.
_MANY_FEATURES = 64

#: Conjugate gradients go on while so many passes cut their least residual by this factor. Sweeps
#: would do no better in that time.
_PASSES, _GAIN = 12, 4


def solve_iterative(problem: Problem, choose: AlphaChoice, options: Options) -> Fit:
    """Solve for all outputs of one alpha at once, to a relative residual of `tol`."""
    return solve_by_alpha(partial(_solve, options=options), problem, choose(problem.gram))


def _solve(problem: Problem, alpha: float, options: Options) -> Fit:
    tol, max_iter, right = options.tol, options.max_iter, problem.roots * problem.targets
    coarse = _single_precision(problem, alpha, tol)
    problem = replace(problem, operator=coarse or problem.operator)
    coef, error, n_iter = np.zeros_like(right), relative_norm(right, right), 0
    bar = tqdm(desc="Solving", unit="pass", disable=not options.verbose)
    with bar, Workers(options.n_jobs, shared=(problem.operator, problem.X)) as workers:
        passes = _passes(problem, alpha, options, workers, coarse is not None)
        while error > tol and n_iter < max_iter:
            coef, residual = next(passes)
            error, n_iter = relative_norm(problem.roots * residual, right), n_iter + 1
            bar.set_postfix(residual=error, refresh=False)
            bar.update()
    if error > tol:
        warn(
            f"The relative residual is {error:.3g} after max_iter={max_iter} passes, above "
            f"tol={tol:g}: raise max_iter or alpha, or give it more memory.",
            ConvergenceWarning,
        )
    energy = (coef * problem.targets).sum(axis=0)
    return Fit(np.arange(len(problem)), coef, np.array(alpha), energy, error, n_iter)


def _passes(
    problem: Problem, alpha: float, options: Options, workers: Workers, single: bool
) -> Iterator[tuple[Array, Array]]:
    """Yield the coefficients and the residual after each pass over K."""
    state, sizes = (np.zeros_like(problem.targets), problem.targets.copy()), []
    few = problem.X.shape[1] < _MANY_FEATURES and not problem.operator.is_costly()
    for state in conjugate_gradients(problem, alpha, options, workers) if few else ():
        yield state
        sizes.append(np.linalg.norm(problem.roots * state[1]))
        if len(sizes) > _PASSES and min(sizes) > min(sizes[:-_PASSES]) / _GAIN:
            break
    yield from gauss_seidel(problem, alpha, options, workers, single, *state)


def _single_precision(problem: Problem, alpha: float, tol: float) -> Operator | None:
    """Return the kernel in float32 if that pays, and moves the system by less than `tol` allows."""
    noise = _SINGLE_ERROR * math.sqrt(len(problem)) * problem.weights.max()
    pays = problem.X.shape[1] >= _MANY_FEATURES and noise <= alpha * min(tol / 2, 0.01)
    return problem.operator.single_precision() if pays else None
