"""The groups of a quantity, such as a number or a time: a line, steps, and a flag for its gaps."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._base.types import Array
from .._base.values import is_rounding
from .._stored.plain import Record
from .groups import Explicit, Group, Limits, Linear, Steps

#: A rank is interpolated between about so many values.
N_KNOTS = 256

#: A cell this many times the width of the middle 90% away from it is a slip, or a code for a gap.
WILD = 30

#: A line goes on for so many deviations past the training values, and is level from there.
BEYOND = 3


@dataclass(frozen=True)
class Range(Record, tag="range"):
    """Values outside `tame` count as gaps. `seen` has the least and the largest inside it."""

    tame: tuple[float, float]
    seen: tuple[float, float]

    def presence(self, cells: Array) -> Array:
        """Return 1 among the tame values that were seen, falling to 0 at wild ones and in gaps."""
        low, high = self.seen
        with np.errstate(all="ignore"):
            below = (cells - self.tame[0]) / (low - self.tame[0])
            above = (self.tame[1] - cells) / (self.tame[1] - high)
        wildness = 1 - np.minimum(below, above).clip(0, 1)
        return np.fmax(1 - wildness**3, (low <= cells) & (cells <= high))


@dataclass(frozen=True)
class Line(Linear, tag="line"):
    """3·asinh(z/3) of the standardised value z, and 0 in a gap."""

    range: Range
    mean: float
    spread: float

    def features(self, values: Array) -> Array:
        cells, (low, high) = values[:, self.source, None], self.range.seen
        inside = np.fmin(np.fmax(cells, low - BEYOND * self.spread), high + BEYOND * self.spread)
        return 3 * np.arcsinh((inside - self.mean) / (3 * self.spread)) * self.range.presence(cells)

    def explicit(self, values: Array, limits: Limits) -> Explicit:
        return Explicit([""], self.features(values), spread=1.0)


@dataclass(frozen=True)
class Flag(Linear, tag="flag"):
    """The indicator of a gap, less its `share` of the training rows."""

    range: Range
    share: float

    def features(self, values: Array) -> Array:
        return 1 - self.range.presence(values[:, self.source, None]) - self.share

    def explicit(self, values: Array, limits: Limits) -> Explicit:
        return Explicit([" missing"], self.features(values))


def quantity_groups(cells: Array, source: int = 0, name: str = "") -> list[Group]:
    """Return the groups that tell the `cells` apart, which have NaN in their gaps."""
    values, groups = np.sort(cells[~np.isnan(cells)]), list[Group]()
    if not len(values):
        return []
    q1, q5, q95, q99 = np.quantile(values, [0.01, 0.05, 0.95, 0.99], method="nearest").tolist()
    reach = WILD * float(q95 - q5 or values[-1] - values[0] or abs(q5) or 1)
    inside = values[(values >= q5 - reach) & (values <= q95 + reach)]
    extent = Range((q5 - reach, q95 + reach), (float(inside[0]), float(inside[-1])))
    if not is_rounding(values[-1] / 2 - values[0] / 2, values[0] / 2):
        clipped = np.clip(inside, q1, q99) if q1 < q99 else inside
        unit = np.abs(clipped).max()  # Keeps the squares in range.
        mean, spread = float(unit * (clipped / unit).mean()), float(unit * (clipped / unit).std())
        groups += [Line(extent, mean, spread)] if spread > 0 else []
        groups += [steps] if len((steps := _steps(values)).knots) > 2 else []
    if len(inside) < len(cells):
        groups.append(Flag(extent, 1 - len(inside) / len(cells)))
    return [replace(group, source=source, name=name) for group in groups]


def _steps(values: Array) -> Steps:
    distinct, counts = np.unique(values, return_counts=True)
    # Half by rows and half by distinct values, so that rare values beside a common one differ.
    ranks = (np.cumsum(counts) - counts / 2) / len(values) + np.linspace(0, 1, len(counts))
    ranks = (ranks - ranks[0]) / (ranks[-1] - ranks[0])
    chosen = np.unique(np.searchsorted(ranks, np.linspace(0, 1, N_KNOTS + 1)))
    chosen = np.union1d(chosen, np.maximum(chosen - 1, 0))
    nearest = np.rint(np.interp(ranks, ranks[chosen], np.arange(len(chosen)))).astype(int)
    return Steps(distinct[chosen], ranks[chosen], np.bincount(nearest, counts) / len(values))
