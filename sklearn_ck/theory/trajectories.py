"""Full-batch descent on the squared error at infinite width, in closed form.

With c = 2η′/n, t steps of h ← h − c·K(·, X)·(h(X) − y) give

    hₜ = h₀ + K(·, X)·fₜ(K)·(y − h₀(X)),        fₜ(λ) = (1 − (1 − cλ)ᵗ)/λ.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process.kernels import Kernel

from .._base.checks import check_bool, check_real, invalid
from .._base.inputs import check_rows, check_same_columns, dense
from .._base.memory import require_gram_result, slices
from .._base.spectrum import SPECTRUM_COPIES, Spectrum
from .._base.targets import check_targets
from .._base.types import Array, MatrixLike
from .._base.values import as_numbers
from ..kernel.expansion import check_kernel, full_gram
from ..kernel.kernels import ConjugateKernel, SkeletonKernel
from ..kernel.operator import Operator, operator_of
from ..kernel.precomputed import is_precomputed, operator_and_rows

#: Test rows are taken in blocks of this many numbers.
_BLOCK = 2**22

#: Where an eigenvalue is lost in rounding, steps beyond so many would only magnify that rounding.
_MOST_UNRESOLVED = 1e4


@dataclass(frozen=True)
class Dynamics:
    """The predictions along a run of gradient descent.

    Attributes
    ----------
    mean, std : ndarray of shape (len(steps), n_test) or (len(steps), n_test, n_outputs)
        The mean and the standard deviation over the starts.
    """

    mean: Array
    std: Array


def dynamics(
    kernel: Kernel | str,
    X: MatrixLike,
    y: ArrayLike,
    X_test: MatrixLike,
    *,
    learning_rate: float,
    steps: ArrayLike,
    random_start: bool = False,
) -> Dynamics:
    """Return what full-batch descent on the mean of (h − y)² predicts after each number of steps.

    A step is h ← h − (2η′/n)·K(·, X)·(h(X) − y). With `ConjugateKernel` that is the network of
    ``width=np.inf``. With `NeuralTangentKernel` and a random start, it is an ensemble of wide
    networks under ``parametrization="tangent"``.

    Parameters
    ----------
    kernel : Kernel or "precomputed"
        K: any scikit-learn kernel object. With "precomputed", `X` is the square Gram matrix, and
        `X_test` has a row for each test sample and a column for each training sample.
    X : {array-like, sparse matrix} of shape (n, n_features)
        The training samples.
    y : array-like of shape (n,) or (n, n_outputs)
        Their targets, which are neither centred nor scaled.
    X_test : {array-like, sparse matrix} of shape (n_test, n_features)
        Where to predict.
    learning_rate : float
        η′. One at which descent diverges is refused.
    steps : sequence of int
        The numbers of steps. np.inf gives the interpolant, or least squares if there is none.
    random_start : bool, default=False
        Whether h starts as a Gaussian process with the conjugate kernel of the same architecture,
        and not at zero. It needs one of this package's kernels.

    Returns
    -------
    Dynamics
        Its `std` is zero without `random_start`.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ck import ConjugateKernel, theory
    >>> X, y = [[0.0], [1.0]], [1.0, -1.0]
    >>> run = theory.dynamics(ConjugateKernel(), X, y, X, learning_rate=0.5, steps=[0, 10, np.inf])
    >>> run.mean[:, 0].round(2)
    array([0.  , 0.67, 1.  ])
    """
    kernel, times = check_kernel(kernel), _check_steps(steps)
    prior = _prior(kernel) if check_bool("random_start", random_start) else None
    rate = check_real("learning_rate", learning_rate)
    rows, new = check_rows(X), check_rows(X_test, "X_test")
    if new.shape[1] != rows.shape[1]:
        raise ValueError(f"X_test has {new.shape[1]} features: pass {rows.shape[1]}, as X has.")
    check_same_columns(X, X_test)
    operator, rows = operator_and_rows(kernel, rows)
    (n, m), targets = (rows.shape[0], new.shape[0]), check_targets(y, rows.shape[0])
    require_gram_result(2 * len(times), m * targets[0].size, "Pass fewer steps or test rows.")
    spectrum = Spectrum.of(full_gram(operator, rows, SPECTRUM_COPIES))
    if rate * (top := spectrum.values[-1, 0]) >= n:
        raise invalid("learning_rate", rate, f"less than the largest stable rate, {n / top:.6g}")
    filters = [_filter(spectrum, 2 * rate / n, t) for t in times]
    along = spectrum.project(targets.reshape(n, -1))
    mean, variance = np.empty((len(times), m, along.shape[1])), np.zeros((len(times), m, 1))
    among = None if prior is None else spectrum.project(prior.gram(rows) @ spectrum.vectors)
    for part in slices(m, _BLOCK // n):
        block = dense(new[part]).T if is_precomputed(kernel) else operator.gram(rows, new[part])
        cross = spectrum.project(block)
        mean[:, part] = [cross.T @ (f * along) for f in filters]
        if prior is not None:
            between, own = spectrum.project(prior.gram(rows, new[part])), prior.diag(new[part])
            for i, a in enumerate(f * cross for f in filters):  # hₜ − mean = h₀ − aᵀ·Uᵀ·h₀(X)
                variance[i, part, 0] = own + np.einsum("ij,ij->j", a, among @ a - 2 * between)
    std, shape = np.sqrt(np.maximum(variance, 0)) + np.zeros_like(mean), (-1, m, *targets.shape[1:])
    return Dynamics(mean.reshape(shape), std.reshape(shape))


def _filter(spectrum: Spectrum, c: float, t: float) -> Array:
    """Return fₜ of the eigenvalues, without the cancellation where cλ is small."""
    values = spectrum.values
    if t == math.inf:
        return 1 / np.where(values > spectrum.noise_level, values, math.inf)
    x = np.maximum(c * values, 1e-300)
    gone = np.where(x < 0.5, -np.expm1(t * np.log1p(-np.minimum(x, 0.5))), 1 - (1 - x) ** t)
    return np.where(values > spectrum.noise_level, c * gone / x, c * min(t, _MOST_UNRESOLVED))


def _prior(kernel: Any) -> Operator:
    if not isinstance(kernel, SkeletonKernel):
        wanted = "False, or a ConjugateKernel or NeuralTangentKernel, whose architecture it needs"
        raise invalid("random_start", True, wanted)
    return operator_of(ConjugateKernel(**kernel.get_params()))


def _check_steps(steps: ArrayLike) -> list[float]:
    times = np.atleast_1d(as_numbers(steps, "steps")).astype(np.float64)
    if times.ndim > 1 or not times.size or not ((times >= 0) & (times == np.floor(times))).all():
        raise invalid("steps", steps, "a list of whole numbers from 0, which may hold np.inf")
    return times.tolist()
