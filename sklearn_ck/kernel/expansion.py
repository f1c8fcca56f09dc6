"""Models of the form h(x) = Σ dual_coef_ᵢ·κ(X_fit_ᵢ, x)."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base.checks import invalid
from .._base.inputs import check_estimator_rows
from .._base.memory import require_memory
from .._base.types import Array, Matrix, MatrixLike
from .._stored.formats import Versioned
from .kernels import ConjugateKernel
from .operator import Operator, operator_of
from .precomputed import LATER, is_precomputed


def check_kernel(kernel: Any) -> Kernel | str:
    """Return a private copy of the `kernel` argument."""
    if kernel is None:
        return ConjugateKernel()
    if is_precomputed(kernel):
        return "precomputed"
    if not isinstance(kernel, Kernel):
        wanted = "None, 'precomputed', or a Kernel object such as ConjugateKernel() or RBF()"
        raise invalid("kernel", kernel, wanted)
    return clone(kernel)


def require_gram_memory(n: int, copies: int, processes: int = 1) -> None:
    """Refuse `n` rows unless that many `copies` of their Gram matrix fit in memory."""
    remedy = "Pass fewer rows, or use ConjugateRidge or ConjugateRidgeClassifier."
    remedy += " Fewer n_jobs need less too." * (processes > 1)
    require_memory(
        8 * n * n * copies, f"Solving with a {n:,} x {n:,} Gram matrix", remedy, processes
    )


def full_gram(operator: Operator, X: Matrix, copies: int) -> Array:
    """Return the Gram matrix of all rows, for a solver that needs that many `copies` of it."""
    require_gram_memory(X.shape[0], copies)
    return operator.gram(X)


class KernelExpansion(Versioned, BaseEstimator):
    """The fitted state and the predictions that all kernel models share."""

    kernel: Kernel | str | None
    kernel_: Any
    #: What to pass to search the default kernel's arguments.
    _with_a_kernel = "kernel=ConjugateKernel()"

    def set_params(self, **params: Any) -> Any:
        """Set the arguments, and those of a `kernel` that is given, as ``kernel__depth``.

        Parameters
        ----------
        **params : dict
            The new values.

        Returns
        -------
        estimator
            This estimator.
        """
        nested = [name for name in params if name.startswith("kernel__")]
        kernel = params.get("kernel", self.kernel)
        if nested and (kernel is None or is_precomputed(kernel)):
            raise ValueError(
                f"{nested[0]} cannot be set while kernel={kernel!r}: pass {self._with_a_kernel} to "
                f"{type(self).__name__}."
            )
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = is_precomputed(self.kernel)
        return tags

    def _keep_expansion(self, kernel: Kernel | str, X: Matrix, support: Array, coef: Array) -> None:
        self.kernel_, self.support_, self.dual_coef_ = kernel, support, coef
        if is_precomputed(kernel):  # The samples are unknown, and their Gram matrix is not needed.
            X = np.empty((X.shape[0], 0))
        self.X_fit_ = X[support] if sparse.issparse(X) else np.asarray(X[support])

    def _checked(self, X: MatrixLike) -> Matrix:
        check_is_fitted(self)
        try:
            return check_estimator_rows(self, X, reset=False)
        except ValueError as error:
            if is_precomputed(self.kernel_):
                raise ValueError(f"{error} {LATER}") from None
            raise

    def _scores(self, X: MatrixLike) -> Array:
        X = self._checked(X)
        coef = self.dual_coef_.reshape(len(self.dual_coef_), -1)
        if not is_precomputed(self.kernel_):
            return operator_of(self.kernel_).matmul(X, self.X_fit_, coef)
        of_all = np.zeros((X.shape[1], coef.shape[1]))
        of_all[self.support_] = coef
        return X @ of_all
