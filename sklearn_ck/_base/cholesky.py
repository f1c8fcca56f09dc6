"""Cholesky's method in place, in a way that can be undone."""

import numpy as np
from scipy import linalg

from .memory import slices
from .types import Array

#: The jitters to try, as shares of the mean diagonal. A matrix that needs more is indefinite.
_JITTERS = 0.0, 1e-10, 1e-8, 1e-6

#: A squared pivot under this share of its diagonal entry is rounding alone.
_LEAST_PIVOT = 1e-13

#: The lower triangle of the squares in which a matrix is mirrored.
_BELOW = np.tri(128, k=-1, dtype=bool)


def cholesky(matrix: Array, shift: float) -> tuple[Array, float]:
    """Factor matrix + (shift + jitter)·I in place. Return L in the lower triangle, and the jitter.

    The jitter is zero unless the matrix is singular to working precision.
    """
    matrix, diagonal = matrix.T, matrix.diagonal().copy()
    scale = float(np.abs(diagonal).mean()) or 1.0
    scale *= 1e4 if matrix.dtype == np.float32 else 1
    potrf = linalg.get_lapack_funcs("potrf", dtype=matrix.dtype)
    for jitter in (share * scale for share in _JITTERS):
        np.fill_diagonal(matrix, diagonal + shift + jitter)
        matrix, info = potrf(matrix, lower=True, clean=False, overwrite_a=True)
        if info == 0 and (matrix.diagonal() ** 2 > _LEAST_PIVOT * diagonal).all():
            return matrix, jitter
        _mirror(matrix)
    raise ValueError("The kernel is not positive semidefinite: pass another, or a larger alpha.")


def inverse_and_log_det(matrix: Array) -> tuple[Array, float]:
    """Return both for a positive definite `matrix`, which is overwritten."""
    factor, _ = cholesky(matrix, 0.0)
    log_det = 2 * float(np.log(factor.diagonal()).sum())
    return inverse_from_root(invert_lower(factor)), log_det


def inverse_from_root(root: Array) -> Array:
    """Return (L·Lᵀ)⁻¹, given L⁻¹ in the lower triangle of `root`, which is overwritten."""
    lauum = linalg.get_lapack_funcs("lauum", dtype=root.dtype)
    inverse, _ = lauum(root, lower=True, overwrite_c=True)
    _mirror(inverse.T)
    return inverse


def invert_lower(factor: Array) -> Array:
    """Invert the lower triangle in place. By halves, that is up to twice as fast as LAPACK."""
    h = len(factor) // 2
    if h < 32:
        factor[:] = linalg.get_lapack_funcs("trtri", dtype=factor.dtype)(factor, lower=True)[0]
        return factor
    first, last = invert_lower(factor[:h, :h]), invert_lower(factor[h:, h:])
    trmm = linalg.get_blas_funcs("trmm", dtype=factor.dtype)
    corner = trmm(1.0, first, factor[h:, :h], side=1, lower=1)
    factor[h:, :h] = trmm(-1.0, last, corner, lower=1, overwrite_b=1)
    return factor


def restore(factor: Array, diagonal: Array) -> None:
    """Turn what `cholesky` returned back into the matrix, which had this `diagonal`."""
    _mirror(factor)
    np.fill_diagonal(factor, diagonal)


def _mirror(matrix: Array) -> None:
    """Copy the upper triangle over the lower."""
    for part in slices(len(matrix), len(_BELOW)):
        matrix[part.stop :, part] = matrix[part, part.stop :].T
        corner = matrix[part, part]
        np.copyto(corner, corner.T, where=_BELOW[: len(corner), : len(corner)])
