"""The trend of each date: an integrated Brownian motion, whose slope goes on past the last date.

With u running from 0 at the first training date to 1 at the last, and m = min(|u|, |u′|),

    K = Σ t·(m³/3 + |u − u′|·m²/2),        or 0 where the signs of u and u′ differ.

Theta has each date's log t, beside its column's relevance.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..._base.types import Array
from ...kernel.loops import Loops
from ...tuning import priors
from .features import Features, Layout
from .term import SHARED_PRIOR, Pullback, Term


@dataclass(frozen=True)
class Trend(Term, tag="trend"):
    """K."""

    @classmethod
    def n_hyperparameters(cls, layout: Layout) -> int:
        return len(layout.times)

    def prior(self, theta: Array) -> tuple[float, Array]:
        return priors.normal(theta, SHARED_PRIOR)

    def gram(self, X: Features, Y: Features, loops: Loops) -> Array:
        return self._each(self._times(X)[:, :, None], self._times(Y)[:, None]).sum(axis=0)

    def diag(self, X: Features) -> Array:
        times = self._times(X)[:, :, None]
        return self._each(times, times).sum(axis=(0, 2))

    def gram_and_pullback(self, X: Features, Y: Features, loops: Loops) -> tuple[Array, Pullback]:
        each, layout = self._each(self._times(X)[:, :, None], self._times(Y)[:, None]), self.layout

        def pullback(G: Array) -> Array:
            by_theta = np.tensordot(each, G)
            return np.r_[np.bincount(layout.time_columns, by_theta, layout.n_columns), by_theta]

        return each.sum(axis=0), pullback

    def attributions(self, X: Features, Y: Features, coef: Array, loops: Loops) -> Array:
        """Each date has its own part. `explain` centres it, so any start will do."""
        parts = self._each(self._times(X)[:, :, None], self._times(Y)[:, None]) @ coef
        owners = self.layout.time_columns[:, None] == np.arange(self.layout.n_columns)
        return np.tensordot(parts, owners, (0, 0))

    def _times(self, X: Features) -> Array:
        return X.ranks[:, self.layout.times].T

    def _each(self, u: Array, v: Array) -> Array:
        """Return each date's part of K, along the first axis."""
        layout = self.layout
        weights = np.exp(layout.trend_prior + self.theta + self.relevance[layout.time_columns])
        m = np.minimum(np.abs(u), np.abs(v)) * (u * v > 0)
        return weights[:, None, None] * m**2 * (m / 3 + np.abs(u - v) / 2)
