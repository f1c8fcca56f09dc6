"""Matrix products on SciPy's BLAS alone.

NumPy and SciPy each bring a thread pool, and a loop that alternates between them is ten times
slower. Only SciPy's can add a product into an array, which makes gradient and update one call.
BLAS is column-major, so every product is computed as its transpose.
"""

from typing import Any

from scipy.linalg.blas import daxpy, dgemm, saxpy, sgemm

from ..._base.types import Array

_GEMM = {4: sgemm, 8: dgemm}
_AXPY = {4: saxpy, 8: daxpy}


def product(a: Array, b: Array, scale: float = 1.0) -> Array:
    """Return scale·ab."""
    return _GEMM[a.itemsize](scale, b.T, a.T).T


def product_with_transpose(a: Array, b: Array, scale: float = 1.0) -> Array:
    """Return scale·abᵀ."""
    return _GEMM[a.itemsize](scale, b.T, a.T, 0.0, None, 1, 0).T


def add_outer(target: Array, scale: float, a: Array, b: Array) -> None:
    """Add scale·aᵀb to the C-contiguous `target`, in place."""
    _GEMM[a.itemsize](scale, b.T, a.T, 1.0, target.T, 0, 1, 1)


def add_multiple(target: Array, scale: Any, a: Array) -> None:
    """Add scale·a to the C-contiguous `target`, in place. The scale may be an array."""
    if isinstance(scale, float):
        _AXPY[a.itemsize](a.ravel(), target.ravel(), a=scale)
    else:
        target += scale * a
