"""B = α·(A + αI)⁻¹ for a semidefinite A: at every alpha from a spectrum, or at a few by factors."""

from typing import Protocol

import numpy as np
from scipy import linalg

from .._base.cholesky import cholesky
from .._base.spectrum import Spectrum, threads_for
from .._base.threads import one_blas_thread
from .._base.types import Array


class Smoother(Protocol):
    """Both methods return a column for each alpha."""

    def diagonals(self, alphas: Array) -> Array:
        """Return the diagonal of B."""

    def apply(self, alphas: Array, column: int) -> Array:
        """Return B times one of the columns that were given."""


class BySpectrum:
    """Overwrites the `matrix`."""

    def __init__(self, matrix: Array, columns: Array) -> None:
        self._spectrum, self._columns = Spectrum.of(matrix), columns

    def diagonals(self, alphas: Array) -> Array:
        with one_blas_thread():
            return np.square(self._spectrum.vectors) @ (alphas / (self._spectrum.values + alphas))

    def apply(self, alphas: Array, column: int) -> Array:
        with one_blas_thread():
            right = self._columns[:, column, None]
            return self._spectrum.apply(lambda values: alphas / (values + alphas), right)


class ByFactors:
    """An alpha costs a fifteenth of a spectrum."""

    def __init__(self, matrix: Array, columns: Array) -> None:
        self._matrix, self._columns = matrix, columns
        self._known: dict[float, tuple[Array, Array]] = {}

    def diagonals(self, alphas: Array) -> Array:
        return np.column_stack([self._at(alpha)[0] for alpha in alphas])

    def apply(self, alphas: Array, column: int) -> Array:
        return np.column_stack([self._at(alpha)[1][:, column] for alpha in alphas])

    def _at(self, alpha: float) -> tuple[Array, Array]:
        if alpha not in self._known:
            with threads_for(len(self._matrix)):
                factor, jitter = cholesky(self._matrix.copy(), alpha)
                solved = linalg.cho_solve((factor, True), self._columns, check_finite=False)
                inverse, _ = linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)
            squares = np.array([column[i:] @ column[i:] for i, column in enumerate(inverse.T)])
            self._known[alpha] = (alpha + jitter) * squares, (alpha + jitter) * solved
        return self._known[alpha]
