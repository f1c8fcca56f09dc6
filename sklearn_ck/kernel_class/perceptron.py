"""The multiclass margin perceptron of Lemma 13."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import Tags

from .._base.checks import check_int, check_real
from .._base.inputs import check_estimator_rows
from .._base.prediction import ScoreClassifier
from .._base.state import all_or_nothing
from .._base.targets import LabelCode, check_labels
from .._base.types import Array, MatrixLike
from .._base.warn import warn
from ..kernel.expansion import KernelExpansion, check_kernel, full_gram
from ..kernel.precomputed import operator_and_rows
from .online import kernel_norm, perceptron


class KernelPerceptron(ScoreClassifier, KernelExpansion):
    """The multiclass kernel perceptron with a margin (the paper's Lemma 13).

    It passes over the samples in order until a pass makes no update. A sample updates h by
    (e_y − e_ŷ)·κ(x, ·) if its class y leads the best wrong class ŷ by no more than the margin a.
    If some function of RKHS norm M separates the samples with margin 1, and the kernel's diagonal
    is at most 1, there are at most (2 + 2a)·M² updates.

    Parameters
    ----------
    kernel : Kernel or "precomputed", optional
        Any scikit-learn kernel object. None is ``ConjugateKernel()``.
        With "precomputed", `X` is the square Gram matrix at `fit`, and later has a row for each new
        sample and a column for each training sample. `X_fit_` then has no columns.
    margin : float, default=1.0
        The lead a that a sample's own class must exceed. It is at least zero.
    max_iter : int, default=1000
        The most passes. It warns if the last still made an update.

    Attributes
    ----------
    n_updates_ : int
        The number of updates.
    n_iter_ : int
        The number of passes.
    rkhs_norm_ : float
        The RKHS norm ‖h‖ of the fitted function.
    dual_coef_ : ndarray of shape (n_support, n_classes)
        A column per class, even for two: `decision_function` is then their difference.
    X_fit_ : {ndarray, sparse matrix} of shape (n_support, n_features)
        The training samples that h uses: h(x) is ``kernel_(x, X_fit_) @ dual_coef_``.
    support_ : ndarray of shape (n_support,)
        Their indices in the training data.
    kernel_ : Kernel or str
        A clone of `kernel`.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names. It exists only if `X` had feature names that are all strings.

    Examples
    --------
    >>> from sklearn_ck import KernelPerceptron
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> KernelPerceptron().fit(X, y).predict(X)
    array([0, 1, 1, 0])
    """

    def __init__(
        self, kernel: Kernel | str | None = None, *, margin: float = 1.0, max_iter: int = 1000
    ) -> None:
        self.kernel = kernel
        self.margin = margin
        self.max_iter = max_iter

    def fit(self, X: MatrixLike, y: ArrayLike) -> KernelPerceptron:
        """Run the perceptron.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,)
            The labels.

        Returns
        -------
        KernelPerceptron
            This estimator.
        """
        with all_or_nothing(self):
            kernel = check_kernel(self.kernel)
            margin = check_real("margin", self.margin, closed=True)
            max_iter = check_int("max_iter", self.max_iter)
            X = check_estimator_rows(self, X, reset=True)
            labels = check_labels(y, X.shape[0], multilabel=False)
            code = LabelCode.of(labels)
            code.require_room(len(labels))
            gram = full_gram(*operator_and_rows(kernel, X), 1)
            coef, self.n_updates_, self.n_iter_, done = perceptron(
                gram, code.indices(labels), len(code.classes), margin, max_iter
            )
            if not done:
                warn(
                    f"The perceptron still updates after max_iter={max_iter} passes: raise "
                    "max_iter, or use KernelClassClassifier if the classes overlap.",
                    ConvergenceWarning,
                )
            support = np.flatnonzero(coef.any(axis=1))
            self._keep_expansion(kernel, X, support, coef[support])
            self._keep_code(code)
            self.rkhs_norm_ = kernel_norm(gram, coef)
        return self

    def _scores(self, X: MatrixLike) -> Array:
        scores = super()._scores(X)
        return np.diff(scores) if len(self.classes_) == 2 else scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = False
        return tags
