"""A column of dates or timestamps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..._base.types import Array
from ..groups import Group
from ..quantity import quantity_groups, time_groups
from ..reading import Cells
from .base import Column

DAY = 86_400

#: The parts of the calendar, and their periods in days.
CALENDAR = {"hour": 1, "weekday": 7, "day_of_month": 31, "day_of_year": 365}


@dataclass(frozen=True)
class Date(Column, tag="date"):
    """Its values are the seconds since 1970 in UTC, and then the parts of the calendar."""

    kind = "date"

    @classmethod
    def infer(cls, cells: Cells) -> Date | None:
        return cls(cells.name) if cells.types == {"dates"} and not cells.categorical else None

    def read(self, cells: Cells) -> Array:
        if others := cells.types - {"dates"}:
            raise self.changed("dates", min(others))
        return with_calendar(cells.numbers())

    def groups(self, values: Array) -> list[Group]:
        """A part of the calendar counts if the dates span more than its period."""
        groups, span = time_groups(values[:, 0]), np.ptp(values[~np.isnan(values[:, 0]), 0])
        for source, (part, days) in enumerate(CALENDAR.items(), start=1):
            if span > days * DAY:
                groups += quantity_groups(values[:, source], source, f" {part}")
        return groups


def with_calendar(seconds: Array) -> Array:
    """Return a column of the `seconds`, and one for each part of the calendar."""
    days = (np.nan_to_num(seconds) // DAY).astype(np.int64).astype("M8[D]")
    into = [(days - days.astype(period)).astype(int) for period in ("M8[M]", "M8[Y]")]
    values = np.column_stack([seconds, seconds % DAY / 3600, (seconds // DAY + 3) % 7, *into])
    values[np.isnan(seconds)] = np.nan
    return values
