"""How far a new row is from the training rows, beside how far those are from each other.

Its novelty q is the share of the training rows whose nearest other row is nearer than the new row's
nearest. On independent rows q is uniform. A new subject is further from everything than any visit
is from its twin, so its q is 1.

The answer for new subjects gets the share q^(1/R²), where R is that answer's held-out loss over a
constant's. If R is near 1, memorising may go badly wrong. If R is small, little is at stake but the
precision of the answer for known subjects.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_softmax, logsumexp

from .._base.types import Array
from .._stored.plain import Record

#: With a higher power, a few subjects of one row each would hide how far a new subject is.
MAX_POWER = 12

N_QUANTILES = 200

#: One squared distance comes to count as nearer over this share of it, lest rounding break ties.
MARGIN = 0.1

#: Rows whose squared distance is under this share of the kernel's variance differ by rounding.
SAME_ROW = 1e-9


@dataclass(frozen=True)
class Novelty(Record, tag="novelty"):
    """Quantiles of the squared distance from a draw to the nearest other draw, and the power."""

    distances: Array
    power: float

    @classmethod
    def of(cls, distances: Array, draws: Array, variance: float, ratio: float) -> Novelty:
        """Describe distinct rows, given the kernel's `variance`, and R as the `ratio`."""
        order, repeated = np.argsort(distances), np.clip(draws - 1, 0, 1)
        masses = (draws * (1 - repeated))[order]
        ranks = (draws @ repeated + np.cumsum(masses) - masses / 2) / draws.sum()
        levels = (np.arange(N_QUANTILES) + 0.5) / N_QUANTILES
        quantiles = np.interp(levels, ranks, np.nan_to_num(distances[order], posinf=0), left=0)
        power = 1 / np.clip(ratio**2, 1 / MAX_POWER, 1)
        return cls(np.maximum(quantiles, SAME_ROW * variance), float(power))

    def shares(self, distances: Array) -> Array:
        """Return those of the answers for known and for new subjects, in a row each."""
        new = np.interp(distances, *self._curve) ** self.power
        return np.array([1 - new, new])

    @cached_property
    def _curve(self) -> tuple[Array, Array]:
        """q, at the distances between which it is linear."""
        knots = np.sort(np.r_[self.distances, (1 + MARGIN) * self.distances])
        return knots, np.clip((knots[:, None] / self.distances - 1) / MARGIN, 0, 1).mean(axis=1)


def nearest_distances(gram: Array, left: Array, right: Array) -> Array:
    """Return each row's least squared distance, given both diagonals. `gram` is overwritten."""
    gram *= -2
    gram += right
    return left + gram.min(axis=1)


def blend_logits(logits: Array, shares: Array) -> Array:
    """Return the logits of the mean probabilities, given those of each answer along the first axis.

    In a mean of the logits themselves, a small share of a certain answer would decide.
    """
    logs = logsumexp(log_softmax(logits, axis=-1), axis=0, b=shares[..., None])
    return logs + ((shares[..., None] * logits).sum(axis=0) - logs).mean(axis=-1, keepdims=True)
