"""The low-rank kernel Q = V·Vᵀ through the landmarks Z, and what a block of rows adds to it.

With the rest R that `levels` leaves of the kernel, V = R(·, Z)·R(Z, Z)^(−1/2). A block's own matrix
is B = R − Q + noise.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import get_blas_funcs

from ..._base.cholesky import cholesky, invert_lower
from ..._base.types import Array
from ..kernel.features import Features
from .levels import SplitKernel
from .noisy_gram import NoisyGram

#: This share of the landmarks' variance is added to it, so that V does not magnify the rounding.
JITTER = {np.float64: 1e-7, np.float32: 1e-4}


@dataclass(frozen=True)
class Landmarks:
    """The kernel, Z, and the inverse of the Cholesky factor of R(Z, Z), in the type to work in."""

    kernel: SplitKernel
    X: Features
    whitener: Array

    @classmethod
    def of(cls, kernel: SplitKernel, X: Features, dtype: Any = np.float64) -> Landmarks:
        """Factor R(Z, Z)."""
        gram = kernel.rest(X)
        whitener = inverse_factor(gram, JITTER[dtype] * gram.diagonal().mean())
        return cls(kernel, X, whitener.astype(dtype))

    def features(self, X: Features) -> Array:
        """Return Vᵀ."""
        cross = self.kernel.rest(X, self.X, self.whitener.dtype).T
        return blas("trmm", cross)(1.0, self.whitener, cross, lower=1, overwrite_b=1)

    def block(self, X: Features) -> tuple[Array, NoisyGram]:
        """Return Vᵀ, and R − Q."""
        features = self.features(X)
        gram = self.kernel.rest(X, None, features.dtype).T
        rest = blas("syrk", gram)(-1.0, features, 1.0, gram, trans=1, overwrite_c=1)
        return features, NoisyGram(rest.T)


def inverse_factor(matrix: Array, shift: float) -> Array:
    """Return the inverse of the Cholesky factor of matrix + shift·I, which is overwritten."""
    return np.asfortranarray(np.tril(invert_lower(cholesky(matrix, shift)[0])))


def product(left: Array, right: Array) -> Array:
    """Return leftᵀ·right by SciPy's BLAS. NumPy's has threads of its own, which would compete."""
    flip = left.flags.f_contiguous
    return blas("gemm", left)(1.0, left if flip else left.T, right, trans_a=flip).astype(np.float64)


def blas(name: str, like: Array) -> Any:
    """Return the routine for an array's type."""
    return get_blas_funcs(name, dtype=like.dtype)
