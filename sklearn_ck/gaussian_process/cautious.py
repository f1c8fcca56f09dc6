"""The cautious process, whose kernel is chosen by predicting rows without their nearest ones.

Where rows have twins, such as one patient's visits, the sharp process memorises them. It is right
for another visit of a known patient, and this process is right for a new patient.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._base.threads import one_blas_thread
from ..tuning.held_out import SHARED_WORTH
from .conditioning import Conditioned, Problem, condition
from .kernel.table_kernel import TableKernel
from .learning import by_adam, by_lbfgs, neighbourhood, varies
from .leaving_out import LeaveOut
from .objectives import Objective, held_out_loss
from .solvers import SolverFactory
from .solvers.exact import ExactSolver
from .training_set import TrainingSet

#: The most evaluations of L-BFGS, or steps of Adam. It starts near its end.
EVALUATIONS = 10
ADAM_STEPS = 30

#: With groups it is the only process, and gets so many.
GROUP_EVALUATIONS = 15

#: The smooth start has the sharp kernel's theta, but no larger than this.
LARGEST_SMOOTH = 1.5

#: The sharp start must gain so many nats for each draw, since the rows that judge it also chose it.
LEAST_GAIN = 0.1

#: On a large table, so many batches choose between the starts.
TRIAL_BATCHES = 2


def learn_cautious(sharp: TableKernel, problem: Problem, way: LeaveOut) -> TableKernel:
    """Go on from a smooth kernel, or from the `sharp` one if that is clearly better."""
    data, plan = problem.data, problem.plan
    objective = held_out_loss(problem.likelihood, problem.mean, way)
    if way.groups is not None:  # A batch of neighbours might hold a single group.
        data = data.sample_of_groups(way.groups, plan.n_sample)
        return by_lbfgs(_start(sharp, [data], objective), data, objective, GROUP_EVALUATIONS, plan)
    if len(data) <= plan.n_sample:
        return by_lbfgs(_start(sharp, [data], objective), data, objective, EVALUATIONS, plan)
    # A random sample would lose the twins.
    batches = [neighbourhood(sharp, data, row, plan.n_batch) for row in range(TRIAL_BATCHES)]
    start = _start(sharp, batches, objective)
    return by_adam(start, data, objective, ADAM_STEPS, plan, keeps_twins=True)


def _start(sharp: TableKernel, batches: list[TrainingSet], objective: Objective) -> TableKernel:
    """Rows without their neighbours hardly show whether short waves are signal or noise.

    So the smooth kernel has as much noise as signal, and the prior of both starts expects that.
    """
    X, gain = batches[0].features, 0.0
    smooth = sharp.with_theta(np.minimum(sharp.theta, LARGEST_SMOOTH))
    smooth = smooth.expecting(max(smooth.diag(X).mean(), sharp.noise))
    sharp = smooth.with_theta(sharp.theta)
    with one_blas_thread():
        for batch in filter(varies, batches):
            worth = SHARED_WORTH * batch.observations.masses.sum()
            first, second = (
                objective(batch)(kernel.gram(batch.features), kernel.noise)[0]
                for kernel in (smooth, sharp)
            )
            gain += (first - second) / worth / len(batches)
    return sharp if gain > LEAST_GAIN else smooth


def condition_cautious(
    kernel: TableKernel, problem: Problem, solver_of: SolverFactory, way: LeaveOut
) -> Conditioned:
    """Condition the kernel, with the amplitude that its held-out errors have."""
    if way.groups is None or not problem.plan.in_blocks:
        return _with_held_out_amplitude(condition(kernel, problem, solver_of, way), problem)
    # A group may span blocks, so the groups of a sample are held out instead.
    sample = problem.data.sample_of_groups(way.groups, 2 * problem.plan.n_sample)
    held = condition(kernel, replace(problem, data=sample), ExactSolver, way).held_out
    seen = problem.data.observations
    held = replace(held, observations=seen[np.isin(seen.rows, sample.numbers)].parts)
    return _with_held_out_amplitude(
        condition(kernel, problem, solver_of, None)._replace(held_out=held), problem
    )


def _with_held_out_amplitude(found: Conditioned, problem: Problem) -> Conditioned:
    likelihood, held = problem.likelihood, found.held_out
    seen, f = held.observations, held.outputs
    noise, weights = found.posterior.kernel.noise, seen.tempered * seen.shares
    variances = 1 / weights + held.variances / noise * likelihood.information(f[:, 0])
    deviances = 2 * likelihood.value(f, seen.targets).mean(axis=1) / variances
    deviance = float(np.average(deviances, weights=seen.draws)) + likelihood.excess
    return found._replace(amplitude=likelihood.dispersion(deviance, seen) / noise)
