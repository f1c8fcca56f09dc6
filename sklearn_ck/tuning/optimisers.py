"""Minimising a criterion over log hyperparameters, in a fixed number of evaluations."""

from collections.abc import Callable

import numpy as np
from scipy import optimize

from .._base.types import Array

#: Returns a value of about the size of one observation's loss, and its gradient.
Objective = Callable[[Array], tuple[float, Array]]

#: No variable moves farther than this from zero.
REACH = 12


def lbfgs(objective: Objective, start: Array, n_evaluations: int) -> Array:
    """Return the best point that L-BFGS finds."""
    limits = {"maxfun": n_evaluations - 1, "ftol": 1e-6, "gtol": 0}
    bounds = optimize.Bounds(np.full(len(start), -REACH), REACH)
    return optimize.minimize(
        objective, start, method="L-BFGS-B", jac=True, bounds=bounds, options=limits
    ).x
