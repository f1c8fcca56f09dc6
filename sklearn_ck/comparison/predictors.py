"""A function of the kernel class, in the form that scorers take."""

from typing import Any

import joblib
from sklearn.base import BaseEstimator

from .._base.inputs import check_rows
from .._base.prediction import ProbabilityClassifier, ScoreRegressor
from .._base.targets import Code, LabelCode
from .._base.types import Array, Matrix, MatrixLike
from ..kernel.operator import Operator


class CrossGram:
    """K(X, training rows). It remembers its last answer, since every bound asks for the same."""

    def __init__(self, operator: Operator, training_rows: Matrix) -> None:
        self._operator, self._training_rows = operator, training_rows
        self._last: dict[str, Array] = {}

    def __call__(self, X: MatrixLike) -> Array:
        rows = check_rows(X)
        if (key := joblib.hash(rows)) not in self._last:
            self._last = {key: self._operator.gram(rows, self._training_rows)}
        return self._last[key]


class _Predictor(BaseEstimator):
    def __init__(self, cross: CrossGram, coef: Array, code: Code, loss: str) -> None:
        self.cross, self.coef, self.code, self.loss = cross, coef, code, loss
        self._keep_code(code)

    def fit(self, X: MatrixLike, y: Any = None) -> None:
        """Refuse. A pipeline wants its last step to have this method."""
        raise TypeError("compare's predictors are fixed functions: fit a kernel class instead.")

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _scores(self, X: MatrixLike) -> Array:
        return self.cross(X) @ self.coef


class _Classifier(ProbabilityClassifier, _Predictor):
    pass


class _Regressor(ScoreRegressor, _Predictor):
    pass


def predictor(cross: CrossGram, coef: Array, code: Code, loss: str) -> BaseEstimator:
    """Return the classifier or the regressor whose scores are ``cross(X) @ coef``."""
    return (_Classifier if isinstance(code, LabelCode) else _Regressor)(cross, coef, code, loss)
