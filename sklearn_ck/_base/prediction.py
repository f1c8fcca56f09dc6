"""What every classifier and regressor here does with its scores."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit, log_softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from .targets import LabelCode, TargetCode, label_array
from .types import Array, MatrixLike
from .values import as_numbers


class ScoreClassifier(ClassifierMixin):
    """A classifier whose `_scores(X)` has a column per output of its `LabelCode`."""

    _scores: Any

    def decision_function(self, X: MatrixLike) -> Array:
        """Return the model's outputs.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes, one score that is positive for ``classes_[1]``.
        """
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: MatrixLike) -> Array:
        """Return the predicted labels.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            A class per sample, or an indicator matrix after a multilabel fit.
        """
        scores = self._scores(X)
        return self._code.decode(scores)

    def score(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true labels, none of them missing.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight.

        Returns
        -------
        float
            The score.
        """
        return super().score(X, label_array(y, "y"), _numbers(sample_weight, "sample_weight"))

    @property
    def _code(self) -> LabelCode:
        return LabelCode(self.classes_, self._multilabel)

    def _keep_code(self, code: LabelCode) -> None:
        self.classes_, self._multilabel = code.classes, code.multilabel

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.classifier_tags.multi_label = True
        return tags


def _has_probabilities(model: Any) -> bool:
    loss = getattr(model, "loss", "log_loss")
    if loss != "log_loss":
        raise AttributeError(f"loss={loss!r} gives no probabilities: pass loss='log_loss'.")
    return True


class ProbabilityClassifier(ScoreClassifier):
    """A classifier with probabilities, unless it has a `loss` argument other than "log_loss"."""

    def _logits(self, X: MatrixLike) -> Array:
        return self._scores(X)

    @available_if(_has_probabilities)
    def predict_proba(self, X: MatrixLike) -> Array:
        """Return the probability of each class, or of each label after a multilabel fit.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`.
        """
        return np.exp(self.predict_log_proba(X))

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: MatrixLike) -> Array:
        """Return the logarithms of `predict_proba`, which are finite even where that is zero.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The log-probabilities, in the order of `classes_`.
        """
        scores = self._logits(X)
        if self._code.multiclass:
            return log_softmax(scores, axis=1)
        return log_expit(scores if self._multilabel else np.hstack([-scores, scores]))


class ScoreRegressor(RegressorMixin):
    """A regressor whose `_scores(X)` has a column per output of its `TargetCode`."""

    _scores: Any

    def predict(self, X: MatrixLike) -> Array:
        """Return the predicted targets.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions, in the shape and the units of `y`.
        """
        scores = self._scores(X)
        targets = self._code.decode(scores)
        return targets.astype(scores.dtype, copy=False) if self._code.fits_float32 else targets

    def score(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R².

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true targets, none of them missing.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight.

        Returns
        -------
        float
            The score.
        """
        return super().score(X, _numbers(y, "y"), _numbers(sample_weight, "sample_weight"))

    @property
    def _code(self) -> TargetCode:
        return TargetCode(self._y_mean, self._y_std)

    def _keep_code(self, code: TargetCode) -> None:
        self._y_mean, self._y_std = code.mean, code.std

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags


def _numbers(values: ArrayLike | None, name: str) -> Array | None:
    return None if values is None else as_numbers(values, name)
