"""What numbers, dates and durations share: their cells come typed, or as text that spells them."""

from __future__ import annotations

import re
import reprlib
import unicodedata
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..._base.types import Array
from ..reading import LARGEST, Cells, infinite_cell
from .base import Column

#: No number or date takes more characters, so longer text is never parsed.
MAX_SPELLING = 64

#: This share of the rows may be strays. More are a second format or unit, or levels of their own.
FEW_ROWS = 0.1

#: Marks such as "n/a" may fill any number of rows, if they are this share of the distinct values.
FEW_VALUES = 0.2

#: A spreadsheet's error, such as #DIV/0!, counts as having no digit.
_DIGIT = re.compile(r"(?!\s*#[A-Z]+/0)\D*\d")

#: A power or a footnote, of which the plain Unicode form would make a further digit.
_RAISED = re.compile(r"\d[¹²³⁰⁴-⁹₀-₉]")


@dataclass(frozen=True)
class Parsed(Column):
    """A column of quantities. Text that does not spell one is a gap."""

    #: The types of cell that need no parsing. The first is what the column is said to hold.
    types: ClassVar[tuple[str, ...]]

    @abstractmethod
    def parse(self, texts: list[str]) -> Array:
        """Return what some `spellings` stand for, or NaN."""

    def numbers(self, cells: Cells) -> Array:
        """Return a number for each cell, with NaN in the gaps."""
        if others := cells.types - {"text", *self.types}:
            raise self.changed(self.types[0], min(others))
        if "text" not in cells.types:
            return cells.numbers()
        levels, places = cells.levels
        values, digits = self._values(levels), _have_digits(levels)
        if np.isinf(values).any():
            raise infinite_cell(self.name)
        strays = (digits & np.isnan(values))[places]
        if strays.sum() > digits[places].sum() / 2:
            spelled = f" ({self.format})" if self.format else ""
            raise ValueError(
                f"Column {self.name!r} held {self.types[0]}{spelled} at fit, and most of its cells "
                f"cannot be read so, such as {reprlib.repr(levels[places[strays.argmax()]])}: "
                "spell them as at fit, or convert them, as with pd.to_numeric or pd.to_datetime."
            )
        return values.clip(-LARGEST, LARGEST)[places]

    def unreadable(self, cells: Cells) -> Array:
        if "text" not in cells.types:
            return super().unreadable(cells)
        levels, places = cells.levels
        return np.isnan(self._values(levels))[places] & ~cells.gaps()

    def suits(self, cells: Cells) -> bool:
        """Return whether it reads all but a few of the cells."""
        levels, counts = list(cells.sample), np.array(list(cells.sample.values()))
        read, digits = ~np.isnan(self._values(levels)), _have_digits(levels)
        few_strays = counts @ (digits & ~read) <= max(FEW_ROWS * (counts @ digits), 1)
        few_marks = counts @ ~digits <= FEW_ROWS * counts.sum() or np.mean(~digits) <= FEW_VALUES
        return bool(read.mean() > 0.5 and few_strays and few_marks)

    @classmethod
    def may_hold(cls, cells: Cells) -> bool:
        """Return whether the types of the cells allow this kind."""
        if cells.categorical or not cells.types <= {"text", cls.types[0]}:
            return False
        return cls.types[0] in cells.types or bool(spellings(cells))

    def _values(self, levels: list[Any]) -> Array:
        values = np.array([None if isinstance(a, str) else a for a in levels], np.float64)
        if texts := {i: text for i, level in enumerate(levels) if (text := _spelling(level))}:
            values[list(texts)] = self.parse(list(texts.values()))
        return values


def spellings(cells: Cells) -> list[tuple[str, int]]:
    """Return a sample of the text that may spell a quantity, and how often each occurs."""
    counts = cells.sample if "text" in cells.types else {}
    return [(text, count) for level, count in counts.items() if (text := _spelling(level))]


def _spelling(level: Any) -> str | None:
    """Return short text that has a digit, in its plain Unicode form."""
    if not isinstance(level, str) or len(text := level.strip()) > MAX_SPELLING:
        return None
    if not text.isascii() and _RAISED.search(text):
        return None
    return unicodedata.normalize("NFKC", text) if _DIGIT.match(text) else None


def _have_digits(levels: list[Any]) -> Array:
    return np.array(
        [bool(_DIGIT.match(a)) if isinstance(a, str) else a is not None for a in levels]
    )
