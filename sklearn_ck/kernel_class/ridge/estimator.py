"""Kernel ridge that needs no tuning and has no size limit."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from sklearn.gaussian_process.kernels import Kernel

from ..._base.checks import check_choice, check_int, check_real, check_real_or_auto, check_verbose
from ..._base.inputs import check_estimator_rows, check_sample_weight, check_seed, numbers_per_row
from ..._base.memory import MEGABYTE, slices
from ..._base.parallel import check_n_jobs
from ..._base.prediction import ScoreClassifier, ScoreRegressor
from ..._base.state import all_or_nothing
from ..._base.targets import LabelCode, TargetCode, check_labels, check_targets
from ..._base.types import Array, Matrix, MatrixLike, Seed
from ...kernel.kernels import ConjugateKernel
from ...kernel.operator import operator_of
from ..expansion import KernelExpansion, check_kernel
from .exact import posterior_variance
from .problem import Options, Problem
from .solvers import SOLVERS, affordable, choose_solver


class _Ridge(KernelExpansion):
    _default_tol: float

    def __init__(
        self,
        kernel: Kernel | None = None,
        alpha: float | str = "auto",
        *,
        solver: str = "auto",
        memory_budget: float = 2048,
        n_components: int | None = None,
        tol: float | None = None,
        max_iter: int = 200,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.kernel = kernel
        self.alpha = alpha
        self.solver = solver
        self.memory_budget = memory_budget
        self.n_components = n_components
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def _fit(self, X: Matrix, targets: Array, weights: Array, shape: tuple[int, ...]) -> Array:
        """Fit `targets`, which are overwritten. Return the kernel's amplitude for each output."""
        kernel = check_kernel(self.kernel)
        if self.kernel is None:
            kernel = ConjugateKernel(length_scale=_root_mean_square_norm(X, weights))
        mean = TargetCode.of(targets, weights).mean
        targets -= mean
        unit = max(targets.max(), -targets.min()) or 1.0  # Keeps squares within the floats' range.
        targets /= unit
        problem, rows = Problem(operator_of(kernel), X, targets, weights), np.flatnonzero(weights)
        if len(rows) < len(weights):
            problem = problem[rows]
        alpha, options = check_real_or_auto("alpha", self.alpha, closed=True), self._options()
        options = affordable(options, problem)
        self.solver_ = choose_solver(len(problem), options)
        fit = SOLVERS[self.solver_](problem, alpha, options)
        coef = unit * fit.coef.reshape(len(fit.coef), *shape)
        self._keep_expansion(kernel, X, rows[fit.support], coef)
        self.intercept_ = mean.reshape(shape)[()]
        self.alpha_, self.residual_, self.n_iter_ = fit.alpha, fit.residual, fit.n_iter
        energy = np.einsum("ij,ij->j", fit.coef, problem.targets[fit.support]) + fit.omitted
        return unit * np.sqrt(np.maximum(energy, 0) / len(fit.coef))

    def _options(self) -> Options:
        count = self.n_components
        return Options(
            check_choice("solver", self.solver, ("auto", *SOLVERS)),
            MEGABYTE * check_real("memory_budget", self.memory_budget, 1, closed=True),
            None if count is None else check_int("n_components", count),
            self._default_tol if self.tol is None else check_real("tol", self.tol, 0, 1),
            check_int("max_iter", self.max_iter),
            check_n_jobs(self.n_jobs),
            check_verbose(self.verbose),
            check_seed(self.random_state),
        )

    def _scores(self, X: MatrixLike) -> Array:
        return super()._scores(X) + self.intercept_


