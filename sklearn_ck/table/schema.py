"""What each column of a table is, as a fit found it, and reading later rows in the same way."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._base.types import Array, MatrixLike
from .._base.warn import warn
from .._stored.formats import State, Versioned
from .numbers import Numbers
from .reading import Cells, read

_DAY = 86_400

#: Larger numbers are read as this, so that their differences stay finite.
_LARGEST = 1e305

#: Each part of the calendar, as a function of the seconds since 1970, and its period in days.
_CALENDAR = {
    "hour": (lambda t: t % _DAY / 3600, 1),
    "weekday": (lambda t: (t // _DAY + 3) % 7, 7),
    "day_of_month": (lambda t: _days_into("M", t), 31),
    "day_of_year": (lambda t: _days_into("Y", t), 365),
}

#: Text with more distinct values than this, nearly all numbers or dates, was meant as those.
_MANY_LEVELS = 50
_FIGURES = re.compile(r"[\s(+\-−.$€£]*\d[\d\s,.:/%)+\-$€£eETZ]*")


@dataclass(frozen=True)
class Column(Versioned):
    """An input column: "numbers", "dates", "durations", a "category", or "empty"."""

    name: str
    kind: str
    #: A category's values in their order. None is the gap.
    levels: tuple[Any, ...] = ()

    @classmethod
    def of(cls, cells: Cells) -> Column:
        """Decide what a column is."""
        kinds = cells.kinds()
        if not kinds:
            return cls(cells.name, "empty")
        if not cells.categorical and len(kinds) > 1:
            raise ValueError(
                f"Column {cells.name!r} mixes {' and '.join(sorted(kinds))}: give it one type, "
                "with NaN or None in its gaps, or name it in categorical_features."
            )
        if not (cells.categorical or kinds & {"text", "booleans"}):
            return cls(cells.name, kinds.pop())
        levels = set(cells.levels()[0])
        if not cells.categorical and len(levels) > _MANY_LEVELS and _spell_figures(levels):
            warn(
                f"Column {cells.name!r} holds numbers or dates as text, so its {len(levels):,} "
                "values count as unrelated categories, or as ids if none repeats: convert it, or "
                "name it in categorical_features if they are codes."
            )
        order = sorted(levels, key=lambda level: (level is None, isinstance(level, str), level))
        return cls(cells.name, "category", tuple(order))

    def values(self, cells: Cells) -> Array:
        """Return numbers, seconds or a category's codes. Levels never seen get negative ones."""
        if self.kind == "numbers" and cells.values.dtype.kind in "fiub":
            return cells.values
        if self.kind == "empty":
            return np.full(len(cells.values), np.nan)
        if self.kind != "category":
            if others := cells.kinds() - {self.kind, "booleans" if self.kind == "numbers" else ""}:
                raise self._changed(cells, self.kind, min(others))
            return cells.numbers()
        levels, indices = cells.levels()
        if np.inf in levels or -np.inf in levels:
            raise _infinite(cells)
        new = {level: 0 for level in levels if level not in self._codes}
        if (kinds := {_kind(level) for level in new if level is not None}) - self._level_kinds:
            raise self._changed(cells, min(self._level_kinds), min(kinds - self._level_kinds))
        new = {level: -1 - i for i, level in enumerate(new)}
        return np.array([self._codes.get(a, new.get(a)) for a in levels], np.float64)[indices]

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _level_kinds(self) -> set[str]:
        return {_kind(level) for level in self.levels if level is not None}

    def __getstate__(self) -> State:
        caches = "_codes", "_level_kinds"  # skops cannot store a dictionary with None as a key.
        return {key: v for key, v in super().__getstate__().items() if key not in caches}

    @staticmethod
    def _changed(cells: Cells, then: str, now: str) -> ValueError:
        return ValueError(
            f"Column {cells.name!r} held {then} at fit, and holds {now} now: convert it, with NaN "
            "or None in its gaps. In pandas, see to_numeric, to_datetime and astype."
        )


