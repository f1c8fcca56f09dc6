"""What is kept of a column of numbers, and its three groups: a line, steps, and a flag."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from .._base.values import is_rounding
from .._stored.formats import Versioned

#: A rank is interpolated between about so many values.
_KNOTS = 256

#: A cell this many times the width of the middle 90% away from it is a slip, or a code for a gap.
_WILD = 30

#: A line goes on for so many deviations past the training values, and is level from there.
_BEYOND = 3


@dataclass(frozen=True)
class Numbers(Versioned):
    """The distribution of a column that varies, or that has gaps."""

    #: The line is standardised by these, and is zero outside the `tame` range.
    mean: float
    spread: float
    tame: tuple[float, float]
    #: The least and the largest tame value.
    seen: tuple[float, float]
    #: Rising values, each with its rank in [0, 1] and the share of the rows that are nearest to it.
    knots: Array
    ranks: Array
    shares: Array
    #: The share of the rows with a gap or a wild cell.
    gap_share: float

    @classmethod
    def of(cls, column: Array) -> Numbers | None:
        """Describe floats with NaN in their gaps. None if they tell no rows apart."""
        values = np.sort(column[~np.isnan(column)])
        if not len(values):
            return None
        q1, q5, q95, q99 = np.quantile(values, [0.01, 0.05, 0.95, 0.99], method="nearest").tolist()
        reach = _WILD * float(q95 - q5 or values[-1] - values[0] or abs(q5) or 1)
        tame = q5 - reach, q95 + reach
        inside = values[(values >= tame[0]) & (values <= tame[1])]
        seen, gap_share = (float(inside[0]), float(inside[-1])), 1 - len(inside) / len(column)
        if is_rounding(values[-1] / 2 - values[0] / 2, values[0] / 2):
            empty = np.zeros(0)
            return cls(0.0, 0.0, tame, seen, empty, empty, empty, gap_share) if gap_share else None
        clipped = np.clip(inside, q1, q99) if q1 < q99 else inside
        unit = np.abs(clipped).max()  # Keeps the squares in range.
        mean, spread = unit * (clipped / unit).mean(), unit * (clipped / unit).std()
        distinct, counts = np.unique(values, return_counts=True)
        # Half by rows and half by distinct values, so that rare values beside a common one differ.
        ranks = (np.cumsum(counts) - counts / 2) / len(values) + np.linspace(0, 1, len(counts))
        ranks = (ranks - ranks[0]) / (ranks[-1] - ranks[0])
        chosen = np.unique(np.searchsorted(ranks, np.linspace(0, 1, _KNOTS + 1)))
        chosen = np.union1d(chosen, np.maximum(chosen - 1, 0))
        nearest = np.rint(np.interp(ranks, ranks[chosen], np.arange(len(chosen)))).astype(int)
        shares = np.bincount(nearest, counts) / len(values)
        return cls(mean, spread, tame, seen, distinct[chosen], ranks[chosen], shares, gap_share)

    @classmethod
    def side_by_side(cls, each: list[Numbers]) -> Numbers:
        """Return one whose `line` and `flag` take a matrix, with a column for `each`."""
        table = np.reshape(
            [(n.mean, n.spread, *n.tame, *n.seen, n.gap_share) for n in each], (-1, 7)
        )
        mean, spread, *ends, gap_share = table.T
        none = np.zeros(0)
        return cls(
            mean, spread, (ends[0], ends[1]), (ends[2], ends[3]), none, none, none, gap_share
        )

    @property
    def groups(self) -> list[str]:
        """The names of those that it has."""
        has = {"line": self.spread > 0, "steps": len(self.knots) > 2, "flag": self.gap_share > 0}
        return [name for name, present in has.items() if present]

    def line(self, column: Array) -> Array:
        """Return 3·asinh(z/3) of the standardised z, and 0 in a gap."""
        low, high = self.seen
        reach = _BEYOND * self.spread
        values = np.fmin(np.fmax(column, low - reach), high + reach)
        return 3 * np.arcsinh((values - self.mean) / (3 * self.spread)) * self._tameness(column)

    def flag(self, column: Array) -> Array:
        """Return the centred indicator of a gap."""
        return 1 - self._tameness(column) - self.gap_share

    def rank(self, column: Array) -> Array:
        """Return the ranks, and their mean in a gap."""
        ranks = np.interp(column, self.knots, self.ranks)
        return np.where(np.isnan(ranks), self.shares @ self.ranks, ranks)

    def ramps(self, column: Array, n_bins: int) -> Array:
        """Return centred steps, whose inner product approaches the smaller of two ranks."""
        edges = np.unique(np.searchsorted(self.ranks, np.linspace(0, 1, n_bins + 1)))
        low, width = self.ranks[edges[:-1]], np.diff(self.ranks[edges])

        def of(ranks: Array) -> Array:
            return np.clip(ranks[:, None] - low, 0, width) / np.sqrt(width)

        ramps = of(self.rank(column)) - self.shares @ of(self.ranks)
        return np.where(np.isnan(column)[:, None], 0, ramps)

    def _tameness(self, column: Array) -> Array:
        """Return 1 among the tame values that were seen, falling to 0 at wild ones and in gaps."""
        low, high = self.seen
        with np.errstate(all="ignore"):
            below = (column - self.tame[0]) / (low - self.tame[0])
            above = (self.tame[1] - column) / (self.tame[1] - high)
        wildness = 1 - np.minimum(below, above).clip(0, 1)
        return np.fmax(1 - wildness**3, (low <= column) & (column <= high))
