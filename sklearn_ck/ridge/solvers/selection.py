"""The three solvers, and the choice among them."""

import math
from dataclasses import replace

from ..._base.budget import OF_FREE_MEMORY, Share
from ..._base.inputs import numbers_per_row
from ..._base.limits import free_memory
from ..._base.memory import MEGABYTE, require_gram_result, require_memory
from ..._base.parallel import Workers
from ..._base.targets import TARGET_COPIES
from ..._base.warn import warn
from ...kernel.cost import warn_if_long
from ...kernel.covariance.plan import FEATURES_REMEDY
from .exact import solve_exact
from .iterative import solve_iterative
from .nystroem import count_landmarks, solve_nystroem
from .problem import Options, Problem

#: Each takes a problem, the choice of alpha, and the options.
SOLVERS = {"exact": solve_exact, "iterative": solve_iterative, "nystroem": solve_nystroem}

#: Beyond this many rows iterating wins: at 14,000 it is twice as fast as Cholesky's method. But it
#: computes each entry many times, so on a small pooled kernel it is five times as slow.
_EXACT_ROWS = 10_000

#: The products of so many features cost as much as the rest of a kernel's entry.
_FEATURES_PER_ENTRY = 300

#: A sweep over this many entries takes minutes, and a fit may need tens of sweeps.
_LONG_SWEEP = 2e10

#: The usual number of sweeps.
_SWEEPS = 10

#: The kernel's own tiles and panels take this much.
_LEAST_BUDGET = 64 * MEGABYTE


def choose_solver(problem: Problem, options: Options) -> str:
    """Return a key of `SOLVERS`. Refuse what cannot fit, and warn of what will take very long."""
    n, solver = len(problem), options.solver
    if solver == "auto":
        quick = n <= _EXACT_ROWS or problem.operator.is_costly()
        fits = n <= math.isqrt(options.numbers(Share.WHOLE_GRAM))
        solver = "exact" if quick and fits else "iterative"
        if n * n * (1 + numbers_per_row(problem.X) / _FEATURES_PER_ENTRY) > _LONG_SWEEP:
            warn(
                f"solver='auto' solves exactly, at a cost quadratic in the {n:,} rows, which may "
                "take hours: pass solver='nystroem' for an approximation at a linear cost, or "
                "solver='iterative' to go on without this warning."
            )
    if solver == "exact":
        remedy = "Pass solver='iterative' or 'nystroem', which never hold it. "
        require_gram_result(n, n, remedy + FEATURES_REMEDY)
    n_columns = min(count_landmarks(n, options), n) if solver == "nystroem" else n // 2
    n_passes = _SWEEPS if solver == "iterative" else 1
    warn_if_long(problem.operator.seconds(n_passes * n * n_columns), f"Ridge on {n:,} rows")
    return solver


def affordable(options: Options, problem: Problem) -> Options:
    """Return the options with a budget that fits in memory, beside what a fit must hold anyway."""
    n, k = problem.targets.shape
    held = 8 * n * (numbers_per_row(problem.X) + TARGET_COPIES * k)
    what, remedy = f"Ridge on {n:,} rows", "Pass fewer rows, or allow the process more memory."
    if options.solver == "nystroem":  # It keeps only its landmarks.
        held = 8 * n * k
    require_memory(held + _LEAST_BUDGET, what, remedy)
    workers = 1 if options.solver == "exact" else Workers(options.n_jobs).local
    free = min(free_memory() - held, free_memory(workers) - held / workers)
    return replace(options, budget=min(options.budget, max(OF_FREE_MEMORY * free, MEGABYTE)))
