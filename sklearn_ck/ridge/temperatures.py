"""The classifier's second temperature, for rows of subjects that the fit has not seen.

Where rows have twins, leave-one-out outputs are nearly perfect, and their temperature is too low
for a new subject. The second is fitted to outputs without each row's nearest. `Novelty` blends the
two answers.

Distances need a new row's K(x, x), which a precomputed kernel does not give. A constant diagonal
tells it. Under any other, all rows are measured along the kernel's first principal components.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from sklearn.gaussian_process.kernels import Kernel

from .._base.inputs import dense
from .._base.memory import slices
from .._base.types import Array, Matrix
from .._stored.plain import Record
from ..kernel.operator import operator_of
from ..kernel.precomputed import TOLERANCE, is_precomputed
from ..losses import Loss
from ..tuning.calibration import Calibration, calibrate, hedged
from ..tuning.held_out import (
    FEWEST_NEIGHBOURS,
    SHARED_WORTH,
    leave_out,
    n_neighbours,
    nearest_sets,
)
from ..tuning.novelty import Novelty, blend_logits, nearest_distances
from ..tuning.sample import Sample
from .posterior import noisy_inverse

#: So many components tell subjects apart. With over a quarter of the rows they would fit each row.
MAX_COMPONENTS, COMPONENTS_PER_ROW = 64, 0.25

#: A component under this share of the first one's variance may be rounding.
LEAST_VARIANCE = 1e-10


@dataclass(frozen=True)
class ForNewSubjects(Record, tag="ridge for new subjects"):
    """The second calibration, beside the first."""

    #: The sample's rows, and their kernel's diagonal.
    X: Matrix
    diagonal: Array
    novelty: Novelty
    #: Its logits are these times the first's, plus the `shift`.
    factor: float
    shift: Array
    #: The rows' principal components, if distances are measured along those.
    components: Array | None = None

    @classmethod
    def of(
        cls,
        sample: Sample,
        gram: Array,
        alpha: float,
        loss: Loss,
        first: Calibration,
        precomputed: bool,
    ) -> ForNewSubjects | None:
        """Calibrate on a `sample` with this Gram matrix. None if its rows are too few."""
        size = n_neighbours(len(sample), max(len(sample.class_shares), 2))
        diagonal, y, weights = gram.diagonal().copy(), sample.targets, sample.full_weights
        if size < FEWEST_NEIGHBOURS or not diagonal.any():
            return None
        sets, masses = nearest_sets(gram, size, sample.classes), SHARED_WORTH * sample.masses
        inverse = noisy_inverse(gram, weights, alpha)
        outputs = y - leave_out(inverse, inverse @ (y - np.average(y, 0, weights)), sets).residuals
        found = calibrate(loss, outputs, y, masses)
        sharpness, intercepts, _ = hedged(found, loss, y, masses, len(sample))
        components = None
        if precomputed and np.ptp(diagonal) > TOLERANCE * diagonal.max():
            components = _principal_components(gram)
            gram = components @ components.T
            diagonal = gram.diagonal().copy()
        np.fill_diagonal(gram, -np.inf)
        distances = nearest_distances(gram, diagonal, diagonal)
        ratio = loss.mean(sharpness * outputs + intercepts, y, masses) / loss.of_constant(y, masses)
        novelty = Novelty.of(distances, sample.draws, diagonal.mean(), ratio)
        factor = sharpness / first.sharpness
        shift = intercepts - factor * first.intercepts
        return cls(sample.X, diagonal, novelty, factor, shift, components)

    def blended(self, logits: Array, X: Matrix, kernel: Kernel | str, exclusive: bool) -> Array:
        """Return the logits of the rows `X`, given the first calibration's."""
        parts = slices(len(logits), 2**20 // len(self.diagonal))
        distances = [self._nearest(X[rows], kernel) for rows in parts]
        shares = self.novelty.shares(np.concatenate(distances))
        both = np.array([logits, self.factor * logits + self.shift])
        if exclusive:
            return blend_logits(both, shares)
        return np.diff(blend_logits(np.stack([0 * both, both], -1), shares[..., None]))[..., 0]

    def _nearest(self, X: Matrix, kernel: Kernel | str) -> Array:
        if not is_precomputed(kernel):
            operator = operator_of(kernel)
            return nearest_distances(operator.gram(X, self.X), operator.diag(X), self.diagonal)
        gram, own = dense(X[:, self.X[:, 0]]).astype(np.float64), self.diagonal.mean()
        if self.components is not None:
            along = gram @ (self.components / np.square(self.components).sum(axis=0))
            gram, own = along @ self.components.T, np.square(along).sum(axis=1)
        return nearest_distances(gram, own, self.diagonal)


def _principal_components(gram: Array) -> Array:
    """Return U·√Λ for the largest eigenvalues Λ, without centring."""
    n = len(gram)
    count = min(MAX_COMPONENTS, int(COMPONENTS_PER_ROW * n))
    values, vectors = linalg.eigh(gram, subset_by_index=(n - count, n - 1), check_finite=False)
    kept = values > LEAST_VARIANCE * values[-1]
    return vectors[:, kept] * np.sqrt(values[kept])
