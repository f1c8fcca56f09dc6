"""Models of the form h(x) = Σ dual_coef_ᵢ·κ(X_fit_ᵢ, x)."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils.validation import check_is_fitted

from .._base.checks import invalid
from .._base.inputs import check_estimator_rows
from .._base.memory import require_memory
from .._base.types import Array, Matrix, MatrixLike
from .._stored.formats import Versioned
from .kernels import ConjugateKernel
from .operator import Operator, operator_of


def check_kernel(kernel: Any) -> Kernel:
    """Return a private copy of the `kernel` argument."""
    if kernel is None:
        return ConjugateKernel()
    if not isinstance(kernel, Kernel):
        raise invalid(
            "kernel", kernel, "None, or a Kernel object such as ConjugateKernel() or RBF()"
        )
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

    kernel: Kernel | None
    kernel_: Kernel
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
        if nested and params.get("kernel", self.kernel) is None:
            raise ValueError(
                f"{nested[0]} cannot be set while kernel=None: pass {self._with_a_kernel} to "
                f"{type(self).__name__}."
            )
        return super().set_params(**params)

    def _keep_expansion(self, kernel: Kernel, X: Matrix, support: Array, coef: Array) -> None:
        self.kernel_, self.support_, self.dual_coef_ = kernel, support, coef
        self.X_fit_ = X[support] if sparse.issparse(X) else np.asarray(X[support])

    def _checked(self, X: MatrixLike) -> Matrix:
        check_is_fitted(self)
        return check_estimator_rows(self, X, reset=False)

    def _scores(self, X: MatrixLike) -> Array:
        X = self._checked(X)
        coef = self.dual_coef_.reshape(len(self.dual_coef_), -1)
        return operator_of(self.kernel_).matmul(X, self.X_fit_, coef)
