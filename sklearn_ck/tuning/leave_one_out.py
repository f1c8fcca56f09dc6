"""What ridge predicts for an observation that neither it nor its kernel has seen.

With B = α·(√W·K·√W + αI)⁻¹, row i's residual is rᵢ = (B·√W·y)ᵢ/√wᵢ, and its leverage hᵢ = 1 − Bᵢᵢ.
Without a share q of its weight, its residual is rᵢ/(1 − q·hᵢ). The mean target then moves too.

A group goes whole: the inverse of its block of B then takes the place of 1/(1 − hᵢ).

The fits have the final fit's weights, or alpha would suit another fit. Only the score is tempered.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from .._base.spectrum import Spectrum, weighted
from .._base.threads import one_blas_thread
from .._base.types import Array
from ..losses import Loss
from .calibration import Calibration, calibrate, hedged
from .held_out import SHARED_WORTH, groups_as_sets
from .sample import Sample

#: The candidates for alpha, in units of the weighted Gram matrix's mean diagonal.
_ALPHAS = np.logspace(-9, 4, 79)

#: Errors within this share of the least are as good.
_TIE = 1e-4


class LeaveOneOut:
    """Leaves each observation out in two ways: whole, and by one of its repeats.

    A copy would vouch for its twin, so copies go together. But new rows do repeat a table's cells.
    The two ways share an observation's mass as in `Observations.split`.

    `grams` has one matrix for all observations, or for each fold that of a kernel which was learned
    without it. It is overwritten.
    """

    def __init__(self, sample: Sample, grams: Iterable[Array], n_grams: int = 1) -> None:
        self._sample, recurs = sample, np.clip(sample.draws - 1, 0, 1)
        self._weights = weights = sample.full_weights
        # The first axis is the way.
        self._shares = np.array([np.ones_like(weights), 1 / np.maximum(sample.draws, 2)])[
            :, :, None
        ]
        #: Each way's and observation's part in a sum.
        self.masses = np.array([1 - recurs, recurs]) * sample.masses
        self._targets = sample.targets - np.average(sample.targets, axis=0, weights=weights)
        columns = np.sqrt(weights)[:, None] * np.c_[self._targets, weights > 0]
        self._parts = []
        for fold, gram in enumerate(grams):
            self._candidates = _ALPHAS * (np.mean(sample.weights * gram.diagonal()) or 1)
            spectrum = Spectrum.of(weighted(gram, weights, out=gram))
            rows, along = sample.folds % n_grams == fold, spectrum.project(columns)
            self._parts.append((rows, spectrum.values, spectrum.vectors[rows], along))

    def best_alphas(self, per_output: bool) -> Array:
        """Return each output's alpha. Among equals the largest is the best conditioned."""
        residuals = self._residuals(self._candidates, self._shares)
        errors = np.array([np.einsum("wi,wia->a", self.masses, e * e) for e in residuals])
        if not per_output:
            errors[:] = errors.sum(axis=0)
        good = errors <= errors.min(axis=1, keepdims=True) * (1 + _TIE)
        return (good * self._candidates).max(axis=1)

    def predictions(self, alphas: Array) -> Array:
        """Return the held-out outputs in shape (ways, observations, outputs)."""
        return self._outputs(alphas, self._shares)

    def calibration(self, loss: Loss, alphas: Array) -> Calibration:
        """Calibrate the held-out outputs, but leave no class out altogether.

        A fit without a class is sure to miss it, and the intercepts would learn never to predict
        it. The real fit has every class, so a class's only observation stays in.
        """
        classes, targets = self._sample.classes, self._sample.targets
        whole_class = (np.bincount(classes)[classes, None] == 1) & (self._shares == 1)
        outputs = np.concatenate(self._outputs(alphas, self._shares * ~whole_class))
        n_draws, worth = self._sample.draws.sum(), SHARED_WORTH if self._sample.is_grouped else 1
        masses = worth * max(n_draws / len(classes), 1) * self.masses.ravel()
        y = np.tile(targets, (2, 1))
        return hedged(calibrate(loss, outputs, y, masses), loss, y, masses, n_draws)

    def _outputs(self, alphas: Array, shares: Array) -> Array:
        distinct, places = np.unique(np.maximum(alphas, self._candidates[0]), return_inverse=True)
        each = zip(self._residuals(distinct, shares), places, strict=True)
        return self._sample.targets - np.stack([e[..., k] for e, k in each], axis=2)

    def _residuals(self, alphas: Array, shares: Array) -> Iterator[Array]:
        """Yield each output's held-out residuals, in shape (ways, observations, alphas)."""
        if self._sample.is_grouped:
            yield from np.repeat(self._of_groups(alphas)[:, None], 2, axis=1)
            return
        weights = self._weights[:, None]
        left_out, roots = shares * weights, np.sqrt(weights)
        rest = weights.sum() - left_out
        pull = np.divide(left_out, rest, out=np.zeros_like(rest), where=rest > 0)
        room = 1 - shares + shares * self._smoothed(alphas, None)
        of_constant = self._smoothed(alphas, -1) / roots
        for k, target in enumerate(self._targets.T[:, :, None]):
            yield (self._smoothed(alphas, k) / roots + pull * target * of_constant) / room

    def _of_groups(self, alphas: Array) -> Array:
        """Return the residuals without each group, in shape (outputs, observations, alphas)."""
        result = np.empty((self._targets.shape[1], len(self._sample), len(alphas)))
        for rows, values, vectors, along in self._parts:
            places = np.flatnonzero(rows)
            for members, _ in groups_as_sets(self._sample.groups[rows]):
                own = vectors[members]
                for a, factors in enumerate((alphas / (values + alphas)).T):
                    left = own * factors
                    found = np.linalg.solve(left @ own.swapaxes(1, 2), left @ along[:, :-1])
                    result[:, places[members], a] = found.transpose(2, 0, 1)
        return result / np.sqrt(self._weights)[:, None]

    def _smoothed(self, alphas: Array, column: int | None) -> Array:
        """Return B times one of the columns, or for None its diagonal, at each alpha."""
        result = np.empty((len(self._sample), len(alphas)))
        with one_blas_thread():
            for rows, values, vectors, along in self._parts:
                factors = vectors if column is None else along[:, column]
                result[rows] = (vectors * factors) @ (alphas / (values + alphas))
        return result
