"""``kernel="precomputed"``: a Gram matrix as an operator, whose rows are the samples' numbers."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._base.inputs import dense
from .._base.memory import require_gram_result, slices
from .._base.types import Array, Matrix
from .operator import Operator, operator_of

#: Entries may be off by this share of their diagonal, as products in float32 are.
TOLERANCE = 1e-5

#: Copies of a sample are at most so many roundings of an entry apart.
COPY_ROUNDINGS = 8

#: The matrix is checked in strips of so many entries, which stay in the cache.
STRIP_ENTRIES = 2**18

#: The last bit of a float32, among those of a float64.
LAST_SINGLE_BIT = 2**29

AT_FIT = "With kernel='precomputed', pass the kernel of each training sample with each."
LATER = "With kernel='precomputed', pass a row per new sample and a column per training sample."


@dataclass(frozen=True)
class Precomputed(Operator):
    """The user's matrix, which is never changed. A row is one number: a place in it."""

    matrix: Array

    def gram(self, X: Matrix, Y: Matrix | None = None) -> Array:
        left, right = X[:, 0], (X if Y is None else Y)[:, 0]
        values = self.matrix[np.ix_(left, right)].astype(np.float64, order="C", copy=False)
        if self._nugget:
            np.multiply(values, 1 + self._nugget, out=values, where=left[:, None] == right)
        return values

    def diag(self, X: Matrix) -> Array:
        return self.matrix.diagonal()[X[:, 0]].astype(np.float64) * (1 + self._nugget)

    @cached_property
    def _nugget(self) -> float:
        """Rounding to float32 lowers eigenvalues by up to this share of the diagonal: undo that."""
        precision = _precision(self.matrix)
        coarse = precision > np.finfo(np.float64).eps
        return 2 * math.sqrt(len(self.matrix)) * precision * coarse


def is_precomputed(kernel: Any) -> bool:
    """Tell "precomputed" from any other value of a `kernel` argument."""
    return isinstance(kernel, str) and kernel == "precomputed"


def operator_and_rows(kernel: Any, X: Matrix) -> tuple[Operator, Matrix]:
    """Return a checked kernel's operator, and the checked training data as the rows it takes."""
    if not is_precomputed(kernel):
        return operator_of(kernel), X
    if X.shape[0] != X.shape[1]:
        raise ValueError(f"X has the shape {X.shape}, which is not square. {AT_FIT}")
    if sparse.issparse(X):
        require_gram_result(X.shape[0], X.shape[1], "Pass fewer samples.")
    matrix = dense(X)
    return Precomputed(matrix), _first_copies(matrix)[:, None]


def _first_copies(matrix: Array) -> Array:
    """Return each sample's first copy, which may be itself. Refuse what is no Gram matrix."""
    diagonal, firsts = matrix.diagonal().astype(np.float64), []
    precision = _precision(matrix)
    for rows in slices(len(matrix), STRIP_ENTRIES // len(matrix)):
        strip, means = matrix[rows].astype(np.float64), diagonal[rows, None] / 2 + diagonal / 2
        errors = np.abs(strip - matrix[:, rows].T) - TOLERANCE * np.abs(means)
        if errors.max() > 0:
            i, j = np.unravel_index(errors.argmax(), errors.shape)
            raise ValueError(
                f"X is not symmetric: X[{rows.start + i}, {j}] is {strip[i, j]:.6g}, but "
                f"X[{j}, {rows.start + i}] is {matrix[j, rows.start + i]:.6g}. {AT_FIT}"
            )
        if (np.abs(strip) > (1 + TOLERANCE) * means).any():
            raise ValueError(
                "X is not positive semidefinite: its diagonal is too small for its other entries, "
                f"as in a matrix of distances. {AT_FIT}"
            )
        same = np.abs(means - strip) <= COPY_ROUNDINGS * precision * means
        firsts.append(same.argmax(axis=1))
    return np.concatenate(firsts)


def _precision(matrix: Array) -> float:
    """Return the entries' rounding. That of float32 outlasts a conversion to float64.

    Converted entries end at float32's last bit. Exact ones, such as counts, end before it.
    """
    some = np.r_[matrix.diagonal(), matrix[: 1 + STRIP_ENTRIES // len(matrix)].ravel()]
    used = int(np.bitwise_or.reduce(some.astype(np.float64).view(np.uint64)))
    single = matrix.dtype == np.float32 or used % (2 * LAST_SINGLE_BIT) == LAST_SINGLE_BIT
    return float(np.finfo(np.float32 if single else np.float64).eps)
