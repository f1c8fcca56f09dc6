"""Kernel ridge regression that needs no tuning."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process.kernels import Kernel

from .._base.checks import check_bool
from .._base.inputs import check_estimator_rows, check_sample_weight
from .._base.prediction import ScoreRegressor
from .._base.state import all_or_nothing
from .._base.targets import TargetCode, check_targets
from .._base.types import Array, MatrixLike, Seed
from .._stored.formats import State
from ..kernel.operator import operator_of
from ..kernel.precomputed import is_precomputed
from .estimator import RidgeEstimator
from .posterior import posterior_factor, posterior_variance


class ConjugateRidge(ScoreRegressor, RidgeEstimator):
    """Kernel ridge regression that learns which features matter, and chooses its own penalty.

    It minimises Σ wᵢ‖h(xᵢ) + ȳ − yᵢ‖² + α‖h‖², where ȳ is the mean target.

    Parameters
    ----------
    kernel : Kernel or "precomputed", optional
        Any scikit-learn kernel object. None is a `ConjugateKernel` with a learned length scale for
        each feature. If none are learned, its one scale is the samples' root mean square norm.
        With "precomputed", `X` is the square Gram matrix at `fit`, and later has a row for each new
        sample and a column for each training sample. `X_fit_` then has no columns.
    alpha : float, array-like of shape (n_outputs,) or "auto", default="auto"
        The penalty α, as in `KernelRidge`. "auto" minimises the leave-one-out squared error of the
        standardised outputs, on at most 1,500 distinct samples.
    solver : {"auto", "exact", "iterative", "nystroem"}, default="auto"
        "exact" factors the Gram matrix. "iterative" solves the same system without ever holding
        it. "nystroem" approximates the kernel, at a cost linear in the samples. If the Gram matrix
        fits in `memory_budget`, "auto" is "exact" up to 10,000 samples, and at any size for a
        costly kernel such as a convolution's. Otherwise it is "iterative".
    memory_budget : float, default=2048
        The working memory of each process in MiB, beyond the data. It is lowered if less is free.
        The Gram matrix of ``solver="exact"`` may exceed it.
    n_components : int, optional
        The number of landmark samples of "nystroem". None is 2,000, or fewer to fit the budget.
    tol : float, optional
        The relative residual at which "iterative" stops. None is 1e-3.
    max_iter : int, default=200
        The most passes of "iterative" over the Gram matrix. It warns if they do not reach `tol`.
    n_jobs : int, optional
        The joblib workers that compute blocks of the Gram matrix for "iterative" and "nystroem",
        and for "exact" if the kernel is costly. One process already uses every core, so this is
        for clusters.
    verbose : bool, default=False
        Whether to show progress bars for the length scales and the solver.
    random_state : int or RandomState, default=0
        Draws the landmarks, and the subsample and folds on which hyperparameters are chosen.
    learn_scales : bool or "auto", default="auto"
        Whether to learn one `length_scale` per feature, by marginal likelihood, on three folds
        of a subsample. True needs a `ConjugateKernel` or `NeuralTangentKernel`. "auto" learns them
        if `kernel` is None, `X` is dense, and there are at least 30 distinct samples.
    alpha_per_target : bool, default=False
        Whether ``alpha="auto"`` chooses one for each output, as in `RidgeCV`.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        How far the prediction moves, in mean square, when a feature is taken from another sample;
        as shares that sum to 1. It exists only if length scales were learned.
    kernel_ : Kernel or str
        The kernel that was used. Learned scales are ``kernel_.length_scale``.
    alpha_ : float or ndarray of shape (n_outputs,)
        The α that was used, including any jitter that a singular system needed.
    dual_coef_ : ndarray of shape (n_support,) or (n_support, n_outputs)
        The output for x is ``kernel_(x, X_fit_) @ dual_coef_ + intercept_``.
    X_fit_ : {ndarray, sparse matrix} of shape (n_support, n_features)
        The training samples of positive weight, or under "nystroem" the landmarks.
    support_ : ndarray of shape (n_support,)
        Their indices in the training data.
    solver_ : str
        The solver that was used.
    residual_ : float
        The relative residual of the linear system.
    n_iter_ : int
        The passes of "iterative", and otherwise 1.
    intercept_ : float or ndarray of shape (n_outputs,)
        The weighted mean target, ȳ.
    noise_std_ : float or ndarray of shape (n_outputs,)
        The standard deviation of the noise in a target of weight 1, under the Gaussian process
        that gives `predict` its `return_std`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names. It exists only if `X` had feature names that are all strings.

    See Also
    --------
    ConjugateRidgeClassifier : The same for classes.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_ck import ConjugateRidge
    >>> X, y = make_friedman1(600, random_state=0)
    >>> ConjugateRidge().fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.9
    True
    """

    _default_tol = 1e-3

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        alpha: ArrayLike | str = "auto",
        *,
        solver: str = "auto",
        memory_budget: float = 2048,
        n_components: int | None = None,
        tol: float | None = None,
        max_iter: int = 200,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = 0,
        learn_scales: bool | str = "auto",
        alpha_per_target: bool = False,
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
        self.learn_scales = learn_scales
        self.alpha_per_target = alpha_per_target

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> ConjugateRidge:
        """Fit the model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight w.
        groups : array-like of shape (n_samples,), optional
            Each sample's subject, such as a patient. Pass it if predictions are for subjects that
            `fit` has not seen: whole groups are then held out to choose the hyperparameters.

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
            per_target = check_bool("alpha_per_target", self.alpha_per_target)
            ridge = self._fit(X, targets, code, weights, groups, per_target, None)
            self._amplitude = ridge.validated.reshape(code.shape)
            self._weights = weights[self.support_]
            self.noise_std_ = ridge.amplitude.reshape(code.shape) * np.sqrt(self.alpha_)
            self._factors: dict[float, Array] = {}  # By alpha, once `return_std` has asked.
        return self

    def predict(self, X: MatrixLike, return_std: bool = False) -> Any:
        """Return the predicted targets, and their uncertainty on request.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.
        return_std : bool, default=False
            Whether to return the posterior standard deviation of the function, under a Gaussian
            process with covariance s²·κ, noise s²·α, and s of maximum likelihood. Under
            ``alpha="auto"``, s is raised if held-out errors are clearly larger. It needs the exact
            solver and a kernel that is not precomputed, and keeps a factor of the Gram matrix from
            its first call on.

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
        if is_precomputed(self.kernel_):
            raise ValueError(
                "return_std=True needs each new sample's kernel with itself, which "
                "kernel='precomputed' does not give: pass a kernel object and the samples."
            )
        if self.solver_ != "exact":
            raise ValueError(
                f"return_std=True needs the Gram matrix, which solver={self.solver_!r} never "
                "holds: fit with solver='exact'."
            )
        rows, fitted = self._checked(X), (operator_of(self.kernel_), self.X_fit_, self._weights)
        alphas, places = np.unique(
            np.broadcast_to(self.alpha_, self._code.n_outputs), return_inverse=True
        )
        for alpha in set(alphas) - set(self._factors):
            self._factors[alpha] = posterior_factor(*fitted, alpha)
        variances = [posterior_variance(*fitted, self._factors[alpha], rows) for alpha in alphas]
        return mean, np.sqrt(variances).T[:, places].reshape(mean.shape) * self._amplitude

    def __getstate__(self) -> State:
        state = super().__getstate__()
        return {**state, "_factors": {}} if "_factors" in state else state
