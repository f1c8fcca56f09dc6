"""What a fit chooses for itself, on one sample: the kernel, alpha, and the temperature."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Kernel

from .._base.budget import Share
from .._base.checks import invalid
from .._base.inputs import dense
from .._base.types import Array
from ..kernel.kernels import ConjugateKernel, SkeletonKernel, resolve
from ..kernel.operator import operator_of
from ..losses import Loss
from ..skeleton.architecture import Architecture
from . import scales
from ..tuning.columns import Columns, describe, typical_norm
from ..tuning.criteria import held_out_log_loss, marginal_likelihood
from ..tuning.leave_one_out import LeaveOneOut
from ..tuning.sample import Observations, observe
from .solvers.problem import GramOf, Options, Problem
from ..tuning.scaler_check import behind_a_scaler, warn_if_a_scaler_helps
from ..tuning.calibration import fit_sharpness

#: Leave-one-out costs an eigendecomposition, so it sees a quarter of the rows, within these limits.
#: The best alpha is a ratio of noise to signal, which hardly depends on their number.
_VALIDATED_ROWS = 1500, 3000

#: With fewer distinct rows, "auto" learns no scales: it would learn their noise.
_LEAST_TO_LEARN = 30


@dataclass(frozen=True)
class Request:
    """The estimators' arguments that say what to choose."""

    kernel: Kernel | None
    #: None is "auto", for both.
    alphas: Array | None
    learn_scales: bool | None
    alpha_per_target: bool
    #: The log loss, if the targets are classes.
    log_loss: Loss | None


class Choices:
    """Chooses the `kernel` at once, and the rest when a solver asks for its `alphas`."""

    def __init__(self, problem: Problem, request: Request, options: Options) -> None:
        self._problem, self._request, self._options = problem, request, options
        self._affordable_rows = math.isqrt(options.numbers(Share.SAMPLE_GRAM))
        self.importances: Array | None = None
        #: The inverse temperature of the probabilities.
        self.sharpness = 1.0
        self._learns = request.learn_scales
        if self._learns is None:
            by_default = request.kernel is None and not sparse.issparse(problem.X)
            self._learns = by_default and len(self._observations) >= _LEAST_TO_LEARN
        if request.kernel is None or self._learns:
            self.kernel = self._fitted_kernel()
        else:
            self.kernel = request.kernel

    def alphas(self, gram_of: GramOf) -> Array:
        """Return each output's alpha, for the kernel as the solver will see it."""
        alphas, loss = self._request.alphas, self._request.log_loss
        if alphas is not None and loss is None:
            return alphas
        # The scales saw the first observations, so the last are the fresher.
        observations = self._observations[-self._validated_rows :]
        one_alpha = not self._request.alpha_per_target
        held_out = LeaveOneOut(gram_of(observations.rows), observations, one_alpha)
        if alphas is None:
            alphas = held_out.best_alphas(self._request.alpha_per_target)
        if loss is not None:
            scores, weights = np.concatenate(held_out.predictions(alphas)), held_out.weights.ravel()
            targets = np.tile(observations.problem.targets, (2, 1))
            self.sharpness = fit_sharpness(loss, scores, targets, len(observations) * weights)
        return alphas

    @cached_property
    def _validated_rows(self) -> int:
        size = int(np.clip(len(self._problem) // 4, *_VALIDATED_ROWS))
        return min(size, self._affordable_rows)

    @cached_property
    def _observations(self) -> Observations:
        size = min(self._validated_rows + scales.MAX_ROWS, self._affordable_rows)
        return observe(self._problem, size, self._options.rng)

    def _fitted_kernel(self) -> Kernel:
        """Return the kernel with its scales, and warn if a scaler in front would be better."""
        problem, base = self._problem, self._request.kernel or ConjugateKernel()
        if not isinstance(base, SkeletonKernel):
            raise invalid(
                "learn_scales", True, "False, or a ConjugateKernel or NeuralTangentKernel"
            )
        if self._learns:
            scales.require_scales(Architecture.of(base))
            size = scales.affordable_rows(Architecture.of(base), problem.X.shape[1], self._options)
            given = self._observations[:size].with_rows(lambda X: dense(X).astype(np.float64))
            columns = describe(problem.X, problem.weights, given.problem.X)
            kernel = self._learned(base, given.problem, columns)
            self.importances = scales.importances(columns, np.atleast_1d(kernel.length_scale))
        else:
            given = self._observations[: scales.MAX_ROWS]
            kernel = ConjugateKernel(length_scale=typical_norm(problem.X, problem.weights))
        if (
            len(given) >= _LEAST_TO_LEARN
            and (scaled := behind_a_scaler(problem, given)) is not None
        ):
            sample = scaled.problem
            if self._learns:
                rival = self._learned(base, sample, describe(sample.X, sample.weights, sample.X))
            else:
                rival = ConjugateKernel(length_scale=typical_norm(sample.X, sample.weights))
            warn_if_a_scaler_helps((operator_of(kernel), given), (operator_of(rival), scaled))
        return kernel

    def _learned(self, base: SkeletonKernel, sample: Problem, columns: Columns) -> SkeletonKernel:
        loss = self._request.log_loss
        criterion = marginal_likelihood() if loss is None else held_out_log_loss(loss)
        found = scales.learn_scales(
            resolve(base), sample, columns, criterion, self._options.verbose
        )
        return clone(base).set_params(length_scale=found)
