"""A table's rows as the kernel reads them, with at most three numbers for each feature.

A *line* is a group of one feature x, with S = x·y. Steps and levels are *marks*: with u a rank or a
level's code, and D = min(|u − u′|, 1),

    S = c + c′ − D,        where c = E D(u, U) − E D(U, U′)/2 over the training rows U and U′.

That is the inner product of centred one-hot levels, or twice that of infinitely many centred steps,
without a column for any of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._base.memory import slices
from .._base.types import Array
from .._stored.formats import Versioned
from ..table.numbers import Numbers
from ..table.schema import Feature

_LINES = "line", "flag", "frequency"

#: A category with more levels has a line of their frequencies: rare levels tend to be alike.
MANY_LEVELS = 20


@dataclass(frozen=True)
class Rows(Versioned):
    """A row for each sample, and a column for each group: the lines first, and then the marks."""

    lines: Array
    marks: Array
    centres: Array

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, part: Array | slice) -> Rows:
        return Rows(self.lines[part], self.marks[part], self.centres[part])

    @staticmethod
    def stack(first: Rows, second: Rows) -> Rows:
        """Return one above the other."""
        return Rows(
            *(
                np.vstack(pair)
                for pair in zip(vars(first).values(), vars(second).values(), strict=True)
            )
        )

    @property
    def squares(self) -> Array:
        """Each group's S of each row with itself."""
        return np.hstack([np.square(self.lines), 2 * self.centres])


class Groups(Versioned):
    """The groups of a table's `features`."""

    def __init__(self, features: list[Feature]) -> None:
        self.features = features
        named = [(f, g) for f in features for g in (f.numbers.groups if f.numbers else ["levels"])]
        many = [f for f in features if f.shares is not None and len(f.shares) > MANY_LEVELS]
        named += [(f, "frequency") for f in many]
        self._lines = [(f, group) for group in _LINES for f, g in named if g == group]
        self._marks = [(f, group) for f, group in named if group in ("steps", "levels")]
        #: Each one's name and input column, and what tells it from the others.
        self.keys = [(f.column, f.part, group) for f, group in self._lines + self._marks]
        self.names = np.array([group for _, group in self._lines + self._marks], dtype=str)
        self.columns = np.array([f.column for f, _ in self._lines + self._marks], dtype=int)

    @property
    def n_lines(self) -> int:
        """How many of the groups are lines."""
        return len(self._lines)

    def owners(self, n_columns: int) -> Array:
        """Return each group's share in each input column."""
        return 1.0 * (self.columns[:, None] == np.arange(n_columns))

    def rows(self, values: Array) -> Rows:
        """Encode a table's values."""
        lines, marks = _take(self._lines, values), _take(self._marks, values)
        p, q = np.cumsum([np.sum(self.names == name) for name in _LINES[:2]])
        of_lines, of_flags = self._numbers
        for part in slices(len(values), 2**12):
            lines[part, :p] = of_lines.line(lines[part, :p])
            lines[part, p:q] = of_flags.flag(lines[part, p:q])
        for column, line in zip(lines.T[q:], self._frequencies, strict=True):
            column[:] = line[np.maximum(column, -1).astype(int)]
        for (feature, _), column in zip(self._marks, marks.T, strict=True):
            if feature.numbers:
                column[:] = np.interp(column, feature.numbers.knots, feature.numbers.ranks)
        np.copyto(marks, self._mean_ranks, where=np.isnan(marks))
        centres = np.empty(marks.shape)
        for j, (column, centre) in enumerate(zip(marks.T, self._centres, strict=True)):
            centres[:, j] = np.interp(column, *centre)
        return Rows(np.ascontiguousarray(lines), np.ascontiguousarray(marks), centres)

    @cached_property
    def _mean_ranks(self) -> Array:
        """The marks in a gap. A category's gap is a level."""
        return np.array(
            [f.numbers.rank(np.array(np.nan)) if f.numbers else 0 for f, _ in self._marks]
        )

    @cached_property
    def _numbers(self) -> list[Numbers]:
        return [
            Numbers.side_by_side([f.numbers for f, g in self._lines if g == group and f.numbers])
            for group in ("line", "flag")
        ]

    @cached_property
    def _frequencies(self) -> list[Array]:
        return [_log_shares(np.asarray(f.shares)) for f, g in self._lines if g == "frequency"]

    @cached_property
    def _centres(self) -> list[tuple[Array, Array]]:
        """For each mark, c at the points between which it is linear."""
        result = []
        for feature, _ in self._marks:
            if feature.numbers:
                points, shares = feature.numbers.ranks, feature.numbers.shares
                means = np.abs(points[:, None] - points) @ shares
            else:  # The first point stands for every level that was never seen.
                shares = np.append(0.0, np.asarray(feature.shares))
                points, means = np.arange(-1.0, len(shares) - 1), 1 - shares
            result.append((points, means - shares @ means / 2))
        return result


def _log_shares(shares: Array) -> Array:
    """Return them standardised, but not magnified. Last comes a new level, as rare as any."""
    logs = np.log(np.maximum(np.append(shares, 0), shares[shares > 0].min()))
    logs -= shares @ logs[:-1]
    return logs / max(np.sqrt(shares @ logs[:-1] ** 2), 1)


def _take(groups: Sequence[tuple[Feature, str]], values: Array) -> Array:
    """Return a column with each group's values. All at once, since one row may have hundreds."""
    columns = np.asfortranarray(values[:, [feature.column for feature, _ in groups]], np.float64)
    for j, (feature, _) in enumerate(groups):
        if feature.part:
            columns[:, j] = feature.take(values)
    return columns
