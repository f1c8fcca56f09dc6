"""Ridge solves under a covariance that is K inside a block, and Q = V·Vᵀ between blocks.

V = K(·, Z)·K(Z, Z)^(−1/2) for the landmarks Z. With B = K − Q + noise in each block, and
M = I + Σ VᵀB⁻¹V, Woodbury's identity gives

    u = M⁻¹·Σ VᵀB⁻¹y,        α = B⁻¹(y − V·u),        A⁻¹ = B⁻¹ − B⁻¹V·M⁻¹·VᵀB⁻¹.

This is the partially independent conditional of Snelson and Ghahramani (2007). The exact solver is
the case of one block and no landmarks.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_solve, get_blas_funcs, get_lapack_funcs
from scipy.linalg.blas import dgemm

from .._base.cholesky import cholesky, restore
from .._base.memory import slices
from .._base.parallel import Workers
from .._base.types import Array
from .kernel import TableKernel
from .rows import Rows

#: A job has so many blocks, since it returns a landmark-by-landmark sum.
_JOB = 8

#: This share of the landmarks' variance is added to it, so that V does not magnify the rounding.
_JITTER = {np.float64: 1e-7, np.float32: 1e-4}


@dataclass(frozen=True)
class Landmarks:
    """The kernel, Z, and the inverse of the Cholesky factor of K(Z, Z), in the type to work in."""

    kernel: TableKernel
    rows: Rows
    whitener: Array

    @classmethod
    def of(cls, kernel: TableKernel, rows: Rows, dtype: Any = np.float64) -> Landmarks:
        """Factor K(Z, Z)."""
        if not len(rows):
            return cls(kernel, rows, np.zeros((0, 0), dtype))
        gram = kernel.gram(rows)
        return cls(
            kernel,
            rows,
            inverse_factor(gram, _JITTER[dtype] * gram.diagonal().mean()).astype(dtype),
        )

    def features(self, X: Rows) -> Array:
        """Return Vᵀ."""
        if not len(self.rows):
            return np.zeros((0, len(X)), self.whitener.dtype)
        cross = self.kernel.gram(X, self.rows, self.whitener.dtype).T
        return _blas("trmm", cross)(1.0, self.whitener, cross, lower=1, overwrite_b=1)


class Block:
    """A block's rows. If it may `keep` them, it holds V and K − Q from one pass to the next."""

    def __init__(self, rows: Rows, keep: bool) -> None:
        self.rows, self._keep = rows, keep
        self._kept: tuple[Array, Array, Array, Array] | None = None

    def factored(self, landmarks: Landmarks, noise: Array) -> tuple[Array, Array]:
        """Return Vᵀ, and the Cholesky factor of B in the lower triangle."""
        if self._kept is None:
            features = landmarks.features(self.rows)
            matrix = landmarks.kernel.gram(self.rows, None, features.dtype).T
            if len(features):
                matrix = _blas("syrk", matrix)(-1.0, features, 1.0, matrix, trans=1, overwrite_c=1)
            diagonal = matrix.diagonal().copy()
        else:
            features, matrix, diagonal, last = self._kept
            if np.array_equal(last, noise):
                return features, matrix
        restore(matrix, diagonal + noise)
        factor = cholesky(matrix.T, 0.0)[0]
        self._kept = (features, factor, diagonal, noise) if self._keep else None
        return features, factor


class Solution(NamedTuple):
    """A block's mean is K(·, its rows)·coef + K(·, Z)·its landmark_coef."""

    coef: Array
    #: In shape (blocks, landmarks, outputs).
    landmark_coef: Array
    #: The inverse of the Cholesky factor of M.
    mixer: Array
    #: The diagonal of A⁻¹, on request.
    diagonal: Array


