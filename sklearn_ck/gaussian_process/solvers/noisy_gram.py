"""A Gram matrix plus noise on its diagonal, factored in place."""

import numpy as np
from scipy.linalg import cho_solve

from ..._base.cholesky import cholesky, inverse_from_root, invert_lower, restore
from ..._base.memory import slices
from ..._base.types import Array

#: This share of the diagonal is added to it. On targets without noise, learning would otherwise
#: raise the kernel over the noise until nothing but rounding was left of the solution.
NUGGET = 1e-9


class NoisyGram:
    """It takes over the `gram`, of which only the lower triangle counts."""

    def __init__(self, gram: Array) -> None:
        self._matrix, self._diagonal = gram.T, gram.diagonal() * (1 + NUGGET)
        self._noise = np.zeros(0)

    def factor(self, noise: Array) -> Array:
        """Return the Cholesky factor in the lower triangle. The upper one keeps the matrix."""
        if not np.array_equal(noise, self._noise):
            restore(self._matrix, self._diagonal + noise)
            self._matrix, self._noise = cholesky(self._matrix.T, 0.0)[0], noise
        return self._matrix

    def solve(self, noise: Array, targets: Array) -> Array:
        """Return (K + diag(noise))⁻¹·targets."""
        factor = self.factor(noise)
        coef = cho_solve((factor, True), targets.astype(factor.dtype), check_finite=False)
        return coef.astype(np.float64, copy=False)

    def log_det(self, noise: Array) -> float:
        """Return log det (K + diag(noise))."""
        return 2 * float(np.log(self.factor(noise).diagonal(), dtype=np.float64).sum())

    def into_inverse_diagonal(self, noise: Array) -> Array:
        """Return only the diagonal of `into_inverse`, in half its time."""
        root, result = invert_lower(self.factor(noise)), np.empty(len(noise))
        del self._matrix
        for part in slices(len(root), 64):
            result[part] = np.square(np.tril(root[part.start :, part])).sum(axis=0)
        return result

    def into_inverse(self, noise: Array) -> Array:
        """Return (K + diag(noise))⁻¹ in place of the matrix, which ends this object's use."""
        inverse = inverse_from_root(invert_lower(self.factor(noise)))
        del self._matrix
        return inverse
