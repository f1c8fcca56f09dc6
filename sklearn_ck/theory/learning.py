"""Kernel ridge's test error at n rows, predicted from the spectrum of m ≥ n rows.

With the Gram matrix's eigenvalues eᵢ, the target's power cᵢ and an effective ridge r, let

    sᵢ = eᵢ/(eᵢ + r),    q = mean(1 − s),    γ = 1 − q²/mean((1 − s)²).

Choose r so that Σ sᵢ + alpha·m·q/r = n. Then

    error = Σ (1 − sᵢ)²·cᵢ / q² · (1 − γ)/(1 − γ·m/n).

This is the estimate of Canatar et al. 2021 and Simon et al. 2023, corrected for a finite m.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from sklearn.gaussian_process.kernels import Kernel

from .._base.checks import check_real, invalid
from .._base.inputs import check_rows
from .._base.types import Array, MatrixLike
from .._base.values import as_numbers
from .spectra import spectrum


def learning_curve(
    kernel: Kernel | str, X: MatrixLike, y: ArrayLike, sizes: ArrayLike, *, alpha: float
) -> Array:
    """Predict the test error of kernel ridge regression at each size of its training set.

    It takes one eigendecomposition, and fits no model. At the full size it is generalised
    cross-validation. It is less accurate on data with heavy tails, and too low near the full size
    if `X` has duplicate samples and `alpha` is tiny.

    Parameters
    ----------
    kernel : Kernel or "precomputed"
        Any scikit-learn kernel object, such as ``network.conjugate_kernel()``. With "precomputed",
        `X` is the square Gram matrix, such as ``network.empirical_kernel(samples)``.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The samples. The time is cubic in their number.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        Numbers are taken as given: `KernelRidge` has no intercept, so you may want to centre them.
        Text labels become centred one-hot columns, so pass integer classes as ``y.astype(str)``.
    sizes : sequence of int
        The numbers of training samples, from 1 to n_samples.
    alpha : float
        The penalty of ``KernelRidge(alpha)``, the same at every size. It may be 0.

    Returns
    -------
    ndarray of shape (len(sizes),)
        The expected mean squared error on new samples, summed over the outputs. It includes the
        noise in `y`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.preprocessing import scale
    >>> from sklearn_ck import ConjugateKernel, theory
    >>> X, y = map(scale, load_diabetes(return_X_y=True))
    >>> theory.learning_curve(ConjugateKernel(), X, y, [20, 100, 400], alpha=1.0).round(2)
    array([0.7 , 0.54, 0.5 ])
    """
    alpha, rows = check_real("alpha", alpha, closed=True), check_rows(X)
    if y is None:
        raise invalid("y", y, "the labels or targets")
    m = rows.shape[0]
    counts = _check_sizes(sizes, m)
    found = spectrum(kernel, rows, y)
    assert found.power is not None
    values, floats = m * found.eigenvalues, np.finfo(np.float64)
    ridge = max(alpha, floats.eps * values[0], floats.tiny)  # A smaller one is lost in rounding.
    return np.array([_error(values / ridge, found.power, n) for n in counts])


def _error(e: Array, c: Array, n: float) -> float:
    """Return the formula, for eigenvalues in units of alpha."""
    m = len(e)

    def unlearned(log_r: float) -> Array:  # 1 − s
        return 1 / (1 + e * math.exp(-log_r))

    def excess(log_r: float) -> float:  # Σ s + m·q/r − n, where Σ s = m − m·q
        return m - n + unlearned(log_r).sum() * math.expm1(-log_r)

    # The root is between r = 1, where the left side is m, and where (Σ e + m)/r bounds it by n/2.
    left = unlearned(brentq(excess, 0, math.log(2 * (e.sum() + m) / n)))
    q, mean_square = left.mean(), np.mean(left**2)
    gamma = 1 - q**2 / mean_square
    return float(left**2 @ c / mean_square / (1 - gamma * m / n))  # (1 − γ)/q² is 1/mean_square.


def _check_sizes(sizes: ArrayLike, m: int) -> list[float]:
    counts = np.atleast_1d(as_numbers(sizes, "sizes")).astype(np.float64)
    if counts.ndim > 1 or not counts.size or not ((counts >= 1) & (counts == counts.round())).all():
        raise invalid("sizes", sizes, f"a list of whole numbers of samples, from 1 to {m}")
    if counts.max() > m:
        wanted = f"sizes up to the {m} samples of X, or more samples: it does not extrapolate"
        raise invalid("sizes", sizes, wanted)
    return counts.tolist()
