"""Kernel ridge as a classifier."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process.kernels import Kernel

from .._base.inputs import check_estimator_rows, check_sample_weight
from .._base.prediction import ProbabilityClassifier
from .._base.state import all_or_nothing
from .._base.targets import LabelCode, check_labels
from .._base.types import Array, MatrixLike, Seed
from .._stored.plain import StoresRecords
from ..losses import make_loss
from .estimator import RidgeEstimator


class ConjugateRidgeClassifier(ProbabilityClassifier, StoresRecords, RidgeEstimator):
    """Kernel ridge as a classifier, with learned length scales and calibrated probabilities.

    It fits `ConjugateRidge` to one-hot classes, or to ±1 for two classes and for each of several
    labels, and predicts the class with the highest output. Probabilities are a softmax of the
    outputs, or a logistic function of each ±1 output. Their temperature, and an offset per class,
    are fitted on held-out outputs: for samples that neither the fit nor its scales have seen.
    A sample far from all training samples gets a second temperature, fitted without each training
    sample's nearest ones, which scales `decision_function` too.

    Parameters
    ----------
    kernel : Kernel or "precomputed", optional
        Any scikit-learn kernel object. None is a `ConjugateKernel` with a learned length scale for
        each feature. If none are learned, its one scale is the samples' root mean square norm.
        With "precomputed", `X` is the square Gram matrix at `fit`, and later has a row for each new
        sample and a column for each training sample. `X_fit_` then has no columns.
    alpha : float, array-like of shape (n_outputs,) or "auto", default="auto"
        The penalty, as in `KernelRidge`. "auto" minimises the leave-one-out squared error, on at
        most 1,500 distinct samples. Two classes have one output, and more have one each.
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
        The relative residual at which "iterative" stops. None is 0.05, since the predicted class
        settles long before the outputs do.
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
        Whether to learn one `length_scale` per feature, by leave-one-out log loss, on three
        folds of a subsample. True needs a `ConjugateKernel` or `NeuralTangentKernel`. "auto" learns
        them if `kernel` is None, `X` is dense, and there are at least 30 distinct samples.
    class_weight : dict or "balanced", optional
        A factor on each class's odds, as if its samples had so much more weight. With several
        labels, it is a factor on the samples' weights.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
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
        The mean coded target plus the calibration's offset, so that `predict`,
        `decision_function` and `predict_proba` agree.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names. It exists only if `X` had feature names that are all strings.

    See Also
    --------
    ConjugateRidge : The same for real targets.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn_ck import ConjugateRidgeClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> ConjugateRidgeClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.97
    True
    """

    _default_tol = 0.05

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
        class_weight: Mapping[Any, float] | str | None = None,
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
        self.class_weight = class_weight

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> ConjugateRidgeClassifier:
        """Fit the model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            The labels, or a multilabel indicator matrix.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight.
        groups : array-like of shape (n_samples,), optional
            Each sample's subject, such as a patient. Pass it if predictions are for subjects that
            `fit` has not seen: whole groups are then held out to choose the hyperparameters.

        Returns
        -------
        ConjugateRidgeClassifier
            This estimator.
        """
        with all_or_nothing(self):
            X = check_estimator_rows(self, X, reset=True)
            labels = check_labels(y, X.shape[0])
            code, weights = LabelCode.of(labels), check_sample_weight(sample_weight, len(labels))
            indices, loss = code.indices(labels), make_loss("log_loss", code.multiclass)
            weights, shifts = code.split_weights(self.class_weight, indices, weights)
            ridge = self._fit(X, indices, code, weights, groups, False, loss)
            self._sharpness, self._for_new_subjects = ridge.sharpness, ridge.for_new_subjects
            shifts = shifts if code.n_outputs > 1 else np.diff(shifts)[0]
            self._shifts = shifts / self._sharpness
            self.intercept_ = self.intercept_ + self._shifts
        return self

    def _scores(self, X: MatrixLike) -> Array:
        scores = super()._scores(X)
        if self._for_new_subjects is None:
            return scores
        rows = self._checked(X)
        logits = (scores - self._shifts) * self._sharpness
        logits = self._for_new_subjects.blended(logits, rows, self.kernel_, self._code.multiclass)
        return (logits / self._sharpness + self._shifts).astype(scores.dtype)

    def _logits(self, X: MatrixLike) -> Array:
        return self._scores(X) * self._sharpness
