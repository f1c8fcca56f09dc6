"""Learning the hyperparameters: by L-BFGS on a sample, and then by Adam if there are more rows.

A random batch is too thin to show fine structure, so most of Adam's are the rows nearest to a
random one. The others are random, and show what varies slowly.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from tqdm.auto import tqdm

from .._base.threads import one_blas_thread
from .._base.types import Array
from ..tuning.optimisers import adam, lbfgs
from .kernel.table_kernel import TableKernel, loops_between
from .objectives import Objective, OnBatch
from .plan import Plan
from .solvers.noisy_gram import NUGGET
from .training_set import TrainingSet

#: L-BFGS has converged when a step gains fewer nats for each row.
CONVERGED = 1e-5

#: Adam's rate, in units of the log hyperparameters.
RATE = 0.3

#: A batch counts at most so many times against the prior, however many more rows there are.
MAX_BATCH_WORTH = 10

#: One batch in so many is random.
RANDOM_EVERY = 3

#: Batches come from at most so many rows.
POOL_ROWS = 50_000

#: Above this share of the kernel's variance, the noise hides the rounding of float32.
LOUD = 1e-3


def by_lbfgs(
    start: TableKernel,
    sample: TrainingSet,
    objective: Objective,
    n_evaluations: int,
    plan: Plan,
) -> TableKernel:
    """Minimise the objective plus the prior."""
    if not varies(sample):
        return start
    on_sample, first = objective(sample), list[float]()

    def per_row(theta: Array) -> tuple[float, Array]:
        value, gradient = evaluate(start.with_theta(theta), sample, on_sample, plan.rough)
        prior, by_prior = start.prior(theta)
        bar.update()
        # Its tolerance is relative, so a wild target's constant loss must not count.
        first.append(value)
        return (value - first[0] + prior) / len(sample), (gradient + by_prior) / len(sample)

    with _progress(n_evaluations, plan) as bar, one_blas_thread():
        return start.with_theta(lbfgs(per_row, start.theta, n_evaluations, CONVERGED))


def by_adam(
    start: TableKernel,
    data: TrainingSet,
    objective: Objective,
    n_steps: int,
    plan: Plan,
    keeps_twins: bool = False,
) -> TableKernel:
    """Do the same in batches. If it `keeps_twins` together, none is random."""
    pool, rng = data[:POOL_ROWS], np.random.default_rng(plan.options.seed)
    worth = min(MAX_BATCH_WORTH, len(pool) / plan.n_batch)

    def gradient(theta: Array, step: int) -> Array:
        kernel, by_prior = start.with_theta(theta), start.prior(theta)[1]
        if keeps_twins or step % RANDOM_EVERY:
            batch = neighbourhood(kernel, pool, step, plan.n_batch)
        else:
            batch = pool[np.sort(rng.permutation(len(pool))[: plan.n_batch])]
        bar.update()
        if not varies(batch):
            return by_prior
        return worth * evaluate(kernel, batch, objective(batch), plan.rough)[1] + by_prior

    with _progress(n_steps, plan) as bar, one_blas_thread():
        return start.with_theta(adam(gradient, start.theta, n_steps, RATE))


def evaluate(
    kernel: TableKernel, batch: TrainingSet, on_batch: OnBatch, rough: bool = False
) -> tuple[float, Array]:
    """Return an objective's value, and its gradient by theta. Three digits are `rough`."""
    gram, pullback = kernel.gram_and_pullback(batch.features)
    gram = gram.astype(working_type(kernel, batch, rough), copy=False)
    value, by_gram, by_log_noise = on_batch(gram, kernel.noise)
    by_gram[np.diag_indices(len(gram))] *= 1 + NUGGET
    return value, np.append(by_log_noise, pullback(by_gram))


def working_type(kernel: TableKernel, data: TrainingSet, rough: bool) -> Any:
    """Return float32 if a `rough` result will do, and the noise hides that type's rounding."""
    weights = np.bincount(data.observations.rows, data.observations.weights)
    loud = rough and kernel.noise > LOUD * np.max(weights * kernel.diag(data.features))
    return np.float32 if loud else np.float64


def neighbourhood(kernel: TableKernel, pool: TrainingSet, row: int, size: int) -> TrainingSet:
    """Return the rows nearest to one. The rows are shuffled, and every class comes early."""
    X, centre = pool.features, pool.features[np.full(1, row % len(pool))]
    distances = kernel.inner.diag(X) - 2 * kernel.inner.gram(centre, X, loops_between(centre, X))[0]
    return pool[np.sort(np.argpartition(distances, size - 1)[:size])]


def varies(batch: TrainingSet) -> bool:
    """Return whether there is more than rounding to explain."""
    return bool(len(batch) and np.ptp(batch.observations.targets, axis=0).max() > 1e-6)


def _progress(total: int, plan: Plan) -> tqdm:
    return tqdm(desc="Learning the kernel", total=total, disable=not plan.options.verbose)
