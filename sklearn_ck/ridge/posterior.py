"""Error bars: ridge as a Gaussian process."""

import numpy as np
from scipy import linalg

from .._base.cholesky import cholesky
from .._base.memory import require_gram_result, slices
from .._base.spectrum import weighted
from .._base.types import Array, Matrix
from ..kernel.operator import Operator


def posterior_factor(operator: Operator, X_fit: Matrix, weights: Array, alpha: float) -> Array:
    """Return the Cholesky factor of √W·K·√W + αI."""
    require_gram_result(len(weights), len(weights), "Fit on fewer rows, or with one alpha.")
    gram = operator.gram(X_fit)
    return cholesky(weighted(gram, weights, out=gram), alpha)[0]


def posterior_variance(
    operator: Operator, X_fit: Matrix, weights: Array, factor: Array, X: Matrix
) -> Array:
    """Return κ(x, x) − kᵀ(K + αW⁻¹)⁻¹k for each row x, where k = κ(X_fit, x)."""
    variance = np.empty(X.shape[0])
    for rows in slices(X.shape[0], 2**23 // len(weights)):
        cross = operator.gram(X[rows], X_fit) * np.sqrt(weights)
        half = linalg.solve_triangular(factor, cross.T, lower=True, check_finite=False)
        variance[rows] = operator.diag(X[rows]) - np.square(half).sum(axis=0)
    return np.maximum(variance, 0)
