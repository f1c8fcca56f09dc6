"""A column of unordered levels."""

from __future__ import annotations

import re
import reprlib
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._base.types import Array
from ..groups import Group, Levels
from ..reading import Cells, infinite_cell
from .base import Column

#: Text with more distinct values is no plain list of choices, as months or countries mostly are.
MANY_LEVELS = 50

#: Digits of one length from this up are codes, such as postcodes. Shorter ones may well be ages.
SHORTEST_CODE = 4

_CODE = re.compile(r"[^\W\d_]{1,20}[ _#.-]{0,2}\d[0-9A-Za-z_./-]*")
_COUNTRY_PREFIX = re.compile(r"^\+(?=\d{8,}$)")  # Of a telephone number.
_SIGNED_OR_DECIMAL = re.compile(r"-\d+|-?\d+(?:[.,]\d+)+")


@dataclass(frozen=True)
class Category(Column, tag="category"):
    """Its values are the levels' codes. Levels that the fit never saw get negative ones."""

    kind, has_levels = "category", True

    #: In the order of their codes. None is the gap.
    levels: tuple[Any, ...]
    #: Whether text is compared without its outer spaces and Unicode form, and without its case.
    trims: bool = False
    folds: bool = False

    @classmethod
    def infer(cls, cells: Cells) -> Category | None:
        if cells.categorical or cells.types == {"booleans"}:
            return cls(cells.name, tuple(sorted(cells.levels[0], key=_order)))
        return cls.of_text(cells) if cells.types == {"text"} else None

    @classmethod
    def of_text(cls, cells: Cells, min_count: int = 1) -> Category:
        """Return the levels that occur so often, each in its commonest spelling."""
        counts, totals = Counter[str](), Counter[str]()
        for text, count in cells.counts().items():
            counts[trim(text)] += count
        folds, spellings = len({fold(text) for text in counts}) > 1, dict[str, str]()
        for text in sorted(counts, key=lambda text: (-counts[text], text)):
            totals[spellings.setdefault(fold(text) if folds else text, text)] += counts[text]
        levels: list[Any] = [text for text, total in totals.items() if total >= min_count]
        levels = sorted(levels, key=_order) + [None] * bool(cells.gaps().any())
        return cls(cells.name, tuple(levels), trims=True, folds=folds)

    def read(self, cells: Cells) -> Array:
        levels, indices = cells.levels
        if np.inf in levels or -np.inf in levels:
            raise infinite_cell(self.name)
        if "numbers" in cells.types:
            self._require_digits(cells.values)
        new = dict[Any, int]()
        codes = [self._code(self._key(level), new) for level in levels]
        return np.array(codes, np.float64)[indices, None]

    def groups(self, values: Array) -> list[Group]:
        counts = np.bincount(values[:, 0].astype(int), minlength=len(self.levels))
        if np.count_nonzero(counts) < 2:
            return []
        shares = counts / len(values)
        return [Levels(shares, self.levels, alone=float(shares[counts == 1].sum()))]

    def _key(self, level: Any) -> Any:
        if not (self.trims and isinstance(level, str)):
            return level
        return (fold(level) if self.folds else trim(level)) or None

    def _code(self, key: Any, new: dict[Any, int]) -> int:
        """A reader may give the level "007" as 7 in another batch, or True as "true"."""
        if key in self._codes:
            return self._codes[key]
        if key is not None and not (isinstance(key, str) and "text" in self._types):
            number = _as_number(key)
            if number in self._codes_by_number:
                return self._codes_by_number[number]
            comparable = number is not None and self._codes_by_number
            if self._types and _type(key) not in self._types and not comparable:
                raise self.changed(min(self._types), f"{_type(key)} ({reprlib.repr(key)})")
        return new.setdefault(key, -1 - len(new))

    def _require_digits(self, cells: Array) -> None:
        if cells.dtype.kind != "f":
            cells = np.array([cell for cell in cells.tolist() if isinstance(cell, float)])
        if (np.abs(cells) > 2.0 ** (np.finfo(cells.dtype).nmant + 1)).any():
            raise ValueError(
                f"Column {self.name!r} has codes as floats too large to keep their last digits: "
                "read it as text, or as integers that allow gaps, such as pandas' Int64."
            )

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {self._key(level): code for code, level in enumerate(self.levels)}

    @cached_property
    def _codes_by_number(self) -> dict[float, int]:
        numbers = {_as_number(level): code for code, level in enumerate(self.levels)}
        return {number: code for number, code in numbers.items() if number is not None}

    @cached_property
    def _types(self) -> set[str]:
        return {_type(level) for level in self.levels if level is not None}


def trim(text: str) -> str:
    """Return the text without its outer spaces, in one Unicode form."""
    return unicodedata.normalize("NFKC", text).strip()


def fold(text: str) -> str:
    """Return it without its case as well."""
    return trim(text).casefold()


def are_digit_codes(cells: Cells) -> bool:
    """Return whether most of the text is digits alone, with a leading zero or of one length."""
    if cells.types != {"text"}:
        return False
    texts = [_COUNTRY_PREFIX.sub("00", text.strip()) for text in cells.sample]
    codes = [text for text in texts if text.isdecimal()]
    lengths = {len(code) for code in codes}
    padded = any(len(code) > 1 and code[0] == "0" for code in codes)
    even = len(lengths) == 1 and min(lengths) >= SHORTEST_CODE
    are_amounts = any(map(_SIGNED_OR_DECIMAL.fullmatch, texts))
    return len(codes) > len(texts) / 2 and (padded or even) and not are_amounts


def are_codes(cells: Cells) -> bool:
    """Return whether most of the text is codes, whose characters tell nothing."""
    lettered = sum(bool(_CODE.fullmatch(text.strip())) for text in cells.sample)
    return lettered > len(cells.sample) / 2 or are_digit_codes(cells)


def _as_number(level: Any) -> float | None:
    """Return the number that a level is or spells. A float32 stands for its shortest decimal."""
    if isinstance(level, str):
        if re.fullmatch(r"[-+]?\d{1,40}", text := fold(level)):
            return int(text)
        spelled = re.fullmatch(r"[-+]?\d*\.\d+", text)
        return float(text) if spelled else {"false": 0, "true": 1}.get(text)
    if isinstance(level, float) and float(single := np.float32(level)) == level:
        return float(str(single))
    return level


def _order(level: Any) -> tuple[Any, ...]:
    is_text = isinstance(level, str)
    return level is None, is_text, fold(level) if is_text else level, level


def _type(level: Any) -> str:
    return "text" if isinstance(level, str) else "numbers"
