"""A column of durations, or of times of day."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from ..._base.types import Array
from ..groups import Group
from ..quantity import quantity_groups
from ..reading import Cells
from .parsed import Parsed, spellings

#: As clocks, Python and pandas spell them: 14:05, 2:05:09 PM, 1 day, 2:05:09 and 3 days.
_CLOCK = re.compile(
    r"(?:(-?\d+) days?,? ?\+?)?(?:(-)?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([ap])m)?)?",
    re.IGNORECASE,
)
_TWO_PARTS = re.compile(r"(\d\d?):\d\d")
_THREE_PARTS = re.compile(r"(\d+):\d\d:\d\d")


@dataclass(frozen=True)
class Duration(Parsed, tag="duration"):
    """Its values are seconds."""

    kind, types = "duration", ("durations",)

    #: Whether 58:30 is minutes and seconds, as it is beside 1:02:10.
    omits_hours: bool = False

    @classmethod
    def infer(cls, cells: Cells) -> Duration | None:
        if not cls.may_hold(cells):
            return None
        if "text" not in cells.types:
            return cls(cells.name)
        column = cls(cells.name, _omit_hours([text for text, _ in spellings(cells)]))
        return column if column.suits(cells) else None

    @property
    def format(self) -> str:
        return "[h:]mm:ss" if self.omits_hours else ""

    def parse(self, texts: list[str]) -> Array:
        if self.omits_hours:
            texts = [f"0:{text:0>5}" if _TWO_PARTS.fullmatch(text) else text for text in texts]
        return np.array([_seconds(text) for text in texts])

    def read(self, cells: Cells) -> Array:
        return self.numbers(cells)[:, None]

    def groups(self, values: Array) -> list[Group]:
        return quantity_groups(values[:, 0])


def _omit_hours(texts: list[str]) -> bool:
    """Return whether clocks of two parts pass 24 but not 59, while those of three stay in a day."""
    short, long = (
        [int(match[1]) for match in map(pattern.fullmatch, texts) if match]
        for pattern in (_TWO_PARTS, _THREE_PARTS)
    )
    return bool(short and long) and max(long) < 24 < max(short) < 60


def _seconds(text: str) -> float:
    if not (match := _CLOCK.fullmatch(text)):
        return np.nan
    days, minus, hour, minutes, seconds, half = match.groups("")
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour or 0)
    clock = 3600 * hours + 60 * int(minutes or 0) + float(seconds or 0)
    return 86_400 * int(days or 0) + (-clock if minus else clock)
