"""The sharp process, which takes the rows for independent draws and fits all that they show.

Nothing is calibrated on the rows that chose it. So for classes a kernel is learned without one
fold, and gives that fold's held-out outputs. With few rows each fold has its turn.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..tuning.folds import N_FOLDS
from .conditioning import Conditioned, HeldOutSet, Problem, condition
from .kernel.table_kernel import TableKernel
from .learning import by_adam, by_lbfgs
from .leaving_out import one_draw
from .likelihoods.base import Likelihood
from .objectives import held_out_loss, marginal_likelihood, noise_factor
from .screening import restarted
from .solvers import SolverFactory
from .solvers.exact import ExactSolver
from .training_set import TrainingSet

#: L-BFGS's evaluations of the marginal likelihood, and of a held-out loss, which overfits sooner.
LIKELIHOOD_EVALUATIONS, HELD_OUT_EVALUATIONS = 50, 15

#: The most steps that Adam takes.
ADAM_STEPS = 180


def learn_sharp(start: TableKernel, problem: Problem) -> list[TableKernel]:
    """Return the kernel of each fold that is held out, or else the one of all rows."""
    data, folds = problem.data, problem.data.folds
    parts = [data[np.flatnonzero(folds != fold)] for fold in range(problem.plan.n_folds)]
    return [_learn(start, part, problem) for part in parts or [data]]


def mean_kernel(kernels: list[TableKernel]) -> TableKernel:
    """Return the kernel with their mean theta."""
    return kernels[0].with_theta(np.mean([kernel.theta for kernel in kernels], axis=0))


def costlier_form_pays(kernel: TableKernel, problem: Problem) -> bool:
    """Return whether the likelihood's form for many rows, fitted to a sample, predicts best.

    Leave-one-out could not tell, since Laplace's approximation flatters itself on crisp classes.
    """
    own, data, size = problem.likelihood, problem.data, 2 * problem.plan.n_sample
    if not problem.plan.is_large or (other := own.for_many_rows(problem.mean)) is own:
        return False
    judge, sample = (data[np.flatnonzero((data.folds == 0) == h)[:size]] for h in (True, False))
    seen = judge.observations

    def loss(likelihood: Likelihood) -> float:
        trial = replace(problem, likelihood=likelihood, data=sample)
        coef = condition(kernel, trial, ExactSolver, None).posterior.coef
        f = problem.mean + (kernel.gram(judge.features, sample.features) @ coef)[seen.rows]
        return own.loss_ratio(own.calibrate(f, seen, seen.masses)(f), seen, seen.masses)

    return loss(other) < loss(own)


def condition_sharp(
    kernels: list[TableKernel], problem: Problem, solver_of: SolverFactory, in_costlier_form: bool
) -> Conditioned:
    """Condition the mean kernel. The held-out outputs are those of each fold's own kernel."""
    if in_costlier_form:
        problem = replace(problem, likelihood=problem.likelihood.for_many_rows(problem.mean))
    if len(kernels) == 1:
        found = condition(kernels[0], problem, solver_of, one_draw())
        held = _first_fold(found.held_out, problem) if problem.plan.n_folds else found.held_out
    else:
        found = condition(mean_kernel(kernels), problem, solver_of, None)
        each = [condition(kernel, problem, solver_of, one_draw()).held_out for kernel in kernels]
        seen = each[0].observations
        own = problem.data.folds[seen.rows], np.arange(len(seen))
        held = replace(each[0], outputs=np.array([fold.outputs for fold in each])[own])
    return found._replace(held_out=_with_lone_classes(held, found, problem))


def _learn(start: TableKernel, data: TrainingSet, problem: Problem) -> TableKernel:
    likelihood, plan, sample = problem.likelihood, problem.plan, data[: problem.plan.n_sample]
    if likelihood.learns_held_out:
        objective = held_out_loss(likelihood, problem.mean, one_draw())
        kernel = by_lbfgs(start, sample, objective, HELD_OUT_EVALUATIONS, plan)
    else:
        objective = marginal_likelihood(likelihood, problem.mean)
        n_evaluations = LIKELIHOOD_EVALUATIONS // (2 if plan.in_batches else 1)
        kernel = by_lbfgs(start, sample, objective, n_evaluations, plan)
        if likelihood.is_quadratic and len(sample.observations) > 2:
            kernel = restarted(kernel, start, sample, objective, n_evaluations, plan)
            kernel = kernel.louder(noise_factor(sample, kernel.gram(sample.features), kernel.noise))
    if not plan.in_batches:
        return kernel
    return by_adam(kernel.for_many_rows(), data, objective, ADAM_STEPS, plan)


def _first_fold(held: HeldOutSet, problem: Problem) -> HeldOutSet:
    """Return the fold that was held out. A class too rare to be in it joins with its share."""
    seen = held.observations
    in_fold = problem.data.folds[seen.rows] == 0
    absent = ~np.isin(seen.classes, seen.classes[in_fold])
    return replace(held, masses=held.masses / np.where(absent, N_FOLDS, 1))[in_fold | absent]


def _with_lone_classes(held: HeldOutSet, found: Conditioned, problem: Problem) -> HeldOutSet:
    """Put a class's only draw back in its output: a fit without the class is sure to miss it."""
    everything, seen = problem.data.observations, held.observations
    lone = (np.bincount(everything.classes, everything.draws) <= 1)[seen.classes]
    if lone.any():
        X = problem.data.features[seen.rows[lone]]
        held.outputs[lone] = problem.mean + found.posterior.mean(X)
    return held
