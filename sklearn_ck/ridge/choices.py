"""What a fit chooses for itself: the kernel, alpha, and the calibration.

Nothing is calibrated on the rows that chose it. Each fold learns scales without its own rows, and
judges alpha and the calibration on those. The fit takes the geometric mean of the folds' scales.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Kernel
from tqdm.auto import tqdm

from .._base.budget import Share
from .._base.checks import invalid
from .._base.inputs import dense
from .._base.types import Array
from .._base.warn import warn
from ..kernel.kernels import ConjugateKernel, SkeletonKernel, resolve
from ..kernel.operator import Operator, operator_of
from ..kernel.precomputed import is_precomputed
from ..losses import Loss
from ..tuning.calibration import Calibration
from ..tuning.columns import describe, looks_scaled, typical_norm
from ..tuning.criteria import held_out_loss, marginal_likelihood
from ..tuning.folds import N_FOLDS
from ..tuning.leave_one_out import LeaveOneOut
from ..tuning.sample import Sample, draw, observe
from ..tuning.scaler_check import TRIAL_ROWS, behind_a_scaler, held_out_errors, is_clear
from . import scales
from .importances import importances
from .posterior import held_out_amplitudes
from .solvers.problem import GramOf, Options, Problem
from .temperatures import ForNewSubjects

#: Leave-one-out costs an eigendecomposition, so it sees at most so many observations. The best
#: alpha is a ratio of noise to signal, which hardly depends on their number.
_VALIDATED_ROWS = 1500

#: With fewer observations, "auto" learns no scales: it would learn their noise.
_LEAST_TO_LEARN = 30


@dataclass(frozen=True)
class Request:
    """The estimators' arguments that say what to choose."""

    kernel: Kernel | str | None
    #: None is "auto", for both.
    alphas: Array | None
    learn_scales: bool | None
    alpha_per_target: bool
    #: The log loss, if the targets are classes.
    log_loss: Loss | None
    #: A number for each row's group, if predictions are for new groups.
    groups: Array | None


