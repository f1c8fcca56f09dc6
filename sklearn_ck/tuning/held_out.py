"""What a ridge fit predicts for a row without a set B of rows that holds it, and the gradient.

With P the inverse of the noisy Gram matrix A and α = P·y, the residuals of B are c = Q·α_B, and
their covariance is Q = (P_BB)⁻¹. With b a row's own column of Q, g a loss's slope by its residual
and v by that one's variance, the loss's gradient by A is

    P·(Σ g·b·cᵀ + v·b·bᵀ)·P − P·(Σ g·b)·αᵀ, symmetrised.

Leave-one-out is the case in which B is the row alone.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.memory import slices
from .._base.types import Array

#: Beside a prior, an observation that is left out with others counts as so many draws.
SHARED_WORTH = 0.25

#: A row is predicted without so many nearest rows, itself included. More make room for larger
#: subjects, but cost classes their sharp boundaries.
REAL_NEIGHBOURS, CLASS_NEIGHBOURS = 32, 16

#: They are at most one in so many rows, and one in so many of a class of the mean size.
ROWS_PER_NEIGHBOUR, CLASS_ROWS_PER_NEIGHBOUR = 14, 4

#: With fewer, nothing is chosen for new subjects: a few dozen rows could not tell.
FEWEST_NEIGHBOURS = 4

#: The entries of the matrices Q that are held at once.
ENTRIES = 2**15


class Sets(NamedTuple):
    """Rows in shape (sets, size). The first `n_own` of each set are predicted without it."""

    members: Array
    n_own: int


class Residuals(NamedTuple):
    """Each row's target less its prediction without its set, and the variance of that."""

    residuals: Array
    variances: Array
    #: From g and v to the gradient by A.
    pullback: Callable[[Array, Array], Array]


def leave_out(inverse: Array, coef: Array, sets: list[Sets]) -> Residuals:
    """Leave out each of the `sets`, given P and α. Every row is an own row of one set."""
    residuals, variances, kept = np.empty(coef.shape), np.empty(len(coef)), []
    for members, n_own in sets:
        for part in slices(len(members), ENTRIES // members.shape[1] ** 2):
            B = members[part]
            Q = np.linalg.inv(inverse[B[:, :, None], B[:, None]].astype(np.float64))
            c, b, own = Q @ coef[B], Q[:, :, :n_own].copy(), B[:, :n_own]
            residuals[own], variances[own] = c[:, :n_own], b.diagonal(axis1=1, axis2=2)
            kept.append((B, own, b, c))

    def pullback(g: Array, v: Array) -> Array:
        P, through, middle = inverse.T, np.zeros(g.shape), np.zeros(inverse.shape, inverse.dtype)
        for B, own, b, c in kept:
            np.add.at(through, B, b @ g[own])
            blocks = b @ (g[own] @ c.swapaxes(1, 2) + v[own, None] * b.swapaxes(1, 2))
            places = len(P) * B[:, :, None] + B[:, None]
            np.add.at(middle.ravel(), places.ravel(), blocks.ravel().astype(P.dtype))
        alone = all(B.shape[1] == 1 for B, _, _, _ in kept)
        right = middle.diagonal()[:, None] * P if alone else middle @ P
        right -= through.astype(P.dtype) @ coef.T.astype(P.dtype)
        np.matmul(P, right, out=middle)
        return np.multiply(np.add(middle, middle.T, out=right), 0.5, out=right)

    return Residuals(residuals, variances, pullback)


def groups_as_sets(groups: Array) -> list[Sets]:
    """Return the sets of rows with the same number in `groups`."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[order]]
    return [Sets(order[sizes == size].reshape(-1, size), size) for size in np.unique(sizes)]


def n_neighbours(n_rows: int, n_classes: int) -> int:
    """Return the size of the `nearest_sets` in a table. Real targets count as one class."""
    spared = n_rows // max(ROWS_PER_NEIGHBOUR, CLASS_ROWS_PER_NEIGHBOUR * n_classes)
    return max(min(CLASS_NEIGHBOURS if n_classes > 1 else REAL_NEIGHBOURS, spared), 1)


def nearest_sets(gram: Array, size: int, classes: Array) -> list[Sets]:
    """Return for each row the set of its nearest under a kernel, itself first.

    A row goes alone if its whole class would go too: a fit without the class is sure to miss it.
    """
    members = np.empty((len(gram), size := min(size, len(gram))), int)
    for rows in slices(len(gram), ENTRIES // len(gram)):
        distances = gram.diagonal() - 2 * gram[rows]
        np.fill_diagonal(distances[:, rows], -np.inf)
        members[rows] = np.argpartition(distances, [0, size - 1])[:, :size]
    whole = np.sum(classes[members] == classes[:, None], axis=1) == np.bincount(classes)[classes]
    return [Sets(members[~whole], 1), Sets(members[whole, :1], 1)]