class ConjugateRidge(ScoreRegressor, _Ridge):
    """Kernel ridge regression that chooses its own penalty, on any number of rows.

    It minimises Σ wᵢ‖h(xᵢ) + ȳ − yᵢ‖² + α‖h‖², where ȳ is the mean target.

    Parameters
    ----------
    kernel : Kernel, optional
        Any scikit-learn kernel object. None is a `ConjugateKernel` whose `length_scale` is the
        rows' root mean square norm.
    alpha : float or "auto", default="auto"
        α, as in `KernelRidge`. "auto" minimises the exact leave-one-out squared error, on a sample
        if there are over 1,500 rows; under "nystroem", its generalised form on all rows.
    solver : {"auto", "exact", "iterative", "nystroem"}, default="auto"
        "exact" factors the Gram matrix. "iterative" solves the same system without ever holding
        it. "nystroem" approximates the kernel, at a cost linear in the rows. "auto" is "exact" up
        to 10,000 rows if the budget allows, and otherwise "iterative".
    memory_budget : float, default=2048
        The working memory of each process in MiB, beyond the data. ``solver="exact"`` ignores it.
    n_components : int, optional
        The landmark rows of "nystroem". None is 2,000, or fewer if the budget demands.
    tol : float, optional
        The relative residual at which "iterative" stops. None is 1e-3.
    max_iter : int, default=200
        The most sweeps of "iterative". It warns if they do not reach `tol`.
    n_jobs : int, optional
        The joblib workers that compute blocks for "iterative" and "nystroem". One process already
        uses every core, so this is for clusters.
    verbose : bool, default=False
        Whether those two solvers show a progress bar.
    random_state : int or RandomState, default=0
        Draws the samples and the landmarks.

    Attributes
    ----------
    alpha_ : float
        The α that was used, including any jitter that a singular system needed.
    solver_ : str
        The solver that was used.
    residual_ : float
        The relative residual of the linear system.
    n_iter_ : int
        The sweeps of "iterative", and otherwise 1.
    intercept_ : float or ndarray of shape (n_outputs,)
        ȳ.
    noise_std_ : float or ndarray of shape (n_outputs,)
        The noise in a target of weight 1, under the Gaussian process of `predict`.
    dual_coef_, X_fit_, support_, kernel_
        As in `KernelClassClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_ck import ConjugateRidge
    >>> X, y = make_friedman1(600, random_state=0)
    >>> ConjugateRidge().fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.9
    True
    """

    _default_tol = 1e-3

    def fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> ConjugateRidge:
        """Fit the model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight w.

        Returns
        -------
        ConjugateRidge
            This estimator.
        """
        with all_or_nothing(self):
            X = check_estimator_rows(self, X, reset=True)
            targets = check_targets(y, X.shape[0])
            weights = check_sample_weight(sample_weight, len(targets))
            code = TargetCode.of(targets, weights, normalize=False)
            amplitude = self._fit(X, code.encode(targets), weights, code.shape).reshape(code.shape)
            self._keep_code(code)
            self._amplitude, self._weights = amplitude, weights[self.support_]
            self.noise_std_ = amplitude * math.sqrt(self.alpha_)
        return self

    def predict(self, X: MatrixLike, return_std: bool = False) -> Any:
        """Return the predicted targets, and their uncertainty on request.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        return_std : bool, default=False
            Whether to return the posterior standard deviation of the function, under a Gaussian
            process with covariance s²·κ, noise s²·α, and s of maximum likelihood. It needs the
            exact solver, and factors the Gram matrix at each call.

        Returns
        -------
        mean : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions.
        std : ndarray of the same shape
            Only with `return_std`, in the target's units. For a new observation's, take
            ``np.hypot(std, model.noise_std_)``.
        """
        mean = super().predict(X)
        if not return_std:
            return mean
        if self.solver_ != "exact":
            raise ValueError(
                f"return_std=True needs the Gram matrix, which solver={self.solver_!r} never "
                "holds: fit with solver='exact'."
            )
        rows = self._checked(X)
        variance = posterior_variance(
            operator_of(self.kernel_), self.X_fit_, self._weights, self.alpha_, rows
        )
        return mean, np.multiply.outer(np.sqrt(variance), self._amplitude)


class ConjugateRidgeClassifier(ScoreClassifier, _Ridge):
    """`ConjugateRidge` on one-hot classes: it predicts the class with the highest output.

    For two classes `decision_function` is the difference of the two outputs.

    Parameters
    ----------
    kernel, alpha, solver, memory_budget, n_components, max_iter, n_jobs, verbose, random_state
        As in `ConjugateRidge`.
    tol : float, optional
        The relative residual at which "iterative" stops. None is 0.05: the highest output settles
        long before the outputs do.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    alpha_, solver_, residual_, n_iter_, intercept_, dual_coef_, X_fit_, support_, kernel_
        As in `ConjugateRidge`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn_ck import ConjugateRidgeClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> ConjugateRidgeClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.97
    True
    """

    _default_tol = 0.05

    def fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> ConjugateRidgeClassifier:
        """Fit the model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            The labels, or a multilabel indicator matrix.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight.

        Returns
        -------
        ConjugateRidgeClassifier
            This estimator.
        """
        with all_or_nothing(self):
            X = check_estimator_rows(self, X, reset=True)
            labels = check_labels(y, X.shape[0])
            code, weights = LabelCode.of(labels), check_sample_weight(sample_weight, len(labels))
            self._fit(X, code.encode(code.indices(labels)), weights, code.shape)
            self._keep_code(code)
        return self


def _root_mean_square_norm(X: Matrix, weights: Array) -> float:
    """Return √(mean ‖x‖²), or 1 if all rows are zero."""
    norm, roots = 0.0, np.sqrt(weights / weights.sum())
    for rows in slices(X.shape[0], 2**18 // numbers_per_row(X)):
        scaled = sparse.diags(roots[rows]) @ X[rows]
        entries = scaled.data if sparse.issparse(scaled) else scaled.ravel()
        norm = math.hypot(norm, linalg.norm(entries))  # Both are safe from overflow.
    return norm or 1.0
