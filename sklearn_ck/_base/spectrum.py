"""The eigendecomposition of a weighted Gram matrix, and functions of it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from .threads import one_blas_thread
from .types import Array

#: LAPACK's threads meet at every column, so a busy core stalls them all. Smaller matrices gain too
#: little from threads to be worth that risk.
_THREADED_ROWS = 1500

#: The fastest driver needs a workspace of 1 + 6n + 2n² numbers, which LAPACK counts in 32 bits.
_EVD_ROWS = 32_766

#: A negative eigenvalue past this share of the largest is too large to put down to rounding.
_INDEFINITE = 1e-6

#: The matrix, its weighted copy, and the fastest driver's workspace of two more.
SPECTRUM_COPIES = 4


def threads_for(n_rows: int) -> AbstractContextManager[Any]:
    """Return the context in which to factor a matrix of that size."""
    return nullcontext() if n_rows > _THREADED_ROWS else one_blas_thread()


class Spectrum(NamedTuple):
    """A semidefinite matrix A = U·Λ·Uᵀ. The `values` rise, and are a column."""

    values: Array
    vectors: Array

    @classmethod
    def of(cls, matrix: Array) -> Spectrum:
        """Decompose a `matrix`, which is overwritten."""
        driver = "evd" if 1 < len(matrix) <= _EVD_ROWS else "evr"  # SciPy 1.11's fails on one row.
        with threads_for(len(matrix)):
            values, vectors = linalg.eigh(
                matrix.T, overwrite_a=True, check_finite=False, driver=driver
            )
        if values[0] < -_INDEFINITE * abs(values[-1]):
            raise ValueError(
                f"The kernel is not positive semidefinite: its Gram matrix has the eigenvalue "
                f"{values[0]:.3g}. Pass another kernel."
            )
        return cls(np.maximum(values, 0)[:, None], vectors)

    @property
    def noise_level(self) -> float:
        """The size under which an eigenvalue cannot be told from zero."""
        rounding = np.finfo(np.float64).eps * max(len(self.vectors) ** 0.5, 8)
        return float(self.values[-1, 0] * rounding)

    def resolved(self) -> Spectrum:
        """Return the part above the noise level."""
        first = np.searchsorted(self.values[:, 0], self.noise_level, side="right")
        return Spectrum(self.values[first:], self.vectors[:, first:])

    def project(self, right: Array) -> Array:
        """Return Uᵀ·right."""
        return self.vectors.T @ right

    def expand(self, coordinates: Array) -> Array:
        """Return U·coordinates."""
        return (coordinates.T @ self.vectors.T).T  # Faster than U @ coordinates for few columns.

    def apply(self, f: Callable[[Array], Array], right: Array) -> Array:
        """Return f(A)·right. `f` may give a column of its own to each of the result's."""
        return self.expand(f(self.values) * self.project(right))


def weighted(gram: Array, weights: Array, out: Array | None = None) -> Array:
    """Return √W·K·√W."""
    roots = np.sqrt(weights)
    result = np.multiply(gram, roots, out=out)
    result *= roots[:, None]
    return result
