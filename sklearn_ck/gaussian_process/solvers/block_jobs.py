"""What a worker of the local solver does with a few blocks. The notation is that of `local`."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..._base.cholesky import inverse_and_log_det, restore
from ..._base.types import Array
from ...tuning.held_out import Sets, leave_out
from ..kernel.features import Features
from .landmarks import Landmarks, blas, product
from .level_precision import whitened_loadings
from .noisy_gram import NoisyGram


class Block:
    """A block's rows. If it may `keep` them, it holds V and R − Q from one pass to the next."""

    def __init__(self, X: Features, keep: bool) -> None:
        self.X, self._keep = X, keep
        self._kept: tuple[Array, NoisyGram] | None = None

    def matrices(self, landmarks: Landmarks) -> tuple[Array, NoisyGram]:
        """Return Vᵀ, and R − Q."""
        found = self._kept or landmarks.block(self.X)
        self._kept = found if self._keep else None
        return found


def sums(landmarks: Landmarks, job: list[tuple[Block, Array, Array]]) -> tuple[Array, list[Array]]:
    """Return the upper triangle of Σ [V y]ᵀ·B⁻¹·[V y], and each block's whitened loadings."""
    size, loadings = len(landmarks.X) + job[0][2].shape[1], []
    total = np.zeros((size, size), landmarks.whitener.dtype, order="F")
    for block, noise, targets in job:
        features, rest = block.matrices(landmarks)
        both = np.empty((size, len(noise)), total.dtype, order="F")
        both[: len(features)], both[len(features) :] = features, targets.T
        factor = rest.factor(noise)
        half = blas("trsm", total)(1.0, factor, both, side=1, lower=1, trans_a=1, overwrite_b=1)
        total = blas("syrk", total)(1.0, half, 1.0, total, overwrite_c=1)
        loadings.append(whitened_loadings(landmarks.kernel.design(block.X), factor))
    return total, loadings


def coefficients(
    landmarks: Landmarks, job: list[tuple[Block, Array, Array]], u: Array
) -> list[tuple[Array, Array]]:
    """Return each block's α = B⁻¹(y − V·u), and its Vᵀα."""
    results = []
    for block, noise, targets in job:
        features, rest = block.matrices(landmarks)
        coef = rest.solve(noise, targets - product(features, u))
        results.append((coef, product(features.T, coef)))
    return results


def residuals(
    landmarks: Landmarks,
    job: list[tuple[Block, Array, Array, list[Sets], Array, sparse.csr_array]],
    mixer: Array,
) -> list[tuple[Array, Array]]:
    """Leave sets out of each block, given its part of P.

    That takes the levels' effects for known. Without the block they would add `errors` to its
    residuals, with the covariance `spread`·`spread`ᵀ.
    """
    results = []
    for block, noise, coef, sets, errors, spread in job:
        features, rest = block.matrices(landmarks)
        inverse = rest.into_inverse(noise)
        half = blas("symm", inverse)(1.0, inverse, features, side=1)
        half = blas("trmm", inverse)(1.0, mixer, half, lower=1, overwrite_b=1)
        inverse = blas("syrk", inverse)(-1.0, half, 1.0, inverse, trans=1, overwrite_c=1)
        restore(inverse, inverse.diagonal().copy())
        if spread.nnz:
            covariance = inverse_and_log_det(inverse)[0]
            covariance += (spread @ spread.T).astype(inverse.dtype).toarray()
            inverse = inverse_and_log_det(covariance)[0]
            coef = coef + inverse @ (errors - spread @ (spread.T @ coef))
        results.append(leave_out(inverse, coef, sets)[:2])
    return results
