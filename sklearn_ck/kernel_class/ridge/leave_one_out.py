"""What ridge predicts for an observation that it has not seen.

With B = α·(√W·K·√W + αI)⁻¹, row i's residual is rᵢ = (B·√W·y)ᵢ/√wᵢ, and its leverage hᵢ = 1 − Bᵢᵢ.
Without a share q of its weight, its residual is rᵢ/(1 − q·hᵢ). The mean target then moves too.
"""

from collections.abc import Iterator

import numpy as np

from ..._base.types import Array
from ..spectrum import weighted
from .observations import Observations
from .smoothers import ByFactors, BySpectrum, Smoother

#: The candidates for alpha, in units of the weighted Gram matrix's mean diagonal.
_ALPHAS = np.logspace(-9, 4, 79)

#: Errors within this share of the least are as good.
_TIE = 1e-4

#: With more rows than this, one alpha is sought by factors, from the best of a third of the rows.
_SPECTRUM_ROWS = 1500


class LeaveOneOut:
    """Leaves each observation out in two ways: whole, and by one of its repeats.

    A copy would vouch for its twin, so copies go together. But new rows do repeat a table's cells.
    The two ways share an observation's weight by its `recurrence`. `gram` is overwritten.
    """

    def __init__(self, gram: Array, observations: Observations, one_alpha: bool = False) -> None:
        self._sample = sample = observations.problem
        weights, recurs = sample.weights, observations.recurrence
        # The first axis is the way.
        self._shares = np.array([np.ones_like(weights), 1 / observations.events])[:, :, None]
        #: Each way's and observation's weight in a mean.
        self.weights = np.array([1 - recurs, recurs]) * weights / weights.sum()
        self._targets = sample.targets - np.average(sample.targets, axis=0, weights=weights)
        self._start, third = None, slice(len(sample) // 3)
        if one_alpha and len(sample) > _SPECTRUM_ROWS:
            self._start = LeaveOneOut(gram[third, third].copy(), observations[third]).best_alphas(
                False
            )[0]
        system, columns = (
            weighted(gram, weights, out=gram),
            sample.roots * np.c_[self._targets, weights > 0],
        )
        self._candidates = _ALPHAS * (system.diagonal().mean() or 1)
        self._smoother: Smoother = (BySpectrum if self._start is None else ByFactors)(
            system, columns
        )

    def best_alphas(self, per_output: bool) -> Array:
        """Return each output's alpha. Among equals the largest is the best conditioned."""
        if self._start is not None:
            return np.full(self._targets.shape[1], self._descend(self._start))
        errors = self._errors(self._candidates)
        if not per_output:
            errors[:] = errors.sum(axis=0)
        good = errors <= errors.min(axis=1, keepdims=True) * (1 + _TIE)
        return (good * self._candidates).max(axis=1)

    def predictions(self, alphas: Array) -> Array:
        """Return the held-out outputs in shape (ways, observations, outputs)."""
        distinct, places = np.unique(np.maximum(alphas, self._candidates[0]), return_inverse=True)
        residuals = [e[..., k] for e, k in zip(self._residuals(distinct), places, strict=True)]
        return self._sample.targets - np.stack(residuals, axis=2)

    def _descend(self, start: float) -> float:
        """Return the candidate at the bottom of the valley around `start`."""
        best = int(np.abs(np.log(self._candidates / start)).argmin())
        for step in (3, 1):
            for way in (step, -step):
                while 0 <= best + way < len(_ALPHAS):
                    here, there = self._errors(self._candidates[[best, best + way]]).sum(axis=0)
                    if there >= here * (1 - _TIE):
                        break
                    best += way
        return self._candidates[best]

    def _errors(self, alphas: Array) -> Array:
        """Return the mean squared error of each output at each alpha."""
        return np.array(
            [np.einsum("wi,wia->a", self.weights, e * e) for e in self._residuals(alphas)]
        )

    def _residuals(self, alphas: Array) -> Iterator[Array]:
        """Yield each output's held-out residuals, in shape (ways, observations, alphas)."""
        roots, weights = self._sample.roots, self._sample.weights[:, None]
        left_out = self._shares * weights
        rest = weights.sum() - left_out
        pull = np.divide(left_out, rest, out=np.zeros_like(rest), where=rest > 0)
        room = 1 - self._shares + self._shares * self._smoother.diagonals(alphas)
        of_constant = self._smoother.apply(alphas, -1) / roots
        for k, target in enumerate(self._targets.T[:, :, None]):
            yield (self._smoother.apply(alphas, k) / roots + pull * target * of_constant) / room