class Solver:
    """Solves for rows that are sorted into the `blocks`. So many `numbers` may stay in memory."""

    def __init__(
        self,
        landmarks: Landmarks,
        rows: Rows,
        blocks: list[slice],
        workers: Workers,
        numbers: float,
        tick: Callable[[int], object],
    ) -> None:
        self._m, self._slices, self._workers, self._tick = (
            len(landmarks.rows),
            blocks,
            workers,
            tick,
        )
        sizes = np.array([block.stop - block.start for block in blocks])
        keeps = np.cumsum(sizes * (sizes + self._m)) <= (numbers if workers.serial else 0)
        self._blocks = [Block(rows[part], keep) for part, keep in zip(blocks, keeps, strict=True)]

    def solve(self, noise: Array, targets: Array, leave_out: bool = False) -> Solution:
        """Return α = A⁻¹·targets, and if asked what it takes to `leave_out` each row."""
        m, mixer, u = self._m, np.zeros((0, 0)), targets[:0]
        if m:
            sums = sum(self._run(_sums, noise, targets), np.eye(m + targets.shape[1], order="F"))
            restore(sums, sums.diagonal().copy())
            mixer = inverse_factor(sums[:m, :m].copy(), 0.0)
            u = dgemm(1.0, mixer, dgemm(1.0, mixer, sums[:m, m:]), trans_a=1)
        jobs = self._run(_coefficients, noise, targets, u, mixer if leave_out else None)
        coef, landmark_coef, diagonal = zip(*(block for job in jobs for block in job), strict=True)
        return Solution(np.vstack(coef), np.array(landmark_coef), mixer, np.hstack(diagonal))

    def _run(
        self, function: Callable[..., Any], noise: Array, y: Array, *more: Any
    ) -> Iterator[Any]:
        parts = [(b, noise[s], y[s]) for b, s in zip(self._blocks, self._slices, strict=True)]
        tasks = [(parts[job], *more) for job in slices(len(parts), _JOB)]
        for task, result in zip(tasks, self._workers.run(function, tasks), strict=True):
            self._tick(len(task[0]))
            yield result


Job = list[tuple[Block, Array, Array]]


def _sums(landmarks: Landmarks, job: Job) -> Array:
    """Return the upper triangle of Σ [V y]ᵀ·B⁻¹·[V y]."""
    total = np.zeros(
        (len(landmarks.rows) + job[0][2].shape[1],) * 2, landmarks.whitener.dtype, order="F"
    )
    for block, noise, targets in job:
        features, factor = block.factored(landmarks, noise)
        both = np.empty((len(total), len(noise)), total.dtype, order="F")
        both[: len(features)], both[len(features) :] = features, targets.T
        half = _blas("trsm", total)(1.0, factor, both, side=1, lower=1, trans_a=1, overwrite_b=1)
        total = _blas("syrk", total)(1.0, half, 1.0, total, overwrite_c=1)
    return total


def _coefficients(
    landmarks: Landmarks, job: Job, u: Array, mixer: Array | None
) -> list[tuple[Array, Array, Array]]:
    """Return each block's α, its landmarks' coefficients, and for a `mixer` its diag A⁻¹."""
    results = []
    for block, noise, targets in job:
        features, factor = block.factored(landmarks, noise)
        rest = targets - _product(features, u)
        coef = cho_solve((factor, True), rest.astype(factor.dtype), check_finite=False)
        along = u - _product(features.T, coef)
        diagonal = np.zeros(0) if mixer is None else _diagonal(features, factor, mixer)
        results.append((coef.astype(np.float64), _product(landmarks.whitener, along), diagonal))
    return results


def _diagonal(features: Array, factor: Array, mixer: Array) -> Array:
    inverse, trmm = _inverted(factor), _blas("trmm", factor)
    diagonal = np.zeros(len(factor))
    for part in slices(len(factor), 256):  # Above the diagonal lies something else.
        diagonal[part] = np.square(np.tril(inverse[part.start :, part])).sum(axis=0)
    if len(features):
        mixed = trmm(1.0, inverse, trmm(1.0, mixer, features, lower=1), 1, 1, 1, overwrite_b=1)
        diagonal -= np.square(trmm(1.0, inverse, mixed, 1, 1, overwrite_b=1)).sum(axis=0)
    return diagonal


def inverse_factor(matrix: Array, shift: float) -> Array:
    """Return the inverse of the Cholesky factor of matrix + shift·I, which is overwritten."""
    return np.asfortranarray(np.tril(_inverted(cholesky(matrix, shift)[0])))


def _inverted(factor: Array) -> Array:
    return get_lapack_funcs("trtri", dtype=factor.dtype)(factor, lower=1)[0]


def _product(left: Array, right: Array) -> Array:
    """Return leftᵀ·right by SciPy's BLAS. NumPy's has threads of its own, which would compete."""
    if not left.size:
        return np.zeros((left.shape[1], right.shape[1]))
    flip = left.flags.f_contiguous
    return _blas("gemm", left)(1.0, left if flip else left.T, right, trans_a=flip).astype(
        np.float64
    )


def _blas(name: str, like: Array) -> Any:
    return get_blas_funcs(name, dtype=like.dtype)