@dataclass(frozen=True)
class Feature(Versioned):
    """A column, or one `part` of a date's calendar, that tells rows apart."""

    column: int
    part: str = ""
    #: Its distribution if it is a number, and otherwise each level's share of the rows.
    numbers: Numbers | None = None
    shares: Array | None = None
    #: Whether it numbers the rows, as an id or an index of time does.
    serial: bool = False

    def take(self, values: Array) -> Array:
        """Return its own values from all of a table's."""
        column = values[:, self.column]
        return _CALENDAR[self.part][0](column) if self.part else column


def values_of(columns: list[Column], cells: list[Cells]) -> Array:
    """Return a table as a matrix of floats."""
    values = np.empty((len(cells[0].values), len(cells)), order="F")
    for j, (column, given) in enumerate(zip(columns, cells, strict=True)):
        values[:, j] = column.values(given)
    if (infinite := np.isinf(values).any(axis=0)).any():
        raise _infinite(cells[infinite.argmax()])
    return values.clip(-_LARGEST, _LARGEST, out=values)


def later_values(estimator: Any, columns: list[Column], X: MatrixLike) -> Array:
    """Return `values_of` a table that comes after the fit which found the `columns`."""
    categories = {j for j, column in enumerate(columns) if column.kind == "category"}
    cells = read(estimator, X, reset=False, categories=categories)
    then, now = [column.name for column in columns], [column.name for column in cells]
    # scikit-learn has compared only names that are strings. An array's are x0, x1 and so on.
    if then != now and [f"x{j}" for j in range(len(now))] not in (then, now):
        raise ValueError(f"X has the columns {now}: pass those seen at fit, {then}, in order.")
    return values_of(columns, cells)


def features_of(columns: list[Column], values: Array, repeated: bool = False) -> list[Feature]:
    """Describe the training rows. Constant columns, and levels that never repeat, give nothing.

    If the rows stand for `repeated` ones, every level repeats.
    """
    features = []
    for j, (column, cells) in enumerate(zip(columns, values.T, strict=True)):
        if column.kind == "category":
            counts = np.bincount(cells.astype(int), minlength=len(column.levels))
            named = counts[: len(counts) - (column.levels[-1] is None)]
            if np.count_nonzero(counts) > 1 and (repeated or named.max() > 1 or len(named) <= 2):
                features.append(Feature(j, shares=counts / len(cells)))
        elif numbers := Numbers.of(cells):
            serial = column.kind == "numbers" and _is_serial(cells)
            features.append(Feature(j, numbers=numbers, serial=serial))
            times = cells[~np.isnan(cells)]
            for part, (of, days) in _CALENDAR.items() if column.kind == "dates" else ():
                if np.ptp(times) > days * _DAY and (cycle := Numbers.of(of(times))):
                    features.append(Feature(j, part, cycle))
    return features


def _is_serial(cells: Array) -> bool:
    """Return whether these are whole numbers that never repeat, where chance gives five pairs."""
    values = np.unique(cells)
    whole = len(values) == len(cells) and not (values % 1).any()
    return bool(whole and len(values) ** 2 / 10 > np.ptp(values))


def _days_into(unit: str, seconds: Array) -> Array:
    days = (np.nan_to_num(seconds) // _DAY).astype(np.int64).astype("M8[D]")
    return np.where(np.isnan(seconds), np.nan, (days - days.astype(f"M8[{unit}]")).astype(int))


def _infinite(cells: Cells) -> ValueError:
    return ValueError(f"Column {cells.name!r} contains infinity: make it NaN, or a number.")


def _kind(level: Any) -> str:
    return "text" if isinstance(level, str) else "numbers"


def _spell_figures(levels: set[Any]) -> bool:
    spelled = sum(isinstance(a, str) and bool(_FIGURES.fullmatch(a)) for a in levels)
    return spelled > 0.9 * len(levels)
