"""Ridge on the span of a few landmark rows, at a cost that is linear in the rows."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg
from tqdm.auto import tqdm

from ..._base.budget import OF_FREE_MEMORY, Share
from ..._base.checks import invalid
from ..._base.memory import MEGABYTE, require_memory, slices
from ..._base.parallel import Workers
from ..._base.spectrum import Spectrum
from ..._base.types import Array, Matrix
from ...kernel.operator import Operator
from .problem import AlphaChoice, Fit, Options, Problem, relative_norm

_DEFAULT_LANDMARKS = 2000
_SQUARES_HELD = 8  # Landmark-by-landmark matrices that are alive at the same time.
_BLOCK_ROWS = 8192  # The most in a block of features.
_MAX_TASKS = 64  # Each sends a landmark-by-landmark matrix back.

#: A landmark is dropped if the others span all but this share of the kernel's diagonal.
_INDEPENDENT = 1e-11


@dataclass(frozen=True)
class _Approximation(Operator):
    """The kernel within the span of the `landmarks`, whose Gram matrix has this `factor`."""

    exact: Operator
    landmarks: Matrix
    factor: Array

    def features(self, X: Matrix) -> Array:
        """Return L⁻¹·κ(landmarks, X): a column per row, whose inner products are this kernel."""
        cross = self.exact.gram(X, self.landmarks).T
        return linalg.solve_triangular(
            self.factor, cross, lower=True, overwrite_b=True, check_finite=False
        )

    def gram(self, X: Matrix, Y: Matrix | None = None) -> Array:
        left = self.features(X)
        return left.T @ (left if Y is None else self.features(Y))

    def diag(self, X: Matrix) -> Array:
        return np.square(self.features(X)).sum(axis=0)


def approximate(
    problem: Problem, count: int, rng: np.random.RandomState
) -> tuple[Array, _Approximation]:
    """Draw rows, drop those that the others span, and return them with their approximation."""
    return _span(problem, problem.draw(count, rng))


def _span(problem: Problem, rows: Array) -> tuple[Array, _Approximation]:
    gram = problem.gram(rows)
    tol = _INDEPENDENT * gram.diagonal().max()
    if not tol > 0:
        raise ValueError("The kernel vanishes: pass one that is not zero on these rows.")
    factor, pivots, rank, _ = linalg.lapack.dpstrf(gram.T, tol=tol, lower=True, overwrite_a=True)
    rows, factor = rows[pivots[:rank] - 1], np.asfortranarray(np.tril(factor[:rank, :rank]))
    return rows, _Approximation(problem.operator, problem.X[rows], factor)


def count_landmarks(n_rows: int, options: Options) -> int:
    """Return how many landmarks to draw, and refuse more than the budget or the memory holds."""
    most, count = (
        math.isqrt(options.numbers(Share.LANDMARK_SQUARES) // _SQUARES_HELD),
        options.n_components,
    )
    if count is not None and min(count, n_rows) > most:
        needed = math.ceil(
            8 * _SQUARES_HELD * min(count, n_rows) ** 2 / Share.LANDMARK_SQUARES / MEGABYTE
        )
        remedy = "Pass a smaller n_components."
        require_memory(needed * MEGABYTE / OF_FREE_MEMORY, f"n_components={count}", remedy)
        raise invalid("n_components", count, f"at most {most}, or memory_budget={needed}")
    return count or min(_DEFAULT_LANDMARKS, most)


def solve_nystroem(problem: Problem, choose: AlphaChoice, options: Options) -> Fit:
    """Solve (ΦᵀWΦ + αI)·v = ΦᵀW·y for the landmarks' features Φ, in one pass over the rows."""
    rows, approximation = approximate(problem, count_landmarks(len(problem), options), options.rng)

    def gram_of(sample: Array, operator: Operator | None) -> Array:
        other = operator and _span(replace(problem, operator=operator), rows)[1]
        return problem.gram(sample, other or approximation)

    alphas, factor = choose(gram_of), approximation.factor
    block = min(options.numbers(Share.FEATURE_BLOCK) // (len(rows) + 1), _BLOCK_ROWS)
    parts = list(slices(len(problem), max(block, -(-len(problem) // _MAX_TASKS))))
    tasks = [(problem[part], block) for part in parts]
    normal, right = np.zeros_like(factor), np.zeros((len(rows), problem.targets.shape[1]))
    bar = tqdm(desc="Nyström", total=len(tasks), disable=not options.verbose)
    with bar, Workers(options.n_jobs, shared=approximation) as workers:
        for more_normal, more_right in workers.run(_normal_equations, tasks):
            normal += more_normal
            right += more_right
            bar.update()
    spectrum = Spectrum.of(normal.copy())
    v = spectrum.apply(lambda values: 1 / np.maximum(values + alphas, spectrum.noise_level), right)
    coef = linalg.solve_triangular(factor, v, lower=True, trans="T")
    residual = relative_norm(normal @ v + alphas * v - right, right)
    # By Woodbury's identity, α·yᵀ(ΦΦᵀ + αW⁻¹)⁻¹y = yᵀWy − vᵀΦᵀWy.
    unexplained = problem.weights @ np.square(problem.targets) - (v * right).sum(axis=0)
    energy = unexplained / np.maximum(alphas, spectrum.noise_level)
    return Fit(rows, coef, alphas, energy, residual)


def _normal_equations(
    approximation: _Approximation, problem: Problem, block: int
) -> tuple[Array, Array]:
    factor = approximation.factor
    normal, right = np.zeros_like(factor), np.zeros((len(factor), problem.targets.shape[1]))
    for rows in slices(len(problem), block):
        part = problem[rows]
        phi = approximation.features(part.X)
        phi *= part.roots.T
        normal = linalg.blas.dsyrk(1.0, phi, 1.0, normal, overwrite_c=True)
        right += linalg.blas.dgemm(1.0, phi, part.roots * part.targets)
    normal += np.triu(normal, 1).T
    return normal, right
