"""Minimising a criterion over log hyperparameters, until it converges or its budget ends."""

from collections.abc import Callable

import numpy as np
from scipy import optimize

from .._base.types import Array

#: Returns a value of about the size of one observation's loss, and its gradient.
Objective = Callable[[Array], tuple[float, Array]]

#: No variable moves farther than this from zero.
REACH = 12

#: Adam tests for convergence over so many steps, and its rate fades over this share of all.
WINDOW, FADING = 9, 0.4


def lbfgs(objective: Objective, start: Array, n_evaluations: int, gain: float = 1e-6) -> Array:
    """Return the best point that L-BFGS finds. It ends at a step with less than this `gain`."""
    limits = {"maxfun": n_evaluations - 1, "ftol": gain, "gtol": 0}
    bounds = optimize.Bounds(np.full(len(start), -REACH), REACH)
    return optimize.minimize(
        objective, start, method="L-BFGS-B", jac=True, bounds=bounds, options=limits
    ).x


def adam(gradient: Callable[[Array, int], Array], start: Array, n_steps: int, rate: float) -> Array:
    """Return where Adam settles within `n_steps`, for a `gradient` that each step draws.

    It has converged once the way that it came no longer leads downhill (Pflug's test). Then the
    rate fades, and the last points are averaged.
    """
    mean, square, path, slopes = np.zeros_like(start), np.zeros_like(start), [start], []
    n_fading, end = round(FADING * n_steps), n_steps
    while (step := len(path)) <= end:
        slopes.append(slope := gradient(path[-1], step - 1))
        mean, square = 0.8 * mean + 0.2 * slope, 0.98 * square + 0.02 * slope**2
        size = np.sqrt(square / (1 - 0.98**step)) + 1e-8
        fading = min((end - step + 1) / max(n_fading, 1), 1)
        path.append(
            np.clip(path[-1] - rate * fading * mean / (1 - 0.8**step) / size, -REACH, REACH)
        )
        if step % WINDOW == 0 and step > WINDOW:
            way = path[step - WINDOW] - path[step - 2 * WINDOW]
            if way @ np.sum(slopes[-WINDOW:], axis=0) >= 0:
                end = min(end, step + n_fading)
    return np.mean(path[-1 - n_fading // 2 :], axis=0)
