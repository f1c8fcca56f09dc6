"""What ridge predicts for an observation that it has not seen, at every alpha from one spectrum.

With B = α·(√W·K·√W + αI)⁻¹, row i's residual is rᵢ = (B·√W·y)ᵢ/√wᵢ, and its leverage hᵢ = 1 − Bᵢᵢ.
Without a share q of its weight, its residual is rᵢ/(1 − q·hᵢ). The mean target then moves too.
"""

from collections.abc import Iterator

import numpy as np

from ..._base.threads import one_blas_thread
from ..._base.types import Array
from ..spectrum import Spectrum, weighted
from .observations import Observations

#: The candidates for alpha, in units of the weighted Gram matrix's mean diagonal.
_ALPHAS = np.logspace(-9, 4, 79)

#: Errors within this share of the least are as good.
_TIE = 1e-4


class LeaveOneOut:
    """Leaves each observation out in two ways: whole, and by one of its repeats.

    A copy would vouch for its twin, so copies go together. But new rows do repeat a table's cells.
    The two ways share an observation's weight by its `recurrence`. `gram` is overwritten.
    """

    def __init__(self, gram: Array, observations: Observations) -> None:
        self._sample = sample = observations.problem
        with one_blas_thread():
            self._spectrum = Spectrum.of(weighted(gram, sample.weights, out=gram))
        self._candidates = _ALPHAS * (self._spectrum.values.mean() or 1)
        self._squares = np.square(self._spectrum.vectors)
        weights, recurs = sample.weights, observations.recurrence
        # The first axis is the way.
        self._shares = np.array([np.ones_like(weights), 1 / observations.events])[:, :, None]
        #: Each way's and observation's weight in a mean.
        self.weights = np.array([1 - recurs, recurs]) * weights / weights.sum()
        self._targets = sample.targets - np.average(sample.targets, axis=0, weights=weights)

    def best_alphas(self, per_output: bool) -> Array:
        """Return each output's alpha. Among equals the largest is the best conditioned."""
        errors = self._errors()
        if not per_output:
            errors[:] = errors.sum(axis=0)
        good = errors <= errors.min(axis=1, keepdims=True) * (1 + _TIE)
        return (good * self._candidates).max(axis=1)

    def predictions(self, alphas: Array) -> Array:
        """Return the held-out outputs in shape (ways, observations, outputs)."""
        distinct, places = np.unique(np.maximum(alphas, self._candidates[0]), return_inverse=True)
        residuals = [e[..., k] for e, k in zip(self._residuals(distinct), places, strict=True)]
        return self._sample.targets - np.stack(residuals, axis=2)

    def _errors(self) -> Array:
        """Return the mean squared error of each output at each candidate alpha."""
        residuals = self._residuals(self._candidates)
        return np.array([np.tensordot(self.weights, np.square(e)) for e in residuals])

    def _residuals(self, alphas: Array) -> Iterator[Array]:
        """Yield each output's held-out residuals, in shape (ways, observations, alphas)."""
        roots, weights = self._sample.roots, self._sample.weights[:, None]

        def shrunk(values: Array) -> Array:
            return alphas / (values + alphas)

        def in_sample(target: Array) -> Array:
            return self._spectrum.apply(shrunk, roots * target) / roots

        left_out = self._shares * weights
        rest = weights.sum() - left_out
        pull = np.divide(left_out, rest, out=np.zeros_like(rest), where=rest > 0)
        with one_blas_thread():
            room = 1 - self._shares + self._shares * (self._squares @ shrunk(self._spectrum.values))
            of_constant = in_sample(np.ones_like(roots))
            for target in self._targets.T[:, :, None]:
                yield (in_sample(target) + pull * target * of_constant) / room
