"""Randomised block Gauss–Seidel.

The system is (K + αW⁻¹)·a = y. A sweep deals the rows into random blocks, and solves each block
exactly in turn, given the others. Block b meets each earlier block c twice: K[b, c] brings c's move
into b's residual, and its transpose takes b's move back to c's. So a sweep ends with the true
residual, and computes only half of K if those pieces can be held in between.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import linalg

from ..._base.budget import Share
from ..._base.cholesky import cholesky
from ..._base.memory import slices
from ..._base.parallel import Workers
from ..._base.spectrum import threads_for, weighted
from ..._base.threads import one_blas_thread
from ..._base.types import Array, Matrix
from ...kernel.operator import Operator
from .problem import Options, Problem, relative_norm

#: Larger blocks need fewer sweeps, but their factors are cubic: so many, of at least so many rows.
_BLOCKS, _LEAST_BLOCK = 4, 1024

#: A block is solved in float32 if that leaves no more than this share of its residual.
_LEFT_OVER = 0.01


def gauss_seidel(
    problem: Problem,
    alpha: float,
    options: Options,
    workers: Workers,
    single: bool,
    coef: Array,
    residual: Array,
) -> Iterator[tuple[Array, Array]]:
    """Yield the coefficients and the residual after each sweep, from those that are given."""
    n = len(problem)
    wanted = max(n // _BLOCKS, _LEAST_BLOCK)
    n_blocks = -(-n // min(math.isqrt(options.numbers(Share.SWEEP_BLOCK)), wanted))
    room = (1 + single) * options.numbers(Share.HELD_BLOCKS) // (n // n_blocks + 1) ** 2
    sweep = _Sweep(problem, alpha, single, workers, room if workers.serial else 0)
    while True:
        blocks = [np.sort(b) for b in np.array_split(options.rng.permutation(n), n_blocks)]
        moves = np.zeros_like(coef)
        for i, block in enumerate(blocks):
            sweep.visit(block, blocks[:i], moves, residual)
        coef += moves
        yield coef, residual


class _Sweep:
    """Visits blocks. It holds up to `room` pieces of K, and leaves the others to the workers."""

    def __init__(
        self, problem: Problem, alpha: float, single: bool, workers: Workers, room: int
    ) -> None:
        self._problem, self._alpha, self._single = problem, alpha, single
        self._workers, self._room = workers, room
        self._tries_float32 = alpha > 0

    def visit(self, block: Array, earlier: list[Array], moves: Array, residual: Array) -> None:
        """Find the block's move, and bring its residual and the earlier blocks' up to date."""
        problem, dtype = self._problem, np.float32 if self._single else np.float64
        near, far = earlier[: self._room], earlier[self._room :]
        held = [
            problem.operator.gram(problem.X[block], problem.X[other]).astype(dtype, copy=False)
            for other in near
        ]

        def products(vectors: list[Array], back: bool) -> list[Array]:
            pairs = [(other, block) if back else (block, other) for other in far]
            tasks = [(*pair, v) for pair, v in zip(pairs, vectors[len(near) :], strict=True)]
            here = map(partial(_times, back=back), held, vectors)
            return [*here, *self._workers.run(_piece_times, tasks)]

        residual[block] -= sum(products([moves[other] for other in earlier], back=False))
        moves[block], residual[block] = self._solve(block, residual[block])
        changes = products([moves[block]] * len(earlier), back=True)
        for other, change in zip(earlier, changes, strict=True):
            residual[other] -= change

    def _solve(self, block: Array, residual: Array) -> tuple[Array, Array]:
        """Return the block's move, and the residual that it leaves there."""
        part, alpha = self._problem[block], self._alpha
        system, right = part.operator.gram(part.X), part.roots * residual
        weighted(system, part.weights, out=system)
        with threads_for(len(block)):
            if self._tries_float32 and (u := _solve_in_float32(system, alpha, right)) is not None:
                left = right - system @ u - alpha * u
                if relative_norm(left, right) <= _LEFT_OVER:
                    return part.roots * u, left / part.roots
            self._tries_float32 = False
            factor, jitter = cholesky(system, alpha)
            if jitter:
                raise ValueError(
                    f"The system is singular at alpha={alpha:g}: pass a larger alpha, or "
                    "alpha='auto'."
                )
            u = linalg.cho_solve((factor, True), right, check_finite=False)
        return part.roots * u, np.zeros_like(u)


def _solve_in_float32(system: Array, alpha: float, right: Array) -> Array | None:
    with np.errstate(over="ignore", invalid="ignore"):
        matrix, size = system.astype(np.float32), np.abs(right).max() or 1.0
        matrix.flat[:: len(matrix) + 1] += alpha
    _, u, failed = linalg.lapack.sposv(matrix.T, right / size, lower=True, overwrite_a=True)
    return None if failed or not np.isfinite(u).all() else size * u.astype(np.float64)


def _times(piece: Array, vectors: Array, back: bool) -> Array:
    """Return piece·vectors, or pieceᵀ·vectors if `back`, summed in float64."""
    strips = [(rows, piece[rows]) for rows in slices(len(piece), 2**18 // piece.shape[1])]
    with one_blas_thread():  # Idle BLAS threads spin, and would slow the next piece's tiles.
        if back:
            return np.transpose(sum(vectors[rows].T @ strip for rows, strip in strips))
        return np.concatenate([strip @ vectors for _, strip in strips])


def _piece_times(source: tuple[Operator, Matrix], rows: Array, columns: Array, V: Array) -> Array:
    operator, X = source
    return operator.exchange(X[rows], X[columns], V, np.empty((len(rows), 0)))[0]
