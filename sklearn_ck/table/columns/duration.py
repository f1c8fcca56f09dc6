"""A column of durations, or of times of day."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from ..._base.types import Array
from ..groups import Group
from ..quantity import quantity_groups
from ..reading import Cells
from .parsed import Parsed

#: As clocks, Python and pandas spell them: 14:05, 2:05:09 PM, 1 day, 2:05:09 and 3 days.
_CLOCK = re.compile(
    r"(?:(-?\d+) days?,? ?\+?)?(?:(-)?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([ap])m)?)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Duration(Parsed, tag="duration"):
    """Its values are seconds."""

    kind, types = "duration", ("durations",)

    @classmethod
    def infer(cls, cells: Cells) -> Duration | None:
        column = cls(cells.name)
        suits = cls.may_hold(cells) and ("text" not in cells.types or column.suits(cells))
        return column if suits else None

    def parse(self, texts: list[str]) -> Array:
        return np.array([_seconds(text) for text in texts])

    def read(self, cells: Cells) -> Array:
        return self.numbers(cells)[:, None]

    def groups(self, values: Array) -> list[Group]:
        return quantity_groups(values[:, 0])


def _seconds(text: str) -> float:
    if not (match := _CLOCK.fullmatch(text)):
        return np.nan
    days, minus, hour, minutes, seconds, half = match.groups("")
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour or 0)
    clock = 3600 * hours + 60 * int(minutes or 0) + float(seconds or 0)
    return 86_400 * int(days or 0) + (-clock if minus else clock)
