"""A second start for learning, where the first ends by taking nearly everything for noise.

That is a local optimum: in loud noise no column's weight has a slope, so a fine pattern in a few of
many columns stays hidden. An analysis of variance of each column alone often shows which they are.
"""

from __future__ import annotations

import numpy as np

from .._base.types import Array
from .kernel.table_kernel import TableKernel
from .learning import by_lbfgs, evaluate
from .objectives import Objective
from .plan import Plan
from .training_set import TrainingSet

#: A kernel has found nearly nothing if the noise is this many times its variance.
DROWNED = 5

#: The analysis of variance cuts a column into so many bins of equal size.
N_BINS = 8

#: The second start's `log_noise`.
LOG_NOISE = 2.0


def restarted(
    found: TableKernel,
    start: TableKernel,
    sample: TrainingSet,
    objective: Objective,
    n_evaluations: int,
    plan: Plan,
) -> TableKernel:
    """Return the kernel that was `found`, or a more probable one from the columns' F statistics."""
    if found.noise < DROWNED * found.diag(sample.features).mean():
        return found
    theta, layout, on_sample = start.theta, start.layout, objective(sample)
    statistics = np.ones(layout.n_columns)
    np.maximum.at(statistics, layout.columns[layout.is_steps], _f_statistics(sample))
    theta[0] = LOG_NOISE
    theta[1 : 1 + layout.n_columns] += 2 * np.log(statistics) - 1
    other = by_lbfgs(start.with_theta(theta), sample, objective, n_evaluations, plan)
    return min(found, other, key=lambda k: evaluate(k, sample, on_sample)[0] + k.prior(k.theta)[0])


def _f_statistics(sample: TrainingSet) -> Array:
    """Return, for each column of ranks, the variance between its bins over what chance gives."""
    seen = sample.observations
    y = seen.targets[:, 0] - np.average(seen.targets[:, 0], weights=seen.masses)
    bins = np.minimum(sample.features.ranks[seen.rows] * N_BINS, N_BINS - 1).astype(int).clip(0)
    between = [
        np.sum(np.bincount(each, seen.masses * y) ** 2 / np.bincount(each, seen.masses).clip(1e-12))
        for each in bins.T
    ]
    return np.array(between) / (N_BINS - 1) / np.average(y**2, weights=seen.masses)
