"""Models of the form h(x) = Σ dual_coef_ᵢ·κ(X_fit_ᵢ, x), and how they call their kernel."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils.validation import check_is_fitted

from .._base.checks import invalid
from .._base.inputs import check_estimator_rows, dense
from .._base.memory import require_memory, slices
from .._base.state import Versioned
from .._base.types import Array, Matrix, MatrixLike
from ..kernel.kernels import ConjugateKernel, SkeletonKernel

#: Predictions are made from blocks of the Gram matrix with this many rows and columns.
_BLOCK = 3072


def check_kernel(kernel: Any) -> Kernel:
    """Return a private copy of the `kernel` argument."""
    if kernel is None:
        return ConjugateKernel()
    if not isinstance(kernel, Kernel):
        raise invalid(
            "kernel", kernel, "None, or a Kernel object such as ConjugateKernel() or RBF()"
        )
    return clone(kernel)


def as_input(kernel: Kernel, X: Matrix) -> Matrix:
    """Return rows in a form that the kernel takes: scikit-learn's own need dense floats."""
    return X if isinstance(kernel, SkeletonKernel) else np.asarray(dense(X), dtype=np.float64)


def gram(kernel: Kernel, X: Matrix, Y: Matrix | None = None) -> Array:
    """Return a finite Gram matrix."""
    if isinstance(kernel, SkeletonKernel):
        return kernel(X, Y)
    # Always with two arguments, as in prediction: a WhiteKernel term tells the two forms apart.
    result = kernel(as_input(kernel, X), as_input(kernel, X if Y is None else Y))
    if not np.isfinite(result.sum()):
        raise ValueError(
            f"kernel={kernel!r} gives NaN or infinity on these rows: scale them first."
        )
    return np.asarray(result, dtype=np.float64)


def require_gram_memory(n: int, copies: int) -> None:
    """Refuse `n` rows unless that many `copies` of their Gram matrix fit in memory."""
    remedy = (
        "Pass fewer rows, or use ConjugateRidge or ConjugateRidgeClassifier with solver='auto'."
    )
    require_memory(8 * n * n * copies, f"Solving with a {n:,} x {n:,} Gram matrix", remedy)


def full_gram(kernel: Kernel, X: Matrix, copies: int) -> Array:
    """Return the Gram matrix of all rows, for a solver that needs that many `copies` of it."""
    require_gram_memory(X.shape[0], copies)
    return gram(kernel, X)


class KernelExpansion(Versioned, BaseEstimator):
    """The fitted state and the predictions that all kernel models share."""

    kernel_: Kernel

    def _keep_expansion(self, kernel: Kernel, X: Matrix, support: Array, coef: Array) -> None:
        self.kernel_, self.support_, self.dual_coef_ = kernel, support, coef
        self.X_fit_ = X[support] if sparse.issparse(X) else np.asarray(X[support])

    def _checked(self, X: MatrixLike) -> Matrix:
        check_is_fitted(self)
        return check_estimator_rows(self, X, reset=False)

    def _scores(self, X: MatrixLike) -> Array:
        X = self._checked(X)
        coef = self.dual_coef_.reshape(len(self.dual_coef_), -1)
        scores = np.zeros((X.shape[0], coef.shape[1]))
        for rows in slices(X.shape[0], _BLOCK):
            for columns in slices(len(coef), _BLOCK):
                scores[rows] += gram(self.kernel_, X[rows], self.X_fit_[columns]) @ coef[columns]
        return scores
