"""Kernel ridge as a classifier."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike
from sklearn.gaussian_process.kernels import Kernel

from .._base.inputs import check_estimator_rows, check_sample_weight
from .._base.prediction import ProbabilityClassifier
from .._base.state import State, all_or_nothing
from .._base.targets import LabelCode, check_labels
from .._base.types import Array, MatrixLike, Seed
from ..losses import make_loss
from .estimator import RidgeEstimator


class ConjugateRidgeClassifier(ProbabilityClassifier, RidgeEstimator):
    """`ConjugateRidge` on one-hot classes: it predicts the class with the highest output.

    For two classes `decision_function` is the difference of the two outputs. Probabilities are a
    softmax of the outputs. Its temperature, and an intercept per class that `intercept_` includes,
    are fitted on outputs for rows that neither the fit nor its length scales have seen.

    Parameters
    ----------
    kernel, alpha, solver, memory_budget, n_components, max_iter, n_jobs, verbose, random_state
        As in `ConjugateRidge`.
    tol : float, optional
        The relative residual at which "iterative" stops. None is 0.05: the highest output settles
        long before the outputs do.
    learn_scales : bool or "auto", default="auto"
        As in `ConjugateRidge`, but the scales minimise the leave-one-out log loss.
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    feature_importances_, alpha_, solver_, residual_, n_iter_
        As in `ConjugateRidge`.
    intercept_, dual_coef_, X_fit_, support_, kernel_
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

    def __init__(
        self,
        kernel: Kernel | None = None,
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
            indices, loss = code.indices(labels), make_loss("log_loss", code.multiclass)
            weights = code.weigh(self.class_weight, indices, weights)
            self._sharpness = self._fit(X, indices, code, weights, False, loss).sharpness
        return self

    def _logits(self, X: MatrixLike) -> Array:
        return self._scores(X) * self._sharpness

    @staticmethod
    def _to_format_2(state: State) -> None:
        state["class_weight"] = None
        if "dual_coef_" in state:  # Typical fitted values. One-hot outputs span half of ±1.
            one_hot = LabelCode(state["classes_"], state["_multilabel"]).multiclass
            state["_sharpness"] = 8.0 if one_hot else 4.0