class Choices:
    """Chooses the `kernel` at once, and the rest when a solver asks for its `alphas`."""

    def __init__(self, problem: Problem, request: Request, options: Options) -> None:
        self._problem, self._request, self._options = problem, request, options
        labelled = request.log_loss is not None
        self._merged = observe(
            problem.X, problem.targets, problem.weights, labelled, request.groups
        )
        self.n_draws = float(self._merged.observations.draws.sum())
        self.calibration: Calibration | None = None
        self.for_new_subjects: ForNewSubjects | None = None
        #: What held-out errors make of each output's amplitude. A given alpha is taken at its word.
        self.held_out_amplitudes: Array | float = 0.0
        self._weights = np.bincount(self._merged.first, self._merged.tempered_totals, len(problem))
        self._fold_kernels: list[Kernel] = []
        self._learns = request.learn_scales
        if self._learns is None:
            by_default = request.kernel is None and not sparse.issparse(problem.X)
            self._learns = by_default and len(self._merged.first) >= _LEAST_TO_LEARN
        if self._learns:
            self.kernel = self._learned_kernel(request.kernel or ConjugateKernel())
        elif request.kernel is None:
            self.kernel = ConjugateKernel(length_scale=typical_norm(problem.X, self._weights))
            self._warn_if_a_scaler_helps(self.kernel)
        else:
            self.kernel = request.kernel

    def alphas(self, gram_of: GramOf, for_error_bars: bool) -> Array:
        """Return each output's alpha, for the kernel as the solver will see it."""
        alphas, loss = self._request.alphas, self._request.log_loss
        if alphas is not None and loss is None:
            return alphas
        sample = self._sample[:_VALIDATED_ROWS]
        operators: list[Operator | None] = [*map(operator_of, self._fold_kernels)] or [None]
        grams = (gram_of(sample.rows, operator) for operator in operators)
        held_out = LeaveOneOut(sample, grams, len(operators))
        if alphas is None:
            alphas = held_out.best_alphas(self._request.alpha_per_target)
        if loss is not None:
            self.calibration = first = held_out.calibration(loss, alphas)
            if self._request.groups is None:
                gram = gram_of(sample.rows, None)
                self.for_new_subjects = ForNewSubjects.of(
                    sample, gram, alphas.mean(), loss, first, is_precomputed(self.kernel)
                )
        elif for_error_bars and (gram := gram_of(sample.rows, None)).any():
            self.held_out_amplitudes = held_out_amplitudes(sample, gram, alphas)
        return alphas

    def importances(self, predict: Callable[[Array], Array]) -> Array | None:
        """Return how much each feature moves the fitted function, if scales were learned."""
        if not self._learns:
            return None
        reaches = self._spreads / self.kernel.length_scale
        return importances(predict, self._dense_sample, reaches)

    @cached_property
    def _sample(self) -> Sample:
        problem, options = self._problem, self._options
        size = min(N_FOLDS * scales.MAX_ROWS, math.isqrt(options.numbers(Share.SAMPLE_GRAM)))
        seed = options.rng.randint(2**31 - 1)
        gram = problem.operator.gram if is_precomputed(self._request.kernel) else None
        return draw(problem.X, self._merged, size, seed, self._request.groups, gram)

    @cached_property
    def _dense_sample(self) -> Sample:
        size = self._options.numbers(Share.SAMPLE_ROWS) // self._problem.X.shape[1]
        sample = self._sample[: max(size, N_FOLDS)]
        return replace(sample, X=dense(sample.X).astype(np.float64, copy=False))

    def _learned_kernel(self, base: Kernel) -> Kernel:
        if not isinstance(base, SkeletonKernel):
            wanted = "False, or a ConjugateKernel or NeuralTangentKernel"
            raise invalid("learn_scales", True, wanted)
        scales.require_scales(resolve(base))
        sample, loss = self._dense_sample, self._request.log_loss
        columns = describe(self._problem.X, self._weights, sample.X)
        start, self._spreads = scales.first_scales(resolve(base), sample, columns), columns.spread

        def moved(logs: Array | float) -> SkeletonKernel:
            return clone(base).set_params(length_scale=start * np.exp(logs))

        architecture = resolve(moved(0.0))
        self._warn_if_a_scaler_helps(moved(0.0))
        size = scales.affordable_rows(architecture, len(start))
        criterion = held_out_loss(loss) if loss or sample.is_grouped else marginal_likelihood()
        total, quiet = N_FOLDS * criterion.n_evaluations, not self._options.verbose
        with tqdm(desc="Length scales", total=total, disable=quiet) as bar:
            found = [
                scales.learn_scales(architecture, sample.without(fold, size), criterion, bar.update)
                for fold in range(N_FOLDS)
            ]
        self._fold_kernels = [moved(logs) for logs in found]
        return moved(np.mean(found, axis=0))

    def _warn_if_a_scaler_helps(self, kernel: SkeletonKernel) -> None:
        """Set the kernel, before any learning, beside the same on scaled columns."""
        sample = self._sample[:TRIAL_ROWS]
        if len(sample) < _LEAST_TO_LEARN or looks_scaled(self._problem.X, self._weights, sample.X):
            return

        def errors(outputs: Array) -> Array:
            return np.square(outputs - sample.targets).sum(axis=1)

        variance = sample.masses @ errors(np.average(sample.targets, 0, sample.masses))
        gains = held_out_errors(kernel, sample, errors)
        gains -= held_out_errors(*behind_a_scaler(kernel, sample), errors)
        if variance and is_clear(gains * len(sample) / variance, sample, 0.01, standard_errors=1.5):
            remedy = "MaxAbsScaler" if sparse.issparse(sample.X) else "StandardScaler"
            warn(
                "The columns of X are not scaled or not centred, which costs about "
                f"{sample.masses @ gains / variance:.2f} of the outputs' R² on held-out rows: put "
                f"a {remedy} in front."
            )
