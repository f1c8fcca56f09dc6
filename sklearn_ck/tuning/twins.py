"""Observations that would vouch for each other if one were left out without the other."""

import numpy as np
from scipy import sparse

from .._base.inputs import dense
from .._base.memory import slices
from .._base.types import Array, Matrix
from .columns import squared_distances

#: Twins are this many times nearer to each other than to the rest, and at most so many.
_NEARER, _MOST_TWINS = 2.5, 32

#: Chance makes twins of up to this share of a sample, and so few cannot sway a choice.
_BY_CHANCE = 0.03

#: A column with up to this many values is a set of levels. One with more is ever less likely to be.
_LEVELS = 20

#: On a grid of levels with this share of its cells taken, chance explains any repeat.
_FULL = 0.25


def twin_leaders(X: Matrix, targets: Array, classes: Array) -> Array:
    """Return for each observation the first of its twins, which may be itself."""
    squares = squared_distances(X)
    squares += squared_distances(targets)
    leaders = np.arange(len(targets))
    while True:  # Twins may have twins of their own.
        kept, groups = np.unique(leaders, return_inverse=True)
        found = _tightest(squares[np.ix_(kept, kept)], classes[kept])
        if np.mean(found != np.arange(len(kept))) <= _BY_CHANCE:
            return leaders
        leaders = kept[found][groups]


def _tightest(squares: Array, classes: Array) -> Array:
    """Return the leaders of the smallest groups that stand apart from the rest."""
    n = len(classes)
    leaders, most = np.arange(n), min(_MOST_TWINS, n // 10)  # A large share of them is a cluster.
    if most:
        nearest = np.sort(np.partition(squares, most + 1)[:, : most + 2])  # The first is itself.
        rest = np.minimum(nearest[:, 2:], np.median(squares[:: n // 100 + 1]))
        apart = _NEARER**2 * nearest[:, 1:-1] < rest
        for i in np.flatnonzero(apart.any(axis=1)):
            if leaders[i] == i:
                near = squares[i] <= nearest[i, 1 + apart[i].argmax()]
                leaders[near & (classes == classes[i]) & (leaders > i)] = i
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
