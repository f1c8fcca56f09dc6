"""ZCA whitening, which keeps an image an image."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._base.checks import check_real
from ._base.inputs import check_estimator_rows, check_rows, dense, working_dtype
from ._base.memory import require_memory, slices
from ._base.state import all_or_nothing
from ._base.types import Array, Matrix, MatrixLike
from ._base.warn import warn
from ._stored.formats import Versioned

#: Rows are centred in blocks of this many numbers.
_BLOCK = 2**21

#: An eigenvalue under this share of the largest is rounding.
_NOISE = 1e-13


class Whitener(Versioned, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """ZCA whitening: removes the correlation between features, and leaves each in its place.

    It centres the samples and multiplies them by (Σ + shrinkage·mean eigenvalue·I)^(−1/2), where Σ
    is the training covariance. The result is scaled to a mean square of 1 on the training samples.
    Each feature stays the pixel that it was, so convolutions can follow.

    Parameters
    ----------
    shrinkage : float, default=1.0
        Directions with less variance than this share of the mean are not amplified further. With 0
        whitening is complete, and directions in which the samples vary only by rounding are
        dropped.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
        The mean of each feature.
    components_ : ndarray of shape (rank, n_features)
        The eigenvectors of Σ in whose direction the samples vary, the largest first.
    deviations_ : ndarray of shape (rank,)
        The samples' standard deviation along each.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names. It exists only if `X` had feature names that are all strings.

    See Also
    --------
    SkeletonFeatures : What usually follows.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ck import Whitener
    >>> white = Whitener(shrinkage=0).fit_transform([[0, 0], [1, 2], [2, 2], [5, 1]])
    >>> np.allclose(np.cov(white.T, bias=True), np.eye(2))
    True
    """

    def __init__(self, shrinkage: float = 1.0) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: MatrixLike, y: object = None) -> Whitener:
        """Find the mean and the covariance.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples. There may be fewer of them than features.
        y : object, optional
            Ignored.

        Returns
        -------
        Whitener
            This transformer.
        """
        with all_or_nothing(self):
            shrinkage = check_real("shrinkage", self.shrinkage, closed=True)
            X = check_estimator_rows(self, X, reset=True)
            # In this unit no square overflows, and from a first row a constant's mean is exact.
            unit = 2.0 ** np.floor(np.log2(max(float(X.max()), -float(X.min())) or 1.0))
            first = dense(X[:1]).astype(np.float64)[0]
            total = sum((part / unit).sum(axis=0) for _, part in _centred(X, first))
            self.mean_ = first + unit * (total / X.shape[0])
            if shrinkage == 0:
                _warn_of_lost_columns(X, self.mean_, unit)
            values, self.components_ = _principal_axes(X, self.mean_, unit)
            self.deviations_, shift = unit * np.sqrt(values), shrinkage * values.sum() / X.shape[1]
            mean_square = (values / (values + shift)).sum() / X.shape[1]
            #: The factors along the components, and across them. Constant rows are only centred.
            self._along = 1 / np.sqrt(mean_square * (values + shift)) / unit
            self._across = (mean_square * shift) ** -0.5 / unit if shift else float(not values.size)
        return self

    def transform(self, X: MatrixLike) -> Array:
        """Return the whitened samples.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The whitened samples, in float32 if `X` is.
        """
        check_is_fitted(self)
        rows = check_estimator_rows(self, X, reset=False)
        return self._multiply(rows, self.mean_, self._along, self._across)

    def inverse_transform(self, X: MatrixLike) -> Array:
        """Return the samples that whitened ones came from.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Whitened samples.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The samples, less what ``shrinkage=0`` dropped.
        """
        check_is_fitted(self)
        rows = check_rows(X)
        if rows.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {rows.shape[1]} features: pass {self.n_features_in_}.")
        result = self._multiply(rows, np.zeros(1), 1 / self._along, 1 / (self._across or np.inf))
        result += self.mean_
        return result

    def _multiply(self, X: Matrix, mean: Array, along: Array, across: float) -> Array:
        dtype, axes = np.dtype(working_dtype(X)), self.components_
        n_bytes = dtype.itemsize * X.shape[0] * X.shape[1]
        require_memory(n_bytes, f"A result of shape {X.shape}", "Pass fewer rows at a time.")
        result = np.empty(X.shape, dtype)
        across *= len(axes) < X.shape[1]
        for rows, part in _centred(X, mean):
            result[rows] = across * part + (part @ axes.T * (along - across)) @ axes
        return result

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _centred(X: Matrix, mean: Array) -> Iterator[tuple[slice, Array]]:
    for rows in slices(X.shape[0], max(_BLOCK // X.shape[1], 256)):
        yield rows, dense(X[rows]) - mean


def _warn_of_lost_columns(X: Matrix, mean: Array, unit: float) -> None:
    squares = np.sum([np.square(part / unit).sum(axis=0) for _, part in _centred(X, mean)], axis=0)
    if (lost := np.flatnonzero((squares > 0) & (squares < _NOISE * squares.sum()))).size:
        warn(
            f"Column {lost[0]} varies so much less than the others that whitening drops it as "
            "rounding: put a StandardScaler in front."
        )


def _principal_axes(X: Matrix, mean: Array, unit: float) -> tuple[Array, Array]:
    """Return the falling non-zero eigenvalues of Σ/unit², and their vectors."""
    n, d = X.shape
    remedy = "Fit on fewer rows, or on smaller images."
    require_memory(8 * 4 * min(n, d) * d, f"Whitening {n:,} rows of {d:,} features", remedy)
    wide = (dense(X) - mean) / unit if n < d else None  # Its square is the smaller.
    parts = (part / unit for _, part in _centred(X, mean))
    square = sum(part.T @ part for part in parts) if wide is None else wide @ wide.T
    values, vectors = linalg.eigh(square / n, overwrite_a=True, check_finite=False)
    kept = np.flatnonzero(values > _NOISE * values[-1])[::-1]
    values, axes = values[kept], vectors.T[kept]
    axes = axes if wide is None else axes @ wide / np.sqrt(n * values)[:, None]
    # The cells were rounded too, each by a share of its size that depends on their type.
    share = float(np.finfo(X.dtype).eps) if X.dtype.kind == "f" else 0.0
    sizes = np.square(mean / unit) + values @ np.square(axes)
    real = values > share**2 * (np.square(axes) @ sizes) * max(d / n, 1)
    return values[real], axes[real]
