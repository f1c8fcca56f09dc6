"""The three solvers, and the choice among them."""

import math
from dataclasses import replace

from ..._base.inputs import numbers_per_row
from ..._base.limits import free_memory
from ..._base.memory import MEGABYTE, require_memory
from ..._base.parallel import Workers
from .exact import solve_exact
from .iterative import solve_iterative
from .nystroem import solve_nystroem
from .problem import BUDGET_SHARE, Options, Problem

#: Each takes a problem, an alpha or None to choose it, and the options.
SOLVERS = {"exact": solve_exact, "iterative": solve_iterative, "nystroem": solve_nystroem}

#: Beyond this many rows, sweeps of Gauss–Seidel are about as fast as Cholesky's method.
_EXACT_ROWS = 10_000

#: Beside a copy of the rows, a fit holds this many arrays of the targets' size.
_TARGET_COPIES = 6

#: The kernel's own tiles and panels take this much.
_LEAST_BUDGET = 64 * MEGABYTE


def choose_solver(n_rows: int, options: Options) -> str:
    """Return a key of `SOLVERS`."""
    if options.solver != "auto":
        return options.solver
    fits = n_rows <= min(_EXACT_ROWS, math.isqrt(options.numbers(0.8)))
    return "exact" if fits else "iterative"


def affordable(options: Options, problem: Problem) -> Options:
    """Return the options with a budget that fits in memory, beside what a fit must hold anyway."""
    n, k = problem.targets.shape
    held = 8 * n * (numbers_per_row(problem.X) + _TARGET_COPIES * k)
    what, remedy = f"Ridge on {n:,} rows", "Pass fewer rows, or allow the process more memory."
    if options.solver == "nystroem":  # It keeps only its landmarks.
        held = 8 * n * k
    require_memory(held + _LEAST_BUDGET, what, remedy)
    workers = 1 if options.solver == "exact" else Workers(options.n_jobs).local
    free = min(free_memory() - held, free_memory(workers) - held / workers)
    return replace(options, budget=min(options.budget, max(BUDGET_SHARE * free, MEGABYTE)))
