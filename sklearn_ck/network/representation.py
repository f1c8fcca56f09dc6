"""Looking into a fitted network: its scores, its representation and its empirical kernels."""

import math
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from .._base.checks import check_choice
from .._base.memory import require_gram_result
from .._base.types import Array, Matrix, MatrixLike
from ..kernel.operator import operator_of
from .initial_network import SkeletonModel
from .model.parameters import Parameters
from .model.tangent_gram import tangent_gram
from .run_state import RunState

_TIMES = "trained", "init"


def _has_neurons(model: Any) -> bool:
    widths = getattr(model, "widths_", model.width)
    if any(width == math.inf for width in np.ravel(np.array(widths, dtype=object))):
        raise AttributeError("width=inf has no representation: use empirical_kernel.")
    return True


class FittedNet(SkeletonModel):
    """What a network can tell once it has been trained."""

    coefs_: list[Array]
    intercepts_: list[Array]
    parametrization_: str
    X_fit_: Matrix
    dual_coef_: Array
    _state: RunState

    @available_if(_has_neurons)
    def representation(self, X: MatrixLike, at: str = "trained") -> Array:
        """Return the values of the last hidden layer: the paper's R_x(W).

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.
        at : {"trained", "init"}, default="trained"
            Which weights to use.

        Returns
        -------
        ndarray of shape (n_samples, width)
            `flatten` gives so many columns for each position. Without pools, zero padding or the
            "raw" embedding, their mean square starts near 1.
        """
        return self._outputs(self._checked(X), self._parameters(at), predict=False)

    def empirical_kernel(
        self, X: MatrixLike, Y: MatrixLike | None = None, at: str = "trained"
    ) -> Array:
        """Return the inner products of the last hidden layer's values, over its width.

        At the initial weights this approaches ``conjugate_kernel()`` as the width grows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n, n_features)
            The left samples.
        Y : {array-like, sparse matrix} of shape (m, n_features), optional
            The right samples; `X` if not given.
        at : {"trained", "init"}, default="trained"
            Which weights to use.

        Returns
        -------
        ndarray of shape (n, m)
            The Gram matrix.
        """
        rows = self._checked_pair(X, Y, at)
        if self._is_infinite:
            return self._kernel(*rows)
        parameters = self._parameters(at)
        left = self._outputs(rows[0], parameters, predict=False)
        result = left @ (left if Y is None else self._outputs(rows[1], parameters, predict=False)).T
        result /= self._last_width
        return result

    def empirical_tangent_kernel(
        self, X: MatrixLike, Y: MatrixLike | None = None, at: str = "trained"
    ) -> Array:
        """Return the kernel by which a small step of SGD moves the outputs.

        It is the sum over the weights of (step / η′)·∂f(x)/∂w·∂f(y)/∂w, averaged over the outputs.
        Under ``parametrization="tangent"`` and a random prediction layer, it approaches
        `NeuralTangentKernel` as the width grows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n, n_features)
            The left samples.
        Y : {array-like, sparse matrix} of shape (m, n_features), optional
            The right samples; `X` if not given.
        at : {"trained", "init"}, default="trained"
            Which weights to use.

        Returns
        -------
        ndarray of shape (n, m)
            The Gram matrix.
        """
        rows = self._checked_pair(X, Y, at)
        if self._is_infinite:  # The hidden layers' part vanishes with the prediction layer.
            return self._kernel(*rows)
        network = self._fitted_network(self.parametrization_, self._state.frozen)
        return tangent_gram(network, self._parameters(at), *rows)

    @property
    def _is_infinite(self) -> bool:
        return math.inf in self.widths_

    @property
    def _dual(self) -> Array:
        return self.dual_coef_.reshape(len(self.dual_coef_), -1)

    def _checked_pair(self, X: MatrixLike, Y: MatrixLike | None, at: str) -> tuple[Matrix, Matrix]:
        check_choice("at", at, _TIMES)
        left = self._checked(X)
        right = left if Y is None else self._checked(Y)
        require_gram_result(left.shape[0], right.shape[0], "Pass fewer rows at a time.")
        return left, right

    def _parameters(self, at: str = "trained") -> Parameters:
        if check_choice("at", at, _TIMES) == "init":
            return Parameters(*self._state.initial)
        return Parameters(self.coefs_, self.intercepts_)

    def _scores(self, X: MatrixLike) -> Array:
        rows = self._checked(X)
        if self._is_infinite:
            return operator_of(self._kernel).matmul(rows, self.X_fit_, self._dual)
        return self._outputs(rows, self._parameters(), predict=True)
