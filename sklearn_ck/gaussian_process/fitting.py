"""A whole fit: read the columns, merge the copies, plan, learn, solve and calibrate."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._base.types import Array
from .._stored.plain import Record
from ..skeleton.activation import Activation
from ..table.encoding import Encoding
from ..tuning.novelty import Novelty
from ..tuning.observations import Observations
from .cautious import condition_cautious, learn_cautious
from .conditioning import Conditioned, HeldOutSet, Problem, condition
from .kernel.features import Layout, TrainingRows
from .kernel.table_kernel import TableKernel
from .learning import by_lbfgs
from .leaving_out import neighbours, one_draw, own_group
from .likelihoods.base import Likelihood
from .model import Model, Process
from .objectives import marginal_likelihood
from .plan import Options, make_plan
from .sharp import condition_sharp, costlier_form_pays, learn_sharp, mean_kernel
from .solvers import choose_solver
from .solvers.base import Posterior
from .solvers.exact import ExactSolver
from .training_set import Samples, TrainingSet, read_samples
from .warm_start import Origin, resumed_kernels

#: The rows of the quick fit on which a likelihood sets its own parameters, and its evaluations.
PILOT_ROWS, PILOT_EVALUATIONS = 700, 15

#: Explanations are centred, and distances measured, on at most so many training rows.
REFERENCE_ROWS = 1000


@dataclass(frozen=True)
class Fit(Record, tag="fit"):
    """All that a fitted estimator knows."""

    encoding: Encoding
    model: Model
    options: Options
    #: For each output, the sample weight that became a weight of 1.
    weight_units: Array
    origin: Origin
    #: Whether the sharp process has the likelihood's form for many rows.
    in_costlier_form: bool = False


def fit_process(
    samples: Samples,
    likelihood: Likelihood,
    network: tuple[int, Activation],
    options: Options,
    last: Fit | None = None,
) -> tuple[Fit, list[HeldOutSet], str]:
    """Return the fit, each process's held-out outputs, and the solver's name.

    The kernels of the `last` fit are resumed if they suit these samples.
    """
    encoding, rows, data, groups, units, y = read_samples(samples, options.seed)
    plan = make_plan(len(data), samples.targets.shape[1], options, likelihood.is_quadratic)
    grouped = groups is not None
    problem = Problem(likelihood, likelihood.constant(data.observations), rows, data, plan)
    start = start_kernel(network, len(encoding.columns), rows, likelihood.trend_prior)
    origin = Origin.of(start.layout, problem, grouped, y)

    resumed = last.model if last and last.origin.serves(origin) else None
    if last and resumed:
        likelihood = replace(resumed.likelihood, shift=likelihood.shift, unit=likelihood.unit)
        problem, origin = replace(problem, likelihood=likelihood), last.origin
        kernels = resumed_kernels(resumed, start.layout, problem, grouped)
        folds, costlier = kernels[:1], last.in_costlier_form
    else:
        likelihood, start = _pilot(start, problem)
        problem = replace(problem, likelihood=likelihood)
        folds = learn_sharp(start, problem)
        costlier = not grouped and costlier_form_pays(folds[0], problem)

    sharp = mean_kernel(folds)
    solver_of = choose_solver(plan, sharp, rows)
    found = [] if grouped else [condition_sharp(folds, problem, solver_of, costlier)]
    if grouped or plan.has_cautious:
        way = neighbours(sharp, data, plan) if groups is None else own_group(groups)
        cautious = kernels[-1] if resumed else learn_cautious(sharp, problem, way)
        found.append(condition_cautious(cautious, problem, solver_of, way))

    fit = Fit(encoding, _calibrated(found, problem, resumed), options, units, origin, costlier)
    return fit, [each.held_out for each in found], plan.solver


def start_kernel(
    network: tuple[int, Activation], n_columns: int, rows: TrainingRows, trend_prior: float
) -> TableKernel:
    """Return where learning begins. From its low prior, a column of years would be overlooked."""
    relevance, groups = np.zeros(n_columns), rows.groups
    relevance[[group.column for group in groups]] = [-group.log_prior for group in groups]
    layout = Layout.of(*network, n_columns, groups, rows.features[:10_000])
    return TableKernel.at_start(replace(layout, trend_prior=trend_prior), relevance)


def _calibrated(found: list[Conditioned], problem: Problem, resumed: Model | None) -> Model:
    """Return the model, with the readouts and the blend that suit the held-out outputs."""
    likelihood, processes, novelty = problem.likelihood, [], None
    for i, (posterior, amplitude, held) in enumerate(found):
        if resumed and likelihood.learns_held_out:  # Its kernels have seen these outputs.
            readout = resumed.processes[i].readout
        else:
            readout = likelihood.calibrate(held.outputs, held.observations, held.masses)
        processes.append(Process(posterior, problem.mean, amplitude, readout))
    if len(found) > 1:
        held, readout = found[1].held_out, processes[1].readout
        ratio = likelihood.loss_ratio(readout(held.outputs), held.observations, held.masses)
        novelty = _novelty(found[0].posterior, problem.data, ratio)
    return Model(likelihood, processes, novelty, reference_rows(problem.data.observations))


def _novelty(sharp: Posterior, data: TrainingSet, ratio: float) -> Novelty:
    sample, sharp = data[:REFERENCE_ROWS], sharp.undated or sharp
    distances = sharp.mean_and_distance(sample.features, sample.numbers)[1]
    draws = np.bincount(sample.observations.rows, sample.observations.draws)
    return Novelty.of(distances, draws, sharp.kernel.diag(sample.features).mean(), ratio)


def reference_rows(observations: Observations) -> tuple[Array, Array]:
    """Return the numbers of the first rows, which stand for all, and their shares."""
    masses = np.bincount(observations.rows, observations.masses)
    totals, levels = np.cumsum(masses), (np.arange(REFERENCE_ROWS) + 0.5) / REFERENCE_ROWS
    if len(masses) <= REFERENCE_ROWS:
        return np.arange(len(masses)), masses / totals[-1]
    rows, counts = np.unique(np.searchsorted(totals, levels * totals[-1]), return_counts=True)
    return rows, counts / REFERENCE_ROWS


def _pilot(start: TableKernel, problem: Problem) -> tuple[Likelihood, TableKernel]:
    """Return the likelihood with any parameters of its own set, and the kernel to go on from.

    They are set by a constant, and then by a quick fit's held-out outputs.
    """
    sample = problem.data[: min(PILOT_ROWS, problem.plan.n_sample)]
    seen = sample.observations
    first = problem.likelihood.suited_to(seen, np.broadcast_to(problem.mean, seen.targets.shape))
    if first is problem.likelihood:
        return first, start
    objective, pilot = (
        marginal_likelihood(first, problem.mean),
        replace(problem, likelihood=first, data=sample),
    )
    kernel = by_lbfgs(start, sample, objective, PILOT_EVALUATIONS, problem.plan)
    held = condition(kernel, pilot, ExactSolver, one_draw()).held_out
    return first.suited_to(held.observations, held.outputs), kernel
