"""The groups of a quantity, such as a number or a time: a line, steps, and a flag for its gaps."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._base.types import Array
from .._base.values import is_rounding
from .groups import Explicit, Group, Limits, Linear, Steps

#: A rank is interpolated between about so many values.
N_KNOTS = 256

#: A value that repeats so many times the width of the middle 90% from it is a code for a gap.
WILD = 30

#: A date is a placeholder so many times the width of the middle 80% of the distinct dates from it.
WILD_DATE = 10

#: A line goes on for so many deviations past the training values, and is level from there.
BEYOND = 3

#: A time goes on for so many spans of the training dates, which keeps its cube in range.
FURTHEST_TIME = 1000


@dataclass(frozen=True)
class Line(Linear, tag="line"):
    """The compressed z of the standardised value, and 0 in a gap."""

    #: The values that stand for a gap, and whether the training rows had any gap.
    codes: Array
    has_gaps: bool
    mean: float
    spread: float
    #: The values from which it is level.
    ends: tuple[float, float]

    def features(self, values: Array) -> Array:
        cells = values[:, self.source, None]
        with np.errstate(over="ignore"):
            z = ((cells.clip(*self.ends) - self.mean) / self.spread).clip(-1e100, 1e100)
        return np.where(_is_gap(cells, self.codes), 0, self._compressed(z))

    def explicit(self, values: Array, limits: Limits) -> Explicit:
        return Explicit([""], self.features(values), spread=1.0)

    def ignorance(self, values: Array) -> Array:
        """A first gap hides all of the column's effect. Past an end, that may go on in any way."""
        cells = values[:, self.source]
        with np.errstate(over="ignore"):
            past = np.minimum(np.abs(cells - cells.clip(*self.ends)) / self.spread, 1e100)
        return np.where(_is_gap(cells, self.codes), not self.has_gaps, Line._compressed(past) ** 2)

    @staticmethod
    def _compressed(z: Array) -> Array:
        return 3 * np.arcsinh(z / 3)


class TimeLine(Line, tag="time line"):
    """The line of a time, which stays straight."""

    @staticmethod
    def _compressed(z: Array) -> Array:
        return z


@dataclass(frozen=True)
class Time(Steps, tag="time"):
    """Steps by u, which runs from 0 at the first date to 1 at the last, and goes on past both."""

    codes: Array

    def positions(self, values: Array) -> tuple[Array, Array]:
        cells = values[:, self.source]
        u = ((cells - self.knots[0]) / np.ptp(self.knots)).clip(-FURTHEST_TIME, FURTHEST_TIME)
        u[_is_gap(cells, self.codes)] = self.shares @ self.ranks
        return u, np.interp(u, self.ranks, self._centres) + np.abs(u - u.clip(0, 1))


@dataclass(frozen=True)
class Flag(Linear, tag="flag"):
    """The indicator of a gap or one of its `codes`, less its `share` of the training rows."""

    codes: Array
    share: float

    def features(self, values: Array) -> Array:
        return _is_gap(values[:, self.source, None], self.codes) - self.share

    def explicit(self, values: Array, limits: Limits) -> Explicit:
        return Explicit([" missing"], self.features(values))


def quantity_groups(cells: Array, source: int = 0, name: str = "") -> list[Group]:
    """Return the groups that tell the `cells` apart, which have NaN in their gaps."""
    values = np.sort(cells[~np.isnan(cells)])
    if not len(values):
        return []
    is_tame = _is_tame(values, values, 0.05, WILD)
    wild, counts = np.unique(values[~is_tame], return_counts=True)
    groups = _groups(cells, wild[counts > 1], values[is_tame], _steps(values))
    return [replace(group, source=source, name=name) for group in groups]


def time_groups(cells: Array) -> list[Group]:
    """Return those of a quantity, but with a line and steps that go on past the training values."""
    values = np.sort(cells[~np.isnan(cells)])
    is_tame = _is_tame(values, np.unique(values), 0.1, WILD_DATE)
    codes, steps = np.unique(values[~is_tame]), _steps(values[is_tame])
    groups = _groups(cells, codes, values[is_tame], steps)
    if len(groups) > 1 and isinstance(line := groups[0], Line) and groups[1] is steps:
        first, span = steps.knots[0], np.ptp(steps.knots)
        ends = float(first - FURTHEST_TIME * span), float(first + FURTHEST_TIME * span)
        groups[0] = TimeLine(codes, line.has_gaps, line.mean, line.spread, ends)
        groups[1] = Time(steps.knots, (steps.knots - first) / span, steps.shares, codes)
    return groups


def _is_tame(values: Array, among: Array, tail: float, reach: float) -> Array:
    """Return which are within `reach` widths of the sorted values `among`, less both tails."""
    low, high = np.quantile(among, [tail, 1 - tail], method="nearest").tolist()
    width = float(high - low or among[-1] - among[0] or abs(low) or 1)
    return (values >= low - reach * width) & (values <= high + reach * width)


def _groups(cells: Array, codes: Array, tame: Array, steps: Steps) -> list[Group]:
    """Return a line that is standardised by the `tame` values, the `steps`, and a flag."""
    real, groups = cells[~_is_gap(cells, codes)], list[Group]()
    low, high = steps.knots[[0, -1]]
    if not is_rounding(high / 2 - low / 2, low / 2):
        q1, q99 = np.quantile(tame, [0.01, 0.99], method="nearest")
        clipped = np.clip(tame, q1, q99) if q1 < q99 else tame
        unit = np.abs(clipped).max()  # Keeps the squares in range.
        mean, spread = float(unit * (clipped / unit).mean()), float(unit * (clipped / unit).std())
        ends = float(real.min() - BEYOND * spread), float(real.max() + BEYOND * spread)
        groups += [Line(codes, len(real) < len(cells), mean, spread, ends)] if spread > 0 else []
        groups += [steps] if len(steps.knots) > 2 else []
    return groups + ([Flag(codes, 1 - len(real) / len(cells))] if len(real) < len(cells) else [])


def _is_gap(cells: Array, codes: Array) -> Array:
    return np.isnan(cells) | np.isin(cells, codes) if len(codes) else np.isnan(cells)


def _steps(values: Array) -> Steps:
    distinct, counts = np.unique(values, return_counts=True)
    # Half by rows and half by distinct values, so that rare values beside a common one differ.
    ranks = (np.cumsum(counts) - counts / 2) / len(values) + np.linspace(0, 1, len(counts))
    ranks = (ranks - ranks[0]) / (ranks[-1] - ranks[0] or 1)
    chosen = np.unique(np.searchsorted(ranks, np.linspace(0, ranks[-1], N_KNOTS + 1)))
    chosen = np.union1d(chosen, np.maximum(chosen - 1, 0))
    nearest = np.rint(np.interp(ranks, ranks[chosen], np.arange(len(chosen)))).astype(int)
    return Steps(distinct[chosen], ranks[chosen], np.bincount(nearest, counts) / len(values))
