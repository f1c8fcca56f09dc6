"""Ridge on the span of a few landmark rows, at a cost that is linear in the rows."""

import math

import numpy as np
from scipy import linalg
from tqdm.auto import tqdm

from ..._base.checks import invalid
from ..._base.memory import MEGABYTE, require_memory, slices
from ..._base.parallel import Workers
from ..._base.types import Array, Matrix
from ...kernel.operator import Operator
from ..spectrum import Spectrum
from .alpha import ALPHAS, best_alpha
from .problem import BUDGET_SHARE, Fit, Options, Problem, relative_norm

_DEFAULT_LANDMARKS = 2000
_SQUARES_HELD = 8  # Landmark-by-landmark matrices that are alive at the same time.
_MAX_TASKS = 64


def _choose_landmarks(
    problem: Problem, count: int, rng: np.random.RandomState
) -> tuple[Array, Array]:
    """Draw rows, drop those that the others span, and return them with their Cholesky factor."""
    rows = problem.draw(count, rng)
    matrix = problem.operator.gram(problem.X[rows])
    tol = 1e-11 * matrix.diagonal().max()
    if not tol > 0:
        raise ValueError("The kernel vanishes: pass one that is not zero on these rows.")
    factor, pivots, rank, _ = linalg.lapack.dpstrf(matrix.T, tol=tol, lower=True, overwrite_a=True)
    return rows[pivots[:rank] - 1], np.asfortranarray(np.tril(factor[:rank, :rank]))


def _features(operator: Operator, X: Matrix, landmarks: Matrix, factor: Array) -> Array:
    """Return L⁻¹·κ(landmarks, X): a column per row, whose inner products approximate κ."""
    cross = operator.gram(X, landmarks).T
    return linalg.solve_triangular(factor, cross, lower=True, overwrite_b=True, check_finite=False)


def solve_nystroem(problem: Problem, alpha: float | None, options: Options) -> Fit:
    """Solve (ΦᵀWΦ + αI)·v = ΦᵀW·y for the landmarks' features Φ, in one pass over the rows."""
    count = options.n_components
    most = math.isqrt(options.numbers(0.7) // _SQUARES_HELD)
    if count is not None and min(count, len(problem)) > most:
        needed = math.ceil(8 * _SQUARES_HELD * min(count, len(problem)) ** 2 / 0.7 / MEGABYTE)
        remedy = "Pass a smaller n_components."
        require_memory(needed * MEGABYTE / BUDGET_SHARE, f"n_components={count}", remedy)
        raise invalid("n_components", count, f"at most {most}, or memory_budget={needed}")
    rows, factor = _choose_landmarks(problem, count or min(_DEFAULT_LANDMARKS, most), options.rng)
    block = min(options.numbers(0.1) // (len(rows) + 1), 8192)
    parts = list(slices(len(problem), max(block, -(-len(problem) // _MAX_TASKS))))
    tasks = [(problem[part], block) for part in parts]
    normal, right = np.zeros_like(factor), np.zeros((len(rows), problem.targets.shape[1]))
    bar = tqdm(desc="Nyström", total=len(tasks), disable=not options.verbose)
    with bar, Workers(options.n_jobs, shared=(problem.X[rows], factor)) as workers:
        for more_normal, more_right in workers.run(_normal_equations, tasks):
            normal += more_normal
            right += more_right
            bar.update()
    spectrum = Spectrum.of(normal.copy())
    if alpha is None:
        alpha = _cross_validated_alpha(problem, spectrum.values[:, 0], spectrum.project(right))
    v = spectrum.apply(lambda values: 1 / np.maximum(values + alpha, spectrum.noise_level), right)
    coef = linalg.solve_triangular(factor, v, lower=True, trans="T")
    return Fit(rows, coef, alpha, relative_norm(normal @ v + alpha * v - right, right))


def _normal_equations(
    basis: tuple[Matrix, Array], problem: Problem, block: int
) -> tuple[Array, Array]:
    landmarks, factor = basis
    normal, right = np.zeros_like(factor), np.zeros((len(factor), problem.targets.shape[1]))
    for rows in slices(len(problem), block):
        part = problem[rows]
        phi = _features(part.operator, part.X, landmarks, factor)
        phi *= part.roots.T
        normal = linalg.blas.dsyrk(1.0, phi, 1.0, normal, overwrite_c=True)
        right += linalg.blas.dgemm(1.0, phi, part.roots * part.targets)
    normal += np.triu(normal, 1).T
    return normal, right


def _cross_validated_alpha(problem: Problem, values: Array, projections: Array) -> float:
    """Choose by generalised cross-validation: leave-one-out that needs no second pass."""
    alphas = ALPHAS * values.sum() / len(problem)
    shifted = values[:, None] + alphas
    total = np.einsum("i,ij,ij->", problem.weights, problem.targets, problem.targets)
    norms = np.hypot.reduce(np.abs(projections), axis=1)[:, None]  # Weights may be of any size.
    explained = (np.square(norms / shifted) * (shifted + alphas)).sum(axis=0)
    freedom = len(problem) - values @ (1 / shifted)
    return best_alpha(alphas, np.maximum(total - explained, 1e-12 * total) / freedom**2)
