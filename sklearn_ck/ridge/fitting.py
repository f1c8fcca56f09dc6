"""A whole ridge fit, as a function on arrays."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._base.targets import TargetCode
from .._base.types import Array, Matrix
from ..kernel.expansion import check_kernel
from ..kernel.operator import operator_of
from ..kernel.precomputed import is_precomputed, operator_and_rows
from .choices import Choices, Request
from .posterior import raised
from .solvers.problem import Fit, Options, Problem
from .solvers.selection import SOLVERS, affordable, choose_solver
from .temperatures import ForNewSubjects


class Ridge(NamedTuple):
    """h = Σ fit.coefᵢ·kernel(X[fit.supportᵢ], ·) + intercept, and what was found on the way."""

    kernel: Kernel | str
    solver: str
    fit: Fit
    intercept: Array
    #: For each output, the s of most likelihood under the covariance s²·(K + αW⁻¹).
    amplitude: Array
    #: The same, or a larger one if held-out errors call for it.
    validated: Array
    importances: Array | None
    sharpness: float
    for_new_subjects: ForNewSubjects | None


def fit_ridge(
    X: Matrix, targets: Array, weights: Array, request: Request, options: Options
) -> Ridge:
    """Fit checked rows. Real outputs are standardised, so that no choice depends on their units."""
    code, rows = TargetCode.of(targets, weights), np.flatnonzero(weights)
    operator, X = operator_and_rows(check_kernel(request.kernel), X)
    standardised = Problem(operator, X, code.encode(targets), weights)
    # Classes share their units, and their log loss reads them as they are coded.
    judged = standardised if request.log_loss is None else replace(standardised, targets=targets)
    if len(rows) < len(weights):
        judged = judged[rows]
        standardised = replace(judged, targets=standardised.targets[rows])
        request = replace(request, groups=None if request.groups is None else request.groups[rows])
    options = affordable(options, standardised)
    solver = choose_solver(standardised, options)
    choices = Choices(judged, request, options)
    operator = operator if is_precomputed(choices.kernel) else operator_of(choices.kernel)
    problem = replace(standardised, operator=operator)
    has_error_bars = solver == "exact" and not is_precomputed(choices.kernel)
    fit = SOLVERS[solver](problem, partial(choices.alphas, for_error_bars=has_error_bars), options)
    amplitude = np.sqrt(np.maximum(fit.energy, 0) / choices.n_draws)
    # Classes share their units, so their moves add up as they are coded.
    coef = fit.coef * (1 if request.log_loss is None else code.scale)
    predict = partial(problem.operator.matmul, Y=problem.X[fit.support], V=coef)
    importances = choices.importances(predict)
    sharpness, intercepts, _ = choices.calibration or (1.0, 0.0, None)
    fit = fit._replace(support=rows[fit.support], coef=code.scale * fit.coef)
    intercept = code.mean + intercepts / sharpness
    return Ridge(
        choices.kernel,
        solver,
        fit,
        intercept,
        code.scale * amplitude,
        code.scale * raised(amplitude, choices.held_out_amplitudes),
        importances,
        sharpness,
        choices.for_new_subjects,
    )
