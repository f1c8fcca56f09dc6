"""Leave-one-out residuals that only repeat another.

Two measurements of one thing, far from all others, predict each other, so their residuals are
±(y₁ − y₂). A model of the noise would learn the size of each from the other, and seem to be right.

With P the inverse of the kernel plus the noise N, the residuals of two rows have the correlation
Pᵢⱼ/√(Pᵢᵢ·Pⱼⱼ). Those of two events on one row have (N·Pᵢᵢ − 1)/(N·Pᵢᵢ + 1), and those of three or
more at most ½ in size.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from .._base.cholesky import inverse_and_log_det
from .._base.types import Array
from .posterior import Posterior

#: Past this correlation, one residual explains most of the other's variance.
_ECHO = 0.5**0.5


def originals(posterior: Posterior, places: Array) -> Array:
    """Return, for each event, the one in its block whose residual it repeats, or else itself."""
    _, firsts, counts = np.unique(places, return_index=True, return_counts=True)
    sources = np.full(len(counts), -1)
    for start, stop in pairwise(posterior.bounds):
        rows, noise = posterior.order[start:stop], posterior.noise[start:stop]
        matrix = posterior.kernel.gram(posterior.rows[rows])
        matrix[np.diag_indices(len(rows))] += noise
        inverse = inverse_and_log_det(matrix)[0]
        diagonal = inverse.diagonal()
        pairs = (counts[rows] == 2) & (1 - noise * diagonal > _ECHO * (1 + noise * diagonal))
        sources[rows[pairs]] = rows[pairs]
        scales = (counts[rows] == 1) / np.sqrt(diagonal)
        for i in range(1, len(rows)):
            sizes = np.abs(inverse[i, :i]) * scales[:i] * scales[i]
            if sizes.max() > _ECHO:  # An echo is the source of no other.
                sources[rows[i]], scales[i] = rows[sizes.argmax()], 0
    return np.where(sources[places] < 0, np.arange(len(places)), firsts[sources[places]])
