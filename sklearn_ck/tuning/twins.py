"""Observations that would vouch for each other if one were left out without the other.

Classes take no part in the distance, and a group of several classes is no set of twins. Otherwise
any tight cluster, such as one patient's visits, would pass for a set of twins in each class.
"""

import numpy as np
from scipy import sparse

from .._base.inputs import dense, row_keys
from .._base.memory import slices
from .._base.types import Array, Matrix
from .columns import squared_distances

#: Two twins are this many times nearer to each other than to the rest. A group has at most so many.
_NEARER, _MOST_TWINS = 2.5, 32

#: Chance makes twins of up to this share of a sample, and so few cannot sway a choice.
_BY_CHANCE = 0.03

#: A column with up to this many values is a set of levels. One with more is ever less likely to be.
_LEVELS = 20

#: On a grid of levels with this share of its cells taken, chance explains any repeat.
_FULL = 0.25

#: Two distances on a grid are equal if they differ by less than this share, which is rounding.
_SAME_STEP = 1e-5


def kernel_distances(gram: Array) -> Array:
    """Return the squared distances under a kernel, in the units of `squared_distances`.

    There each column has a variance of 1. Here the columns' effective number is (Σλ)²/Σλ², for the
    eigenvalues λ of the centred Gram matrix.
    """
    centred = gram - gram.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    centred /= np.abs(centred).max() or 1
    own = centred.diagonal()
    squares = np.maximum(own[:, None] + own - 2 * centred, 0)
    return squares * (len(gram) * own.sum() / (np.vdot(centred, centred) or 1))


def twin_leaders(squares: Array, targets: Array, labelled: bool) -> Array:
    """Return each observation's first twin, or itself, given the rows' squared distances."""
    kinds = row_keys(targets)
    classes = row_keys(targets * labelled)
    if not labelled:
        squares = squares + squared_distances(targets)
    leaders = np.arange(len(targets))
    while True:  # Twins may have twins of their own.
        kept, groups = np.unique(leaders, return_inverse=True)
        found = _tightest(squares[np.ix_(kept, kept)], classes[kept], kinds[kept])
        if np.mean(found != np.arange(len(kept))) <= _BY_CHANCE:
            return leaders
        leaders = kept[found][groups]


def _tightest(squares: Array, classes: Array, kinds: Array) -> Array:
    """Return the leaders of the smallest groups that stand apart from the rest.

    A group must be `_NEARER`, and as much again for each further member with another target. Copies
    share their target, and a dozen that differ are a cluster, such as one shop's sales.
    """
    n = len(classes)
    leaders, most = np.arange(n), min(_MOST_TWINS, n // 10)  # A large share of them is a cluster.
    if most:
        places = np.argpartition(squares, most + 1)[:, : most + 2]
        order = np.take_along_axis(squares, places, 1).argsort(kind="stable")
        places = np.take_along_axis(places, order, 1)
        nearest = np.take_along_axis(squares, places, 1)  # The first is itself.
        others = np.cumsum(kinds[places] != kinds[:, None], axis=1)[:, 1:-1]
        rest = np.minimum(nearest[:, 2:], np.median(squares[:: n // 100 + 1]))
        apart = np.square(_NEARER * np.maximum(others, 1)) * nearest[:, 1:-1] < rest
        for i in np.flatnonzero(apart.any(axis=1)):
            if leaders[i] == i:
                near = squares[i] <= nearest[i, 1 + apart[i].argmax()]
                if (classes[near] == classes[i]).all():
                    leaders[near & (leaders > i)] = i
    return leaders


def chance_of_repeats(X: Matrix) -> Array:
    """Return for each row how far chance explains a repeat of it, from 0 to 1.

    That is the number of rows times the chance of drawing this one, column by column. Without it, a
    parity on a full grid, or a class that one category decides, would be smoothed away.
    """
    n = X.shape[0]
    X = sparse.csc_array(X)[:, np.unique(X.indices)] if sparse.issparse(X) else X
    fill = np.full(n, n / _FULL)
    for columns in slices(X.shape[1], 64):
        for column in dense(X[:, columns]).T:
            _, levels, counts = np.unique(column, return_inverse=True, return_counts=True)
            fill *= counts[levels] / n * min(_LEVELS / len(counts), 1) ** 2
        if fill.max() < np.finfo(np.float64).eps:
            break
    return np.minimum(fill, 1)


def chance_by_distances(squares: Array) -> float:
    """Return the same without columns: the share of the rows with a neighbour one step away.

    A step is the least distance of all. On a full grid every row has such a neighbour, and among
    scattered rows only one pair has. Very few rows are a set of levels, however far apart.
    """
    if len(squares) <= _LEVELS:
        return 1.0
    nearest = np.where(squares > _SAME_STEP**2 * squares.max(), squares, np.inf).min(axis=1)
    return float(np.mean(nearest <= (1 + _SAME_STEP) * nearest.min()))
