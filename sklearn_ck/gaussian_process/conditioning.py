"""Conditioning a kernel on the training set, and calibrating it on its held-out outputs."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from .._base.memory import slices
from .._base.types import Array
from .._stored.plain import Record
from ..tuning.observations import Observations
from .kernel.features import TrainingRows
from .kernel.table_kernel import TableKernel
from .laplace import Sites, find_mode
from .learning import working_type
from .leaving_out import LeaveOut, held_out
from .likelihoods.base import Likelihood
from .plan import Plan
from .solvers import SolverFactory
from .solvers.base import HeldOutRows, Posterior
from .solvers.noisy_gram import NoisyGram
from .training_set import TrainingSet


@dataclass(frozen=True)
class Problem:
    """What every step of a fit needs."""

    likelihood: Likelihood
    #: The prior's mean of each output.
    mean: Array
    rows: TrainingRows
    data: TrainingSet
    plan: Plan


@dataclass(frozen=True)
class HeldOutSet(Record, tag="held-out set"):
    """Some observations, with their outputs and those outputs' variances when they are held out."""

    #: Their rows are numbered among all training rows.
    observations: Observations
    #: How many independent draws each counts as, in calibrating.
    masses: Array
    outputs: Array
    #: In units of the amplitude.
    variances: Array

    def __getitem__(self, part: Array) -> HeldOutSet:
        return HeldOutSet(*(getattr(self, field.name)[part] for field in fields(self)))


class Conditioned(NamedTuple):
    """A kernel, given the training set."""

    posterior: Posterior
    #: The factor on the kernel and the noise that has the most likelihood.
    amplitude: float
    held_out: HeldOutSet


def condition(
    kernel: TableKernel, problem: Problem, solver_of: SolverFactory, way: LeaveOut | None
) -> Conditioned:
    """Solve for the posterior's mode, and hold the observations out in some `way`, if any."""
    likelihood, mean, data = problem.likelihood, problem.mean, problem.data
    seen, weights = data.observations, data.observations.weights / kernel.noise
    dtype = working_type(kernel, data, problem.plan.rough)
    guess = _guess(kernel, problem)
    with solver_of(kernel, data.features, problem.plan, dtype) as solver:
        sites = find_mode(likelihood, seen, weights, mean, solver.solve, guess)
        coef = solver.solve(sites.noise, sites.means)
        posterior = solver.posterior(problem.rows)
        held = HeldOutSet(seen[:0], np.zeros(0), seen.targets[:0], np.zeros(0))
        if way is not None:
            found = solver.held_out(lambda rows: way.sets_of(data.numbers[rows]))
            held = _of_observations(problem, way, sites, found)
    f = sites.fitted(coef)
    deviance = 2 * seen.tempered @ likelihood.value(mean + f[seen.rows], seen.targets).mean(axis=1)
    deviance += kernel.noise * np.vdot(f, coef) / f.shape[1]
    dispersion = likelihood.dispersion(
        max(deviance, 0) / seen.draws.sum() + likelihood.excess, seen
    )
    return Conditioned(posterior, dispersion / kernel.noise, held)


def _guess(kernel: TableKernel, problem: Problem) -> Array | None:
    """Return a sample's fit at every row, which spares Newton's method most of its solves."""
    X, sample = problem.data.features, problem.data[: problem.plan.n_sample]
    if problem.likelihood.is_quadratic or len(sample) == len(X):
        return None
    seen, solve = sample.observations, NoisyGram(kernel.gram(sample.features)).solve
    weights = seen.tempered / kernel.noise
    sites = find_mode(problem.likelihood, seen, weights, problem.mean, solve, quiet=True)
    coef, parts = solve(sites.noise, sites.means), slices(len(X), len(sample))
    return np.vstack([kernel.gram(X[rows], sample.features) @ coef for rows in parts])


def _of_observations(
    problem: Problem, way: LeaveOut, sites: Sites, held: HeldOutRows
) -> HeldOutSet:
    """Turn the residuals of some rows into the outputs of the observations on them."""
    data, rows = problem.data, held.rows
    kept, part = np.isin(data.observations.rows, rows), data[rows]
    own = Sites(sites.precisions[kept], sites.targets[kept], sites.noise[rows], sites.means[rows])
    found = held_out(way, part.observations, own, held.residuals, held.variances)
    seen = replace(part.observations, rows=part.numbers[part.observations.rows]).parts
    masses = way.worth * seen.masses
    return HeldOutSet(seen, masses, problem.mean + found.outputs, found.variances)
