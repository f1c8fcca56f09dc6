"""A raw table as dense floats, for any estimator."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base.checks import check_int
from .._base.memory import require_memory
from .._base.state import all_or_nothing
from .._base.types import Array, MatrixLike
from .._stored.plain import StoresRecords
from .encoding import Encoding
from .groups import Explicit, Group, Limits
from .reading import read, tag_as_table


class TableEncoder(StoresRecords, TransformerMixin, BaseEstimator):
    """Turns a raw data frame into dense features that suit kernels and networks.

    A numeric column becomes a standardised *line*, *steps* that rise one after the other between
    its quantiles, and a flag if it has missing values. A categorical column becomes centred one-hot
    features, in which a missing value is a category and a new one matches none. A date becomes a
    number and the parts of the calendar that vary. Text that spells numbers or dates is read as
    those, and free text gives up to 256 components of its words. Constant columns and ids give no
    features. One common factor makes the features' mean square 1, so no scaler should follow.

    Parameters
    ----------
    n_bins : int, default=16
        The most steps for a numeric column. 0 gives only its line.
    max_categories : int, default=64
        The most features for a categorical column. Rarer categories match none.
    categorical_features : array-like of str, int or bool, or "from_dtype", default="from_dtype"
        Columns whose cells are levels exactly as given, as those of a categorical dtype are: their
        names, their indices or a mask. Other text may be read as numbers, dates or words.

    Attributes
    ----------
    column_kinds_ : ndarray of shape (n_features,)
        What each column is read as: "number", "category", "date", "duration", "text" or "ignored".
    source_columns_ : ndarray of shape (n_features_out,)
        For each output feature, the index of the input column that it comes from.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they are all strings.

    See Also
    --------
    ConjugateGPRegressor, ConjugateGPClassifier : They take raw frames, and need no encoder.

    Examples
    --------
    >>> from sklearn_ck import TableEncoder
    >>> X = [[1.5, "red"], [None, "blue"], [4.0, "red"]]
    >>> TableEncoder().fit(X).get_feature_names_out(["size", "colour"]).tolist()
    ['size', 'size missing', 'colour=blue', 'colour=red']
    """

    def __init__(
        self,
        *,
        n_bins: int = 16,
        max_categories: int = 64,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self.n_bins = n_bins
        self.max_categories = max_categories
        self.categorical_features = categorical_features

    @property
    def column_kinds_(self) -> Array:
        """What each column is read as."""
        check_is_fitted(self)
        return self._encoding.kinds

    def fit(self, X: MatrixLike, y: Any = None) -> TableEncoder:
        """Learn each column's type and distribution.

        Parameters
        ----------
        X : {data frame, array-like} of shape (n_samples, n_features)
            A pandas, polars or Arrow table, or an array. It may have missing values.
        y : None
            Ignored.

        Returns
        -------
        TableEncoder
            This transformer.
        """
        with all_or_nothing(self):
            self._limits = (
                check_int("n_bins", self.n_bins, 0),
                check_int("max_categories", self.max_categories),
            )
            self._encoding, values = Encoding.fit(read(self, X, reset=True))
            self._suffixes, sources, scales, square = [], [], list[float](), 0.0
            for group, (suffixes, block, spread) in self._blocks(values):
                self._suffixes += [group.name + suffix for suffix in suffixes]
                sources += [group.column] * len(suffixes)
                scale = spread / block.std(axis=0) if spread else np.ones(len(suffixes))
                scales += scale.tolist()
                square += np.square(scale * block).sum() / len(block)
            self.source_columns_ = np.array(sources, dtype=int)
            self._scales = np.array(scales) * np.sqrt(len(sources) / (square or 1))
        return self

    def transform(self, X: MatrixLike) -> Array:
        """Encode a table.

        Parameters
        ----------
        X : {data frame, array-like} of shape (n_samples, n_features)
            A table with the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            Finite floats.
        """
        check_is_fitted(self)
        values = self._encoding.values(self, X)
        shape, remedy = (len(values), len(self._suffixes)), "Lower n_bins or max_categories."
        require_memory(8 * shape[0] * shape[1], f"A result of shape {shape}", remedy)
        result, start = np.empty(shape), 0
        for _, (suffixes, block, _) in self._blocks(values):
            result[:, start : start + len(suffixes)] = block
            start += len(suffixes)
        return np.multiply(result, self._scales, out=result)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return the output features' names, each of which starts with its column's.

        Parameters
        ----------
        input_features : array-like of str, optional
            The columns' names. By default those seen in `fit`, or x0, x1 and so on.

        Returns
        -------
        ndarray of shape (n_features_out,)
            The names. One that would come twice gets a number, as in "age missing (2)".
        """
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return _distinct(names[self.source_columns_] + np.array(self._suffixes, dtype=object))

    def _blocks(self, values: Array) -> Iterator[tuple[Group, Explicit]]:
        for group in self._encoding.groups:
            yield group, group.explicit(values, Limits(*self._limits))

    def __sklearn_tags__(self) -> Tags:
        return tag_as_table(super().__sklearn_tags__())


def _distinct(names: Array) -> Array:
    taken, seen = set(names), set[str]()
    for i, name in enumerate(names):
        if name in seen:
            names[i] = next(new for n in count(2) if (new := f"{name} ({n})") not in taken)
            taken.add(names[i])
        seen.add(name)
    return names
