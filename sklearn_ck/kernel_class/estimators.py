"""The best function of bounded norm, as a classifier and as a regressor."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import Kernel

from .._base.checks import check_bool, check_choice, check_int, check_real
from .._base.inputs import check_estimator_rows, check_sample_weight, check_seed
from .._base.prediction import ProbabilityClassifier, ScoreRegressor
from .._base.spectrum import SPECTRUM_COPIES
from .._base.state import all_or_nothing
from .._base.targets import Code, LabelCode, TargetCode, check_labels, check_targets
from .._base.types import Array, Matrix, MatrixLike, Seed
from .._base.warn import warn
from ..kernel.expansion import KernelExpansion, check_kernel, full_gram
from ..kernel.precomputed import operator_and_rows
from ..losses import CLASSIFICATION_LOSSES, REGRESSION_LOSSES, SquaredError, make_loss
from .ball import Ball, Solution
from .online import projected_sgd
from .squared_ball import solve_by_factors

TOL = 1e-4
MAX_ITER = 10_000


def check_bound(name: str, value: Any) -> float:
    """Return a radius M whose square is well within the floats' range."""
    return check_real(name, value, 1e-50, 1e50)


class _KernelClass(KernelExpansion):
    norm_bound: float
    loss: str
    solver: str
    tol: float
    max_iter: int
    n_steps: int | None
    random_state: Seed
    _losses: tuple[str, ...]

    def _solve(self, X: Matrix, y: Array, code: Code, weights: Array) -> None:
        kernel, bound = check_kernel(self.kernel), check_bound("norm_bound", self.norm_bound)
        loss = make_loss(check_choice("loss", self.loss, self._losses), code.multiclass)
        exact = check_choice("solver", self.solver, ("exact", "sgd")) == "exact"
        tol, max_iter = check_real("tol", self.tol), check_int("max_iter", self.max_iter)
        rows = np.flatnonzero(weights)
        n_steps = max(20 * len(rows), 10_000) if self.n_steps is None else self.n_steps
        n_steps, rng = check_int("n_steps", n_steps), check_seed(self.random_state)
        targets = code.encode(y[rows])
        if np.abs(targets).max() > 1e100:
            raise ValueError("The loss overflows on targets this large: pass normalize_y=True.")
        operator, samples = operator_and_rows(kernel, X)
        gram = full_gram(operator, samples[rows], SPECTRUM_COPIES if exact else 1)
        problem = gram, weights[rows], targets
        if exact:
            quick = solve_by_factors(*problem, bound) if isinstance(loss, SquaredError) else None
            solution = quick or Ball(*problem, loss).solve(bound, tol, max_iter)
        else:
            solution = projected_sgd(*problem, loss, bound, n_steps, rng)
        self._keep_solution(kernel, X, rows, code, solution)

    def _keep_solution(
        self, kernel: Kernel | str, X: Matrix, rows: Array, code: Code, solution: Solution
    ) -> None:
        if self.solver == "exact" and solution.gap > self.tol:
            warn(
                f"The duality gap is {solution.gap:.3g} after {solution.n_iter} iterations, above "
                f"tol={self.tol:g}: raise max_iter or tol, or lower norm_bound.",
                ConvergenceWarning,
            )
        self._keep_code(code)
        self._keep_expansion(kernel, X, rows, solution.coef.reshape(len(rows), *code.shape))
        self.loss_, self.gap_ = solution.loss, solution.gap
        self.rkhs_norm_, self.n_iter_ = solution.norm, solution.n_iter


class KernelClassClassifier(ProbabilityClassifier, _KernelClass):
    """The classifier with the least training loss among the kernel's functions of bounded norm.

    It minimises the mean loss over ‖h‖ ≤ M, with no intercept and ‖h‖² summed over the outputs.
    The paper's Theorems 1 and 2 say that a wide network, trained by SGD, does about as well.

    Parameters
    ----------
    kernel : Kernel or "precomputed", optional
        Any scikit-learn kernel object. None is ``ConjugateKernel()``.
        With "precomputed", `X` is the square Gram matrix at `fit`, and later has a row for each new
        sample and a column for each training sample. `X_fit_` then has no columns.
    norm_bound : float, default=100.0
        The largest RKHS norm allowed, M in the paper. A larger one fits the samples more closely.
    loss : {"log_loss", "hinge", "squared_error", "absolute_error"}, default="log_loss"
        The loss on the outputs. The last two compare them with one-hot classes, or with ±1 for
        two classes. Only "log_loss" gives `predict_proba`.
    solver : {"exact", "sgd"}, default="exact"
        "exact" runs until the duality gap is within `tol`. "sgd" is projected stochastic gradient
        descent (the paper's Lemma 15), and keeps the averaged iterate.
    tol : float, default=1e-4
        The duality gap that the exact solver must reach; otherwise it warns.
    class_weight : dict or "balanced", optional
        A factor on the loss of each class's samples.
    max_iter : int, default=10000
        The most iterations of the exact solver.
    n_steps : int, optional
        The steps of "sgd", T in the paper. None is 20 per sample, and at least 10,000.
    random_state : int or RandomState, optional
        Draws the samples for "sgd".

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    loss_ : float
        The mean training loss.
    gap_ : float
        The duality gap: the least loss in the ball lies between ``loss_ - gap_`` and `loss_`.
    rkhs_norm_ : float
        The RKHS norm ‖h‖ of the fitted function.
    dual_coef_ : ndarray of shape (n_support,) or (n_support, n_classes)
        h(x) is ``kernel_(x, X_fit_) @ dual_coef_``.
    X_fit_ : {ndarray, sparse matrix} of shape (n_support, n_features)
        The training samples of positive weight.
    support_ : ndarray of shape (n_support,)
        Their indices in the training data.
    kernel_ : Kernel or str
        A clone of `kernel`.
    n_iter_ : int
        The solver's iterations or steps.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names. It exists only if `X` had feature names that are all strings.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ck import KernelClassClassifier
    >>> model = KernelClassClassifier(norm_bound=20).fit(*load_iris(return_X_y=True))
    >>> round(model.rkhs_norm_, 6), model.gap_ <= 1e-4
    (20.0, True)
    """

    _losses = CLASSIFICATION_LOSSES

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        norm_bound: float = 100.0,
        *,
        loss: str = "log_loss",
        solver: str = "exact",
        tol: float = TOL,
        class_weight: Mapping[Any, float] | str | None = None,
        max_iter: int = MAX_ITER,
        n_steps: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.kernel = kernel
        self.norm_bound = norm_bound
        self.loss = loss
        self.solver = solver
        self.tol = tol
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.n_steps = n_steps
        self.random_state = random_state

    def fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> KernelClassClassifier:
        """Find the best function in the ball.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            The labels, or a multilabel indicator matrix.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight in the mean loss.

        Returns
        -------
        KernelClassClassifier
            This estimator.
        """
        with all_or_nothing(self):
            X = check_estimator_rows(self, X, reset=True)
            labels = check_labels(y, X.shape[0])
            code = LabelCode.of(labels)
            indices, weights = code.indices(labels), check_sample_weight(sample_weight, len(labels))
            self._solve(X, indices, code, code.weigh(self.class_weight, indices, weights))
        return self


