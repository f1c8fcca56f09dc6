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


def adam(gradient: Callable[[Array, int], Array], start: Array, n_steps: int, rate: float) -> Array:
    """Return the mean of the last third of Adam's points, for a `gradient` that each step draws."""
    point, mean, square, path = start, np.zeros_like(start), np.zeros_like(start), []
    for step in range(1, n_steps + 1):
        slope = gradient(point, step - 1)
        mean, square = 0.8 * mean + 0.2 * slope, 0.98 * square + 0.02 * slope**2
        size = np.sqrt(square / (1 - 0.98**step)) + 1e-8
        fading = min(1.5 * (1.05 - step / n_steps), 1)
        point = np.clip(point - rate * fading * mean / (1 - 0.8**step) / size, -REACH, REACH)
        path.append(point)
    return np.mean(path[2 * n_steps // 3 :], axis=0)
