"""The exact ridge system by preconditioned conjugate gradients, without its Gram matrix."""

import math
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import Kernel
from tqdm.auto import tqdm

from .._base.memory import slices
from .._base.parallel import run_tasks
from .._base.threads import one_blas_thread
from .._base.types import Array, Matrix
from ..kernel.gram import gram as skeleton_gram
from ..kernel.kernels import ConjugateKernel
from ..kernel.tiles import is_steep
from ..skeleton.architecture import Architecture
from .expansion import gram
from .preconditioner import Preconditioner
from .ridge_problem import Fit, Problem, Resources, relative_norm

#: The typical error of an entry whose inner product is taken in float32.
_SINGLE_ERROR = 5e-8


def solve_iterative(
    problem: Problem, alpha: float, tol: float, max_iter: int, resources: Resources
) -> Fit:
    """Solve (√W·K·√W + αI)·u = √W·y for every output at once, to a relative residual of `tol`."""
    roots, single = problem.roots, _single_is_safe(problem, alpha, tol)
    right = roots * problem.targets
    u, residual, direction = np.zeros_like(right), right.copy(), np.zeros_like(right)
    error, energy, n_iter = relative_norm(residual, right), np.zeros(right.shape[1]), 0
    with tqdm(desc="Conjugate gradients", unit="pass", disable=not resources.verbose) as bar:
        precondition = Preconditioner(problem, alpha, resources)
        while error > tol and n_iter < max_iter:
            descent = precondition(residual)
            energy, before = _dots(residual, descent), energy
            direction = descent + _ratios(energy, before) * direction
            image = roots * _product(problem, roots * direction, single, resources)
            image += alpha * direction
            length = _ratios(energy, _dots(direction, image))
            u += length * direction
            residual -= length * image
            error, n_iter = relative_norm(residual, right), n_iter + 1
            bar.set_postfix(residual=error, refresh=False)
            bar.update()
    if not error <= tol and alpha < 1e-10 * problem.weights.max():
        raise ValueError(
            f"The system is singular at alpha={alpha:g}, where the residual stays at {error:.3g}: "
            "pass a larger alpha, or alpha='auto'."
        )
    if error > tol:
        warnings.warn(
            f"The relative residual is {error:.3g} after max_iter={max_iter} passes, above "
            f"tol={tol:g}: raise max_iter, memory_budget or alpha.",
            ConvergenceWarning,
            stacklevel=4,
        )
    return Fit(np.arange(len(problem)), roots * u, alpha, error, n_iter)


def _product(problem: Problem, vectors: Array, single: bool, resources: Resources) -> Array:
    """Return K·vectors. The blocks and the order of the sum do not depend on the workers."""
    n = len(problem)
    side = min(math.isqrt(resources.numbers(0.12)), max(n // 8, 1024))
    strips = list(slices(n, side))
    tasks = [(problem.kernel, problem.X, vectors, strip, side, single) for strip in strips]
    result = np.zeros_like(vectors)
    for part in run_tasks(_strip_product, tasks, resources.n_jobs):
        result[n - len(part) :] += part
    return result


def _strip_product(
    kernel: Kernel, X: Matrix, vectors: Array, rows: slice, side: int, single: bool
) -> Array:
    """Return the share of K·vectors of one strip of the upper triangle, and of its mirror image."""
    result = np.zeros_like(vectors)
    for columns in slices(len(vectors), side, rows.start):
        left, right = X[rows], None if columns == rows else X[columns]
        if single:
            block = skeleton_gram(Architecture.of(kernel), False, left, right, np.float32)
        else:
            block = gram(kernel, left, right)
        with one_blas_thread():  # Idle BLAS threads spin, and would slow the next block's tiles.
            result[rows] += block @ vectors[columns]
            if right is not None:
                result[columns] += (vectors[rows].T @ block).T
        del block
    return result[rows.start :]


def _single_is_safe(problem: Problem, alpha: float, tol: float) -> bool:
    """Return whether float32 products pay, and move the system by less than `tol` allows."""
    kernel = problem.kernel
    if type(kernel) is not ConjugateKernel or problem.X.shape[1] < 64:
        return False
    noise = _SINGLE_ERROR * math.sqrt(len(problem)) * problem.weights.max()
    return noise <= alpha * min(tol / 2, 0.01) and not is_steep(Architecture.of(kernel))


def _dots(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->j", a, b)


def _ratios(a: Array, b: Array) -> Array:
    """Divide, giving zero for an output that is already solved."""
    return np.divide(a, b, out=np.zeros_like(a), where=b > 0)
