"""Running a model's preprocessing as cross-validation would, without its last step."""

from __future__ import annotations

import copy
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator
from sklearn.model_selection import cross_validate
from sklearn.pipeline import Pipeline

from .._base.types import MatrixLike


class Preprocessed(NamedTuple):
    """A fold's rows and targets as the last step meets them."""

    #: The model, fitted but for its last step.
    model: Any
    train: tuple[MatrixLike, Any]
    test: tuple[MatrixLike, Any]
    #: The test rows as the whole model takes them.
    raw_test: MatrixLike


def last_step(model: Any) -> Any:
    """Return what ends a pipeline of pipelines."""
    return last_step(model.steps[-1][1]) if isinstance(model, Pipeline) else model


def ending_in(model: Any, step: Any) -> Any:
    """Return `model` with another last step. It shares the others, and keeps its class."""
    if not isinstance(model, Pipeline):
        return step
    result, (name, inner) = copy.copy(model), model.steps[-1]
    result.steps = [*model.steps[:-1], (name, ending_in(inner, step))]
    return result


def preprocess(model: Any, X: MatrixLike, y: Any, split: tuple[Any, Any]) -> Preprocessed:
    """Let scikit-learn take a fold's rows and fit the pipeline, whose samplers may change them."""
    tapped = ending_in(model, _Tap())
    options = {"n_jobs": 1, "return_estimator": True, "error_score": "raise"}
    (fitted,) = cross_validate(tapped, X, y, cv=[split], scoring=_tap_test, **options)["estimator"]
    tap = last_step(fitted)
    return Preprocessed(ending_in(fitted, _Tap()), tap.train_, tap.test_, tap.raw_test_)


class _Tap(BaseEstimator):
    """Keeps what it is fitted on, and predicts what it is given."""

    def fit(self, X: MatrixLike, y: Any) -> _Tap:
        self.train_ = X, y
        return self

    def predict(self, X: MatrixLike) -> MatrixLike:
        return X


def _tap_test(fitted: Any, X: MatrixLike, y: Any) -> float:
    tap = last_step(fitted)
    tap.test_, tap.raw_test_ = (fitted.predict(X), y), X
    return 0.0
