"""The ways to condition a kernel on the training rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..kernel.features import Features, TrainingRows
from ..kernel.table_kernel import TableKernel
from ..plan import Plan
from .base import Solver
from .blocks import partition
from .exact import ExactSolver
from .local import Groundwork, LocalSolver

#: From a kernel, rows, the plan and the type to work in, to a solver.
SolverFactory = Callable[[TableKernel, Features, Plan, Any], Solver]


def choose_solver(plan: Plan, kernel: TableKernel, rows: TrainingRows) -> SolverFactory:
    """Return the solver for all kernels on these rows. This `kernel` says which rows are near."""
    if not plan.in_blocks:
        return ExactSolver
    rng = np.random.default_rng(plan.options.seed)
    blocks = partition(kernel.inner, rows.features, plan.block_rows, rng)
    return partial(LocalSolver, shared=Groundwork(rows, blocks))
