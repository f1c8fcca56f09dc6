"""The Gaussian process on tables, as a classifier."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from .._base.inputs import check_sample_weight
from .._base.prediction import ProbabilityClassifier
from .._base.state import all_or_nothing
from .._base.targets import LabelCode, check_labels
from .._base.types import Array, MatrixLike, Seed
from ..skeleton.activation import Activation
from ..table.reading import read, tag_as_table
from .estimator import ProcessEstimator
from .likelihoods.logistic import Logistic


class ConjugateGPClassifier(ProbabilityClassifier, ProcessEstimator):
    """An infinitely wide network as a Gaussian process classifier, for raw tables.

    It needs no preprocessing and no tuning: it learns how much each column matters, and calibrates
    its probabilities on held-out samples. `decision_function` gives their logits.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        A factor on each class's odds, as if its samples had so much more weight.
    depth : int, default=2
        The network's number of hidden layers.
    activation : str or Activation, default="relu"
        Their activation function, by name as in `ConjugateKernel`.
    categorical_features : array-like of str, int or bool, or "from_dtype", default="from_dtype"
        Columns whose cells are levels exactly as given, as those of a categorical dtype are: their
        names, their indices or a mask. Other text may be read as numbers, dates or words.
    solver : {"auto", "exact", "local"}, default="auto"
        "exact" takes time cubic in the samples. "local" takes linear time: it is exact within
        blocks of neighbouring samples, and approximate between them. "auto" is exact for up to
        5,000 distinct samples, if they fit in `memory_budget`.
    warm_start : bool, default=False
        Whether to start from the kernel of the last fit, which is much faster in a loop that adds a
        few samples at a time. The kernel is learned anew whenever a fifth of the samples are new.
    memory_budget : float, default=2048
        The megabytes that the solver may use, beside the data.
    n_jobs : int, optional
        The number of joblib workers for the blocks of the local solver. None is one process, which
        uses the threads that BLAS may use.
    random_state : int, RandomState or None, default=0
        Seeds the subsamples, the folds and the blocks.
    verbose : bool, default=False
        Whether to show progress bars.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    column_kinds_ : ndarray of shape (n_features,)
        What each column is read as: "number", "category", "date", "duration", "text" or "ignored".
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the variance of the contributions that `explain` gives.
    solver_ : str
        The solver that was used.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they are all strings.

    See Also
    --------
    ConjugateRidgeClassifier : For images, embeddings and sparse text.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_ck import ConjugateGPClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> ConjugateGPClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95
    True
    """

    def __init__(
        self,
        *,
        class_weight: Mapping[Any, float] | str | None = None,
        depth: int = 2,
        activation: str | Activation = "relu",
        categorical_features: Any = "from_dtype",
        solver: str = "auto",
        warm_start: bool = False,
        memory_budget: float = 2048,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.class_weight = class_weight
        self.depth = depth
        self.activation = activation
        self.categorical_features = categorical_features
        self.solver = solver
        self.warm_start = warm_start
        self.memory_budget = memory_budget
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> ConjugateGPClassifier:
        """Learn the kernel, and condition it on the data.

        Parameters
        ----------
        X : {data frame, array-like} of shape (n_samples, n_features)
            A pandas, polars or Arrow table, or an array. It may hold numbers, text, categories,
            booleans, dates and durations, with missing values.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight. A weight of 2 is the same as a copy of the sample.
        groups : array-like of shape (n_samples,), optional
            Each sample's subject, such as a patient. Pass it if predictions are for subjects that
            `fit` has not seen.

        Returns
        -------
        ConjugateGPClassifier
            This estimator.
        """
        with all_or_nothing(self):
            table = read(self, X, reset=True)
            labels = check_labels(y, len(table[0]), multilabel=False)
            code, weights = LabelCode.of(labels), check_sample_weight(sample_weight, len(labels))
            indices = code.indices(labels)
            weights, log_factors = code.split_weights(self.class_weight, indices, weights)
            LabelCode.of(labels[weights > 0])  # Two classes must be left.
            code.require_room(len(labels))
            one_hot = 1.0 * (indices[:, None] == np.arange(len(code.classes)))
            self._fit_process(table, indices, one_hot, weights, groups, Logistic())
            self._offsets = log_factors + np.log(self._fit.weight_units)
            self._offsets -= self._offsets.mean()
            self._keep_code(code)
        return self

    def explain(self, X: MatrixLike) -> Array:
        """Return how much each column adds to `decision_function`, and last a baseline.

        Parameters
        ----------
        X : {data frame, array-like} of shape (n_samples, n_features)
            A table with the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_features + 1) or (n_samples, n_classes, n_features + 1)
            The first shape for two classes. The last axis sums to `decision_function`, and the
            baseline is about its mean over the training samples.
        """
        features = self._features(X)
        contributions = self._fit.model.explain(features)
        contributions[..., -1] += self._offsets
        return contributions if self._code.multiclass else np.diff(contributions, axis=1)[:, 0]

    def _scores(self, X: MatrixLike) -> Array:
        features = self._features(X)
        logits = self._fit.model.outputs(features)[0] + self._offsets
        return logits if self._code.multiclass else np.diff(logits)

    def __sklearn_tags__(self) -> Tags:
        tags = tag_as_table(super().__sklearn_tags__())
        tags.classifier_tags.multi_label = False
        return tags
