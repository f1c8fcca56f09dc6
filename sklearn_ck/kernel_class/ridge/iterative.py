"""The exact ridge system by randomised block Gauss–Seidel, without its Gram matrix.

The system is (K + αW⁻¹)·a = y. A sweep deals the rows into random blocks, and solves each block
exactly in turn, given the others. Block b meets each earlier block c twice: K[b, c] brings c's move
into b's residual, and its transpose takes b's move back to c's. So a sweep ends with the true
residual, and computes only half of K if those pieces can be held in between.
"""

import math
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning
from tqdm.auto import tqdm

from ..._base.memory import slices
from ..._base.parallel import Workers
from ..._base.threads import one_blas_thread
from ..._base.types import Array, Matrix
from ...kernel.operator import Operator
from ..spectrum import threads_for, weighted
from .exact import cholesky
from .problem import AlphaChoice, Fit, Options, Problem, relative_norm, solve_by_alpha

#: A kernel, all rows, and whether to keep pieces in float32.
Source = tuple[Operator, Matrix, bool]

#: The typical error of an entry whose inner product is taken in float32.
_SINGLE_ERROR = 5e-8

#: With fewer features the inner products are a small part of an entry's cost.
_SINGLE_FEATURES = 64


def solve_iterative(problem: Problem, choose: AlphaChoice, options: Options) -> Fit:
    """Solve for all outputs of one alpha at once, to a relative residual of `tol`."""
    return solve_by_alpha(partial(_solve, options=options), problem, choose(problem.gram))


def _solve(problem: Problem, alpha: float, options: Options) -> Fit:
    tol, max_iter = options.tol, options.max_iter
    n, right = len(problem), problem.roots * problem.targets
    n_blocks = -(-n // min(math.isqrt(options.numbers(0.15)), max(n // 4, 1024)))
    coarse = _single_precision(problem, alpha, tol)
    problem, single = replace(problem, operator=coarse or problem.operator), coarse is not None
    coef, residual = np.zeros_like(right), problem.targets.copy()
    error, n_iter = relative_norm(right, right), 0
    bar = tqdm(desc="Gauss-Seidel", unit="block", disable=not options.verbose)
    with bar, Workers(options.n_jobs, shared=(problem.operator, problem.X, single)) as workers:
        room = (1 + single) * options.numbers(0.7) // (n // n_blocks + 1) ** 2
        sweep = _Sweep(problem, alpha, single, workers, room if workers.serial else 0)
        while error > tol and n_iter < max_iter:
            blocks = [np.sort(b) for b in np.array_split(options.rng.permutation(n), n_blocks)]
            moves = np.zeros_like(coef)
            for i, block in enumerate(blocks):
                sweep.visit(block, blocks[:i], moves, residual)
                bar.update()
            coef += moves
            error, n_iter = relative_norm(problem.roots * residual, right), n_iter + 1
            bar.set_postfix(sweep=n_iter, residual=error)
    if error > tol:
        warnings.warn(
            f"The relative residual is {error:.3g} after max_iter={max_iter} sweeps, above "
            f"tol={tol:g}: raise max_iter or alpha, or give it more memory.",
            ConvergenceWarning,
            stacklevel=7,
        )
    return Fit(np.arange(n), coef, np.array(alpha), error, n_iter)


class _Sweep:
    """Visits blocks. It holds up to `room` pieces of K, and leaves the others to the workers."""

    def __init__(
        self, problem: Problem, alpha: float, single: bool, workers: Workers, room: int
    ) -> None:
        self._problem, self._alpha, self._single = problem, alpha, single
        self._workers, self._room = workers, room

    def visit(self, block: Array, earlier: list[Array], moves: Array, residual: Array) -> None:
        """Find the block's move, and bring its residual and the earlier blocks' up to date."""
        source = self._problem.operator, self._problem.X, self._single
        near, far = earlier[: self._room], earlier[self._room :]
        held = [_piece(source, block, other) for other in near]

        def products(vectors: list[Array], back: bool) -> list[Array]:
            tasks = [(block, c, v, back) for c, v in zip(far, vectors[len(near) :], strict=True)]
            here = map(partial(_times, back=back), held, vectors)
            return [*here, *self._workers.run(_piece_times, tasks)]

        residual[block] -= sum(products([moves[other] for other in earlier], back=False))
        moves[block], residual[block] = self._solve(block, residual[block]), 0
        changes = products([moves[block]] * len(earlier), back=True)
        for other, change in zip(earlier, changes, strict=True):
            residual[other] -= change

    def _solve(self, block: Array, right: Array) -> Array:
        part = self._problem[block]
        system = part.operator.gram(part.X)
        with threads_for(len(block)):
            factor, jitter = cholesky(weighted(system, part.weights, out=system), self._alpha)
            if jitter:
                raise ValueError(
                    f"The system is singular at alpha={self._alpha:g}: pass a larger alpha, or "
                    "alpha='auto'."
                )
            u = linalg.cho_solve((factor, True), part.roots * right, check_finite=False)
        return part.roots * u


def _piece(source: Source, rows: Array, columns: Array) -> Array:
    operator, X, single = source
    piece = operator.gram(X[rows], X[columns])
    return piece.astype(np.float32) if single else piece


def _times(piece: Array, vectors: Array, back: bool) -> Array:
    """Return piece·vectors, or pieceᵀ·vectors if `back`, summed in float64."""
    strips = [(rows, piece[rows]) for rows in slices(len(piece), 2**18 // piece.shape[1])]
    with one_blas_thread():  # Idle BLAS threads spin, and would slow the next piece's tiles.
        if back:
            return np.transpose(sum(vectors[rows].T @ strip for rows, strip in strips))
        return np.concatenate([strip @ vectors for _, strip in strips])


def _piece_times(source: Source, rows: Array, columns: Array, vectors: Array, back: bool) -> Array:
    return _times(_piece(source, rows, columns), vectors, back)


def _single_precision(problem: Problem, alpha: float, tol: float) -> Operator | None:
    """Return the kernel in float32 if that pays, and moves the system by less than `tol` allows."""
    noise = _SINGLE_ERROR * math.sqrt(len(problem)) * problem.weights.max()
    pays = problem.X.shape[1] >= _SINGLE_FEATURES and noise <= alpha * min(tol / 2, 0.01)
    return problem.operator.single_precision() if pays else None
