"""The eigendecomposition of a weighted Gram matrix."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from scipy import linalg

from .._base.threads import one_blas_thread
from .._base.types import Array

#: LAPACK's threads meet at every column, so a busy core stalls them all. Smaller matrices gain too
#: little from threads to be worth that risk.
_THREADED_ROWS = 1500


def threads_for(n_rows: int) -> AbstractContextManager[Any]:
    """Return the context in which to factor a matrix of that size."""
    return nullcontext() if n_rows > _THREADED_ROWS else one_blas_thread()


def decompose(matrix: Array) -> tuple[Array, Array]:
    """Return the eigenvalues and eigenvectors of a semidefinite `matrix`, which is overwritten."""
    driver = "evd" if len(matrix) > 1 else "ev"  # SciPy 1.11 fails on one row with "evd".
    with threads_for(len(matrix)):
        values, vectors = linalg.eigh(matrix.T, overwrite_a=True, check_finite=False, driver=driver)
    if values[0] < -1e-6 * abs(values[-1]):
        raise ValueError(
            f"The kernel is not positive semidefinite: its Gram matrix has the eigenvalue "
            f"{values[0]:.3g}. Pass another kernel."
        )
    return np.maximum(values, 0), vectors


def weighted(gram: Array, weights: Array, out: Array | None = None) -> Array:
    """Return √W·K·√W."""
    roots = np.sqrt(weights)
    result = np.multiply(gram, roots, out=out)
    result *= roots[:, None]
    return result


def noise_level(values: Array) -> float:
    """Return the size under which an eigenvalue cannot be told from zero."""
    return float(values[-1] * np.finfo(np.float64).eps * max(len(values) ** 0.5, 8))
