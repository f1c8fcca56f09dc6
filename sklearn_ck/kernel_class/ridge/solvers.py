"""The three solvers, and the choice among them."""

import math

from .exact import solve_exact
from .iterative import solve_iterative
from .nystroem import solve_nystroem
from .problem import Options

#: Each takes a problem, an alpha or None to choose it, and the options.
SOLVERS = {"exact": solve_exact, "iterative": solve_iterative, "nystroem": solve_nystroem}

#: Beyond this many rows, sweeps of Gauss–Seidel are about as fast as Cholesky's method.
_EXACT_ROWS = 10_000


def choose_solver(n_rows: int, options: Options) -> str:
    """Return a key of `SOLVERS`."""
    if options.solver != "auto":
        return options.solver
    fits = n_rows <= min(_EXACT_ROWS, math.isqrt(options.numbers(0.8)))
    return "exact" if fits else "iterative"
