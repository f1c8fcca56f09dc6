"""Conjugate gradients on (√W·K·√W + αI)·u = √W·y, preconditioned by Nyström's approximation.

With G the landmarks' features times √W, the preconditioner is α·(GᵀG + αI)⁻¹, which is
I − Gᵀ(GGᵀ + αI)⁻¹G. It is factored once. A pass computes half of K, and holds none of it.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import linalg

from ..._base.budget import Share
from ..._base.cholesky import cholesky
from ..._base.memory import slices
from ..._base.parallel import Workers
from ..._base.spectrum import threads_for
from ..._base.threads import one_blas_thread
from ..._base.types import Array, Matrix
from ...kernel.gram import cut_into_tiles
from ...kernel.operator import Operator
from .nystroem import approximate
from .problem import Options, Problem

#: A landmark for so many rows, within these limits, costs about as much as two passes.
_ROWS_PER_LANDMARK, _LANDMARKS = 16, (64, 2000)

#: A pass takes K in about so many blocks a side, of a number of rows within these limits.
_BLOCKS, _BLOCK_ROWS = 8, (1536, 4096)

#: The trace that the landmarks miss, over their number and alpha, tells the passes: 12 at 5, and 35
#: at 45. Beyond this, Gauss–Seidel is faster.
_MOST_MISSED = 20

#: Under this share of the trace of √W·K·√W, alpha is lost in the preconditioner's rounding.
_LEAST_ALPHA = 1e-11


def conjugate_gradients(
    problem: Problem, alpha: float, options: Options, workers: Workers
) -> Iterator[tuple[Array, Array]]:
    """Yield the coefficients and the residual after each pass; nothing if they would be many."""
    n, roots = len(problem), problem.roots
    most = options.numbers(Share.PRECONDITIONER) // n
    count = min(int(np.clip(n // _ROWS_PER_LANDMARK, *_LANDMARKS)), most)
    trace = problem.weights @ problem.operator.diag(problem.X)
    if count < _LANDMARKS[0] or not 0 < _LEAST_ALPHA * trace < alpha:
        return
    features = _features(problem, count, options.rng)
    if trace - np.vdot(features, features) > _MOST_MISSED * count * alpha:
        return
    precondition = _preconditioner(features, alpha)
    side = min(
        int(np.clip(n // _BLOCKS, *_BLOCK_ROWS)), int(options.numbers(Share.PRODUCT_BLOCK) ** 0.5)
    )
    blocks, residual = cut_into_tiles(n, n, side * side, upper=True), roots * problem.targets
    u, direction, energy = np.zeros_like(residual), np.zeros_like(residual), np.zeros(1)
    while True:
        z = precondition(residual)
        before, energy = energy, _inner(residual, z)
        direction = z + _ratio(energy, before) * direction
        image = roots * _times_gram(workers, blocks, roots * direction) + alpha * direction
        step = _ratio(energy, _inner(direction, image))
        u, residual = u + step * direction, residual - step * image
        yield roots * u, residual / roots


def _features(problem: Problem, count: int, rng: np.random.RandomState) -> Array:
    """Return Gᵀ."""
    landmarks, approximation = approximate(problem, count, rng)
    features = np.empty((len(problem), len(landmarks)))
    with threads_for(len(problem)):
        for rows in slices(len(problem), len(problem) // 8):
            features[rows] = approximation.features(problem.X[rows]).T
    features *= problem.roots
    return features


def _preconditioner(features: Array, alpha: float) -> Callable[[Array], Array]:
    with threads_for(len(features)):
        factor, _ = cholesky(features.T @ features, alpha)

    def precondition(residual: Array) -> Array:
        with one_blas_thread():  # Idle BLAS threads spin, and would slow the next pass.
            along = linalg.cho_solve((factor, True), features.T @ residual, check_finite=False)
            return residual - features @ along

    return precondition


def _times_gram(workers: Workers, blocks: list[tuple[slice, slice]], V: Array) -> Array:
    result, tasks = np.zeros_like(V), [(a, b, V[b], V[a]) for a, b in blocks]
    for (there, back), (rows, columns) in zip(workers.run(_exchange, tasks), blocks, strict=True):
        result[rows] += there
        if rows != columns:
            result[columns] += back
    return result


def _exchange(
    source: tuple[Operator, Matrix], rows: slice, columns: slice, V: Array, U: Array
) -> tuple[Array, Array]:
    operator, X = source
    return operator.exchange(X[rows], X[columns], V, U)


def _inner(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->j", a, b)


def _ratio(a: Array, b: Array) -> Array:
    return a / np.where(b > 0, b, np.inf)
