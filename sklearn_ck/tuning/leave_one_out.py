"""What ridge predicts for an observation that it has not seen.

With B = α·(√W·K·√W + αI)⁻¹, row i's residual is rᵢ = (B·√W·y)ᵢ/√wᵢ, and its leverage hᵢ = 1 − Bᵢᵢ.
Without a share q of its weight, its residual is rᵢ/(1 − q·hᵢ). The mean target then moves too.
"""

import math
from collections.abc import Iterator

import numpy as np

from .._base.spectrum import weighted
from .._base.types import Array
from .sample import Observations
from .smoothers import ByFactors, BySpectrum, Smoother

#: The candidates for alpha, in units of the weighted Gram matrix's mean diagonal.
_ALPHAS = np.logspace(-9, 4, 79)

#: Errors within this share of the least are as good.
_TIE = 1e-4

#: With more rows than this, one alpha is sought by factors, from the best of a third of the rows.
_SPECTRUM_ROWS = 1500

#: That third must get under this share of a constant's error, or its best says nothing of theirs.
_FOOTHOLD = 0.8

#: The search moves by so many candidates for as long as that helps. The first two look for detail
#: that only the whole sample resolves, at an alpha that is decades smaller.
_MOVES = -30, -15, 3, -3, 1, -1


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
        columns = sample.roots * np.c_[self._targets, weights > 0]
        self._candidates = _ALPHAS * (np.mean(weights * gram.diagonal()) or 1)
        self._start = None
        if one_alpha and len(sample) > _SPECTRUM_ROWS:
            third = slice(len(sample) // 3)
            self._start = LeaveOneOut(gram[third, third].copy(), observations[third]).foothold()
        method = BySpectrum if self._start is None else ByFactors
        self._smoother: Smoother = method(weighted(gram, weights, out=gram), columns)

    def foothold(self) -> int | None:
        """Return the number of the best candidate, unless these rows show too little signal."""
        errors = self._errors(self._candidates).sum(axis=0)
        return int(errors.argmin()) if errors.min() < _FOOTHOLD * errors[-1] else None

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

    def _descend(self, best: int) -> float:
        """Return the candidate at the bottom of a valley, from one that lies on its side."""
        least = self._errors(self._candidates[[best]]).sum()
        for move in _MOVES:
            while 0 <= best + move < len(_ALPHAS):
                error = self._errors(self._candidates[[best + move]]).sum()
                if error > least * (1 + math.copysign(_TIE, move)):  # Ties go to the larger.
                    break
                best, least = best + move, min(least, error)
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
