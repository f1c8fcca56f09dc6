"""Observations that would vouch for each other if one were left out without the other.

Classes take no part in the distance, and a group of several classes is no set of twins. Otherwise
any tight cluster, such as one patient's visits, would pass for a set of twins in each class.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.metrics.pairwise import euclidean_distances

from .._base.inputs import dense, row_keys
from .._base.memory import slices
from .._base.types import Array, Matrix
from .columns import squared_distances

#: Two twins are this many times nearer to each other than to the rest. A group has at most so many.
_NEARER, _MOST_TWINS = 2.5, 32

#: Near copies are so much nearer that one can stand for the other. They are sought among so many.
_NEARER_COPY, _LEAF = 5, 500

#: Chance makes twins of up to this share of a sample, and so few cannot sway a choice.
_BY_CHANCE = 0.03

#: A column with up to this many values is a set of levels. One with more is ever less likely to be.
_LEVELS = 20

#: On a grid of levels with this share of its cells taken, chance explains any repeat.
_FULL = 0.25


def twin_leaders(X: Matrix, targets: Array, labelled: bool) -> Array:
    """Return for each observation the first of its twins, which may be itself."""
    squares, kinds = squared_distances(X), row_keys(targets)
    classes = row_keys(targets * labelled)
    if not labelled:
        squares += squared_distances(targets)
    leaders = np.arange(len(targets))
    while True:  # Twins may have twins of their own.
        kept, groups = np.unique(leaders, return_inverse=True)
        found = _tightest(squares[np.ix_(kept, kept)], classes[kept], kinds[kept], _NEARER)
        if np.mean(found != np.arange(len(kept))) <= _BY_CHANCE:
            return leaders
        leaders = kept[found][groups]


def near_copy_leaders(table: Array, kinds: Array, labelled: bool = True) -> Array:
    """Return for each row the first of its near copies, such as its rounded export, or itself.

    Rows with equal targets have equal `kinds`. Distances are between ranks. Gaps, classes and
    columns of whole numbers, such as codes, must be equal. Unless `labelled`, the last column is
    the target. It counts as much as all others together, or they would hide that it differs.
    The cost is n·log n: the search runs in leaves of neighbours, for as long as it beats chance.
    """
    leaders, whole = np.arange(len(table)), np.array([not (c % 1 > 0).any() for c in table.T])
    if whole.all():
        return leaders
    ranks = np.empty(table.shape, np.float32)
    for j, column in enumerate(table.T):
        ranks[:, j] = rankdata(np.nan_to_num(column, nan=np.inf))
    if not labelled:
        ranks[:, -1] *= np.sqrt(table.shape[1] - 1)
    n_seen = n_found = 0
    for leaf in _leaves(ranks, leaders.copy(), np.random.default_rng(0)):
        exact = np.where(np.isnan(table[leaf]), 0.5, np.where(whole, table[leaf], 0))
        classes = row_keys(np.c_[exact, kinds[leaf] * labelled])
        squares = euclidean_distances(ranks[leaf].astype(np.float64), squared=True)
        found = leaf[_tightest(squares, classes, kinds[leaf], _NEARER_COPY)]
        n_seen, n_found = n_seen + len(leaf), n_found + int(np.sum(found != leaf))
        if n_found <= _BY_CHANCE * n_seen:
            break
        leaders[leaf] = found
    return leaders


def _leaves(points: Array, rows: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Halve the `rows` across random directions."""
    if len(rows) <= _LEAF:
        yield np.sort(rows)
        return
    along = np.einsum("ij,j->i", points[rows], rng.normal(size=points.shape[1]))
    for half in np.array_split(rows[np.argsort(along, kind="stable")], 2):
        yield from _leaves(points, half, rng)


def _tightest(squares: Array, classes: Array, kinds: Array, nearer: float) -> Array:
    """Return the leaders of the smallest groups that stand apart from the rest.

    A group must be `nearer`, and as much again for each further member with another target. Copies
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
        apart = np.square(nearer * np.maximum(others, 1)) * nearest[:, 1:-1] < rest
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