class KernelClassRegressor(ScoreRegressor, _KernelClass):
    """The regressor with the least training loss among the kernel's functions of bounded norm.

    It minimises the mean loss over ‖h‖ ≤ M, with no intercept and ‖h‖² summed over the outputs.

    Parameters
    ----------
    kernel : Kernel or "precomputed", optional
        Any scikit-learn kernel object. None is ``ConjugateKernel()``.
        With "precomputed", `X` is the square Gram matrix at `fit`, and later has a row for each new
        sample and a column for each training sample. `X_fit_` then has no columns.
    norm_bound : float, default=30.0
        The largest RKHS norm allowed, M in the paper. A larger one fits the samples more closely.
    loss : {"squared_error", "absolute_error"}, default="squared_error"
        The loss, which is summed over the outputs.
    solver : {"exact", "sgd"}, default="exact"
        "exact" runs until the duality gap is within `tol`. "sgd" is projected stochastic gradient
        descent (the paper's Lemma 15), and keeps the averaged iterate.
    normalize_y : bool, default=True
        Whether to centre and scale the targets for the fit, and undo that in `predict`. The bound,
        h, and the fitted loss, gap and norm then refer to the scaled targets.
    tol : float, default=1e-4
        The duality gap that the exact solver must reach; otherwise it warns.
    max_iter : int, default=10000
        The most iterations of the exact solver.
    n_steps : int, optional
        The steps of "sgd", T in the paper. None is 20 per sample, and at least 10,000.
    random_state : int or RandomState, optional
        Draws the samples for "sgd".

    Attributes
    ----------
    loss_ : float
        The mean training loss.
    gap_ : float
        The duality gap: the least loss in the ball lies between ``loss_ - gap_`` and `loss_`.
    rkhs_norm_ : float
        The RKHS norm ‖h‖ of the fitted function.
    dual_coef_ : ndarray of shape (n_support,) or (n_support, n_outputs)
        h(x) is ``kernel_(x, X_fit_) @ dual_coef_``.
    X_fit_ : {ndarray, sparse matrix} of shape (n_support, n_features)
        The training samples of positive weight.
    support_ : ndarray of shape (n_support,)
        Their indices in the training data.
    kernel_ : Kernel or str
        A clone of `kernel`.
    n_iter_ : int
        The solver's iterations or steps.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names. It exists only if `X` had feature names that are all strings.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_ck import KernelClassRegressor
    >>> X, y = make_friedman1(200, random_state=0)
    >>> KernelClassRegressor(norm_bound=20).fit(X, y).score(X, y) > 0.9
    True
    """

    _losses = REGRESSION_LOSSES

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        norm_bound: float = 30.0,
        *,
        loss: str = "squared_error",
        solver: str = "exact",
        normalize_y: bool = True,
        tol: float = TOL,
        max_iter: int = MAX_ITER,
        n_steps: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.kernel = kernel
        self.norm_bound = norm_bound
        self.loss = loss
        self.solver = solver
        self.normalize_y = normalize_y
        self.tol = tol
        self.max_iter = max_iter
        self.n_steps = n_steps
        self.random_state = random_state

    def fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> KernelClassRegressor:
        """Find the best function in the ball.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight in the mean loss.

        Returns
        -------
        KernelClassRegressor
            This estimator.
        """
        with all_or_nothing(self):
            X = check_estimator_rows(self, X, reset=True)
            targets = check_targets(y, X.shape[0])
            weights = check_sample_weight(sample_weight, len(targets))
            code = TargetCode.of(targets, weights, check_bool("normalize_y", self.normalize_y))
            self._solve(X, targets, code, weights)
        return self
