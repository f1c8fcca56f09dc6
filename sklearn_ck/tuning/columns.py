"""The sizes of rows and columns, measured so that a few wild cells do not decide them."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances

from .._base.inputs import dense, numbers_per_row
from .._base.memory import slices
from .._base.types import Array, Matrix
from .._base.values import is_rounding

#: This many times the median size is no tail of a distribution, but a slip or a code for "missing".
_WILD = 30

#: Slips are rare: a size that more than this share of a column's cells reach is not wild. Heavy
#: tails need this: page_blocks' log loss is a quarter higher without it.
_WILD_SHARE = 0.05

#: A column under this share of the largest is rounding. A largest past 1,000 counts as that, since
#: it may be in other units.
_ROUNDING = 1e-13

#: Columns whose spreads differ by less than this factor are as good as scaled.
_UNEQUAL = 3


class Columns(NamedTuple):
    """Each column's weighted statistics, without its wild cells."""

    mean: Array
    #: The standard deviation.
    spread: Array
    #: The distance between its values if it has just two, and otherwise zero.
    step: Array

    @property
    def unit(self) -> Array:
        """The spread, or for two values the step: a spread would inflate a rare category."""
        return np.where(self.step > 0, self.step, self.spread)


def typical_norm(X: Matrix, weights: Array) -> float:
    """Return √(mean ‖x‖²) over the rows that are not wild, or 1 if all rows are zero."""
    parts = slices(X.shape[0], 2**18 // numbers_per_row(X))
    norms = np.concatenate([_norms(X[rows].astype(np.float64)) for rows in parts])
    norms, weights = norms[weights > 0], weights[weights > 0]
    if not norms.any():
        return 1.0
    median = _weighted_median(norms[norms > 0], weights[norms > 0])
    tame = norms / _WILD <= median
    return median * float(np.sqrt(np.average((norms[tame] / median) ** 2, weights=weights[tame])))


def describe(X: Matrix, weights: Array, sample: Matrix, wild: float = _WILD) -> Columns:
    """Measure the columns of all rows. A `sample` of them tells which cells are `wild`."""
    sample = dense(sample).astype(np.float64)
    centre = np.quantile(sample, 0.5, axis=0, method="lower")
    deviations = np.sort(np.abs(sample - centre), axis=0)
    # The median of the deviations that are not zero, of which a one-hot column has few.
    middle = (np.count_nonzero(deviations == 0, axis=0) + len(sample) - 1) // 2
    varies = deviations[-1] > 0
    common = deviations[int((1 - _WILD_SHARE) * (len(sample) - 1))]
    typical = np.maximum(deviations[middle, np.arange(X.shape[1])], common / math.sqrt(_WILD))
    unit = np.where(varies, typical, np.ldexp(1.0, np.frexp(centre)[1]))
    moments, peak = np.zeros((4, X.shape[1])), np.zeros(X.shape[1])
    for rows in slices(X.shape[0], 2**18 // X.shape[1]):
        with np.errstate(over="ignore"):
            z = np.clip((dense(X[rows]) - centre) / unit, -1e100, 1e100)
        tame = (np.abs(z) <= wild) | ~varies
        z *= tame & (weights[rows, None] > 0)
        moments += [weights[rows] @ term for term in (tame, z, z * z, z != 0)]
        peak = np.maximum(peak, np.abs(z).max(axis=0))
    mean, square, moved = moments[1:] / moments[0]
    two_valued = np.isclose(np.abs(mean), moved * peak, rtol=1e-9, atol=0)
    spread = np.sqrt(np.maximum(square - mean**2, 0)) * ~is_rounding(unit * peak, centre)
    # A projection of dependent columns, as by a PCA, leaves one of rounding errors alone.
    sizes = np.abs(centre) + unit * peak
    spread *= sizes > _ROUNDING * min(sizes.max(), 1e3)
    return Columns(centre + unit * mean, unit * spread, unit * peak * two_valued * (spread > 0))


def comparable(X: Matrix) -> Matrix:
    """Return a few rows with columns of one size: centred and without wild cells, if dense."""
    X = X.astype(np.float64)
    if sparse.issparse(X):
        return X @ sparse.diags(1 / np.maximum(_peaks(X), 1e-300))
    columns = describe(X, np.ones(len(X)), X)
    with np.errstate(over="ignore"):
        z = (X - columns.mean) / np.where(columns.spread > 0, columns.unit, np.inf)
    return np.clip(z, -_WILD, _WILD)


def squared_distances(X: Matrix) -> Array:
    """Return those among a few rows with columns of one size, the same for sparse and dense rows.

    A column of nearly all zeros stays sparse, and is measured as if it had two values.
    """
    filled = np.ravel((X != 0).sum(axis=0)) > _WILD_SHARE * X.shape[0]
    squares = np.zeros((X.shape[0], X.shape[0]))
    if filled.any():
        squares += euclidean_distances(comparable(dense(X[:, filled])), squared=True)
    if not filled.all():
        rest = sparse.csr_array(X[:, ~filled].astype(np.float64))
        squares += euclidean_distances(comparable(rest), squared=True)
    return squares


def looks_scaled(X: Matrix, weights: Array, sample: Matrix) -> bool:
    """Return whether all rows are so near to what a scaler gives that one could gain little."""
    if sparse.issparse(X):
        peaks = _peaks(sample)
        return not peaks.any() or peaks.max() / _UNEQUAL**2 <= np.median(peaks[peaks > 0])
    mean, spread, step = describe(X, weights, sample, wild=math.inf)
    sizes = np.where(spread > 0, np.maximum(spread, step), spread.max() or np.inf)
    return bool(spread.max() / _UNEQUAL <= sizes.min() and (np.abs(mean) <= sizes).all())


def _peaks(X: Matrix) -> Array:
    return np.ravel(dense(abs(X).max(axis=0)))


def _norms(X: Matrix) -> Array:
    """Return the rows' norms, safe from overflow."""
    if not sparse.issparse(X):
        peaks = np.maximum(np.abs(X).max(axis=1), 1e-300)
        return peaks * np.linalg.norm(X / peaks[:, None], axis=1)
    X.sum_duplicates()
    norms = np.hypot.reduceat(np.append(np.abs(X.data), 0), X.indptr[:-1])
    return np.where(np.diff(X.indptr) > 0, norms, 0)


def _weighted_median(values: Array, weights: Array) -> float:
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(totals, totals[-1] / 2)]])
