"""Laplace's approximation: Newton's method for the posterior's mode.

Each step is a ridge solve. An observation with the slope g and the curvature h counts as a Gaussian
*site*: the target f − g/h, with the precision h. The sites on one row are pooled.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._base.types import Array
from .._base.warn import warn
from ..tuning.observations import Observations
from .likelihoods.base import Likelihood

#: Newton's method ends when a step moves the outputs by less. The next would by about its square.
TOLERANCE = 0.1
MAX_STEPS = 50

#: A shorter step must gain this share of the objective, or rounding would stall the last ones.
ROUNDING = 1e-12

#: From each row's noise variance and target to α.
Solve = Callable[[Array, Array], Array]


class Sites(NamedTuple):
    """Each observation's precision and target about the prior's mean, and the same for each row."""

    precisions: Array
    targets: Array
    noise: Array
    means: Array

    @classmethod
    def pooled(cls, rows: Array, precisions: Array, targets: Array) -> Sites:
        """Return those of observations on the given `rows`."""
        noise = 1 / np.bincount(rows, precisions)
        sums = np.column_stack([np.bincount(rows, precisions * y) for y in targets.T])
        return cls(precisions, targets, noise, noise[:, None] * sums)

    def fitted(self, coef: Array) -> Array:
        """Return each row's output about the prior's mean, given α."""
        return self.means - self.noise[:, None] * coef


def find_mode(
    likelihood: Likelihood,
    observations: Observations,
    weights: Array,
    mean: Array,
    solve: Solve,
    guess: Array | None = None,
    quiet: bool = False,
) -> Sites:
    """Minimise Σ weights·likelihood(mean + f) + fᵀK⁻¹f/2, from a `guess` at each row's f.

    Return the sites whose solve gives that f. Unless `quiet`, warn if it was not reached.
    """
    rows, y = observations.rows, observations.targets
    if likelihood.is_quadratic:
        return Sites.pooled(rows, weights, y - mean)

    def objective(f: Array, coef: Array) -> float:
        with np.errstate(over="ignore"):
            return float(
                np.sum(weights @ likelihood.value(mean + f[rows], y)) + np.vdot(f, coef) / 2
            )

    def sites_at(f: Array) -> Sites:
        curvatures, targets = likelihood.linearised(mean + f[rows], y)
        return Sites.pooled(rows, weights * curvatures, targets - mean)

    if guess is None:
        halfway = (Sites.pooled(rows, weights, y).means + likelihood.mean(mean)) / 2
        guess = likelihood.link(halfway) - mean
    f, coef, at, sites = np.zeros_like(guess), np.zeros_like(guess), guess, sites_at(guess)
    for _ in range(MAX_STEPS):
        ahead_coef = solve(sites.noise, sites.means)
        ahead, least, step = sites.fitted(ahead_coef), np.inf, 0.0
        for s in 0.5 ** np.arange(60):  # It is convex, so the first rise ends the search.
            value = objective(f + s * (ahead - f), coef + s * (ahead_coef - coef))
            if least - value < ROUNDING * abs(value):
                break
            least, step = value, s
        f, coef = f + step * (ahead - f), coef + step * (ahead_coef - coef)
        # By the weights before and after, so that no row can leave or enter unseen; and by their
        # roots, lest a few heavy rows hide the rest.
        before, sites = sites, sites_at(f)
        masses = np.sqrt(1 / before.noise + 1 / sites.noise)
        # The whole step counts too: a step that the search cut short says nothing of the mode.
        moves = np.maximum(np.square(f - at), np.square(ahead - at))[:, 0]
        if np.average(moves, weights=masses) < (TOLERANCE * likelihood.resolution) ** 2:
            return sites
        at = f
    if not quiet:
        warn(
            f"Newton's method did not reach the posterior's mode in {MAX_STEPS} steps, so the "
            "predictions may be poor: look for extreme targets or weights.",
            ConvergenceWarning,
        )
    return sites
