"""A column of dates or timestamps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from ..._base.types import Array
from ..groups import Group
from ..quantity import quantity_groups, time_groups
from ..reading import Cells
from .category import MANY_LEVELS
from .date_formats import (
    ISO,
    guess_formats,
    has_zone,
    is_date_like,
    parse_dates,
    share_read_cell_by_cell,
    with_day_and_month_swapped,
)
from .parsed import FEW_ROWS, Parsed, spellings

DAY = 86_400

#: The parts of the calendar, and their periods in days.
CALENDAR = {"hour": 1, "weekday": 7, "day_of_month": 31, "day_of_year": 365}


@dataclass(frozen=True)
class Date(Parsed, tag="date"):
    """Its values are the seconds since 1970 in UTC, and then the parts of the calendar."""

    kind, types = "date", ("dates",)

    #: The format of its text. Where the fit had typed dates, later text is read as ISO 8601.
    text_format: str | None = None
    #: Whether its times have a zone. None takes both, and those without one for UTC.
    zoned: bool | None = None

    @classmethod
    def infer(cls, cells: Cells) -> Date | None:
        if not cls.may_hold(cells):
            return None
        if "text" not in cells.types:
            return cls(cells.name, zoned=any(cells.zones))
        texts = [text for text, _ in spellings(cells) if is_date_like(text)]
        if "dates" not in cells.types and len(texts) <= max(len(cells.sample) / 2, 1):
            return None
        formats = guess_formats(texts) if texts else []
        read = {format: ~np.isnan(parse_dates(texts, format)) for format in formats}
        column = cls(cells.name, best := max(read, key=lambda f: read[f].sum(), default=None))
        if not column.suits(cells):
            if len(texts) > MANY_LEVELS and share_read_cell_by_cell(texts) >= 1 - FEW_ROWS:
                raise column._unclear("in no one format that can be told from them", texts[0])
            return None
        if best is None:
            in_iso = compress(texts, ~np.isnan(column.parse(texts))) if texts else ()
            return replace(column, zoned=any(cells.zones) or any(map(has_zone, in_iso)))
        example, other = texts[read[best].argmax()], with_day_and_month_swapped(best)
        if other and np.sum(~np.isnan(parse_dates(texts, other))) >= read[best].sum():
            raise column._unclear("whose day and month can be read both ways", example)
        return replace(column, zoned=has_zone(example))

    @property
    def format(self) -> str:
        return self.text_format or ""

    def parse(self, texts: list[str]) -> Array:
        seconds = parse_dates(texts, self.text_format or ISO)
        self._require_zones({has_zone(texts[i]) for i in np.flatnonzero(~np.isnan(seconds))})
        return seconds

    def read(self, cells: Cells) -> Array:
        seconds = self.numbers(cells)
        self._require_zones(cells.zones)
        return with_calendar(seconds)

    def _require_zones(self, zones: set[bool]) -> None:
        if self.zoned is not None and zones - {self.zoned}:
            then, now = ("with", "without") if self.zoned else ("without", "with")
            raise ValueError(
                f"Column {self.name!r} has times {now} a time zone, where the fit has some {then} "
                "one: give all of them a zone, or none. In pandas, see dt.tz_localize."
            )

    def _unclear(self, why: str, example: str) -> ValueError:
        return ValueError(
            f"Column {self.name!r} has dates {why}, such as {example!r}: convert it with "
            "pd.to_datetime(column, format=...). If they are no dates, name it in "
            "categorical_features."
        )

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
