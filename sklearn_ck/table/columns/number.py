"""A column of numbers."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ..._base.types import Array
from ..._base.warn import warn
from ..groups import Group
from ..quantity import quantity_groups
from ..reading import Cells
from .category import MANY_LEVELS, are_digit_codes
from .parsed import FEW_ROWS, Parsed, spellings

#: The log prior weight of a column that numbers the rows. It is mostly an id, and new rows lie
#: beyond it.
SERIAL_PRIOR = -3.0

#: More endings than this are not units, but words: the streets of addresses, say.
MAX_UNITS = 5

_CURRENCY = "$¢-¥֏؋৳฿៛\u20a0-\u20cf"

#: A number with the decimal mark {point}. Accountants put a negative one in brackets, or its minus
#: sign behind it.
_NUMBER = r"""
    (?P<minus> [-−–(] | [{currency}]\ ?[-−–(] )? \+? (?:[{currency}]\ ?)?
    (?P<whole> [1-9]\d{{0,2}} (?:[{comma}\ '’]\d{{3}})+ | [1-9]\d? (?:,\d\d)+ ,\d{{3}} | \d* )
    (?: [{point}] (?P<fraction> \d* ) )? (?P<exponent> [eE][-+]?\d+ )? (?P<behind> (?<=\d)- $ )?
    \ ? (?P<unit> (?:[^\W\d_]|[%‰°"'{currency}]) [^\d)]* [23]? )? \)?
"""
_PATTERNS = {
    point: re.compile(_NUMBER.format(point=point, comma=comma, currency=_CURRENCY), re.VERBOSE)
    for point, comma in (".,", ",.")
}
_SIGN = re.compile(f"[{_CURRENCY}]")


@dataclass(frozen=True)
class Number(Parsed, tag="number"):
    """Integers, floats and decimals, and text that spells them."""

    kind, types = "number", ("numbers", "booleans")

    decimal_mark: str = "."
    #: The currency sign and what follows the number.
    unit: str = ""
    #: Whether text without the unit is a stray, as 900 is among 1.2k and 3.4k.
    needs_unit: bool = False

    @classmethod
    def infer(cls, cells: Cells) -> Number | None:
        if not cls.may_hold(cells):
            return None
        if "text" not in cells.types:
            return cls(cells.name)
        if are_digit_codes(cells):
            return None
        texts = spellings(cells)
        by_mark = {mark: _count_units(texts, mark) for mark in _PATTERNS}
        mark, units = max(by_mark.items(), key=lambda pair: pair[1].total())
        n_typed = sum(
            n for level, n in cells.sample.items() if level and not isinstance(level, str)
        )
        units += Counter({"": n_typed})
        # People leave out a currency sign, and mean the same.
        bare = 0 if any(map(_SIGN.fullmatch, units)) else units[""]
        unit = max(units, key=lambda unit: units[unit] if unit else bare, default="")
        column = cls(cells.name, mark, unit, needs_unit=bool(bare and unit))
        if n_typed and column.needs_unit:  # They would be read as if they had it.
            return None
        suits = column.suits(cells)
        if suits or len(texts) > MANY_LEVELS:
            _warn_if_mixed(column, texts, suits)
        return column if suits else None

    @property
    def format(self) -> str:
        return ", ".join(filter(None, [self.unit, "decimal comma" * (self.decimal_mark == ",")]))

    def parse(self, texts: list[str]) -> Array:
        units = {_fold_unit(self.unit)} | (set() if self.needs_unit else {""})
        found = (_split(text, self.decimal_mark) for text in texts)
        return np.array(
            [
                x if _fold_unit(unit) in units or (x, unit) == (0, "") else np.nan
                for x, unit in found
            ]
        )

    def read(self, cells: Cells) -> Array:
        return self.numbers(cells)[:, None]

    def groups(self, values: Array) -> list[Group]:
        log_prior = SERIAL_PRIOR * _is_serial(values[:, 0])
        return [replace(group, log_prior=log_prior) for group in quantity_groups(values[:, 0])]


def _split(text: str, decimal_mark: str) -> tuple[float, str]:
    """Return the number that the text spells and its unit, or NaN."""
    match = _PATTERNS[decimal_mark].fullmatch(text)
    minus, whole, fraction, exponent, behind, unit = match.groups("") if match else [""] * 6
    if not (whole or fraction) or minus.endswith("(") != text.endswith(")"):
        return np.nan, ""
    whole = whole if whole.isdecimal() else re.sub(r"\D", "", whole)
    if sign := _SIGN.search(text):
        unit = sign[0] + unit.replace(sign[0], "").strip()
    return float(f"{'-' * bool(minus or behind)}{whole}.{fraction}{exponent}"), unit


@lru_cache(maxsize=256)
def _fold_unit(unit: str) -> str:
    """KG is kg and days is day, but MW is not mW, Gb is not GB, and ms is not m."""
    unit = unit if re.match("M(.$|[A-Z][a-z])|[GT]b", unit) else unit.lower()
    return unit.removesuffix("s") if unit[-4:].isalpha() and len(unit) > 3 else unit


def _count_units(texts: list[tuple[str, int]], decimal_mark: str) -> Counter[str]:
    """Return how many cells have each unit, under its first spelling. A zero needs none."""
    counts, spelled = Counter[str](), dict[str, str]()
    for text, count in texts:
        value, unit = _split(text, decimal_mark)
        if abs(value) > 0:
            counts[spelled.setdefault(_fold_unit(unit), unit)] += count
    return counts


def _warn_if_mixed(column: Number, texts: list[tuple[str, int]], is_taken: bool) -> None:
    """Say so if cells are lost that are numbers in another unit, or with the other decimal mark."""
    values = column.parse([text for text, _ in texts])
    lost = [pair for pair, value in zip(texts, values, strict=True) if np.isnan(value)]
    units = _count_units(lost, ".") | _count_units(lost, ",")
    n_strays = sum(count for _, count in lost) - units.total()
    if 0 < len(units) < MAX_UNITS and n_strays <= FEW_ROWS * sum(count for _, count in texts):
        found = sorted({column.unit, *units})
        what = f"the units {found}" if len(found) > 1 else "decimal points and decimal commas"
        outcome = f"cells such as {lost[0][0]!r} are gaps" if is_taken else "it is no number"
        warn(f"Column {column.name!r} mixes {what}, so {outcome}: spell all of its cells alike.")


def _is_serial(cells: Array) -> bool:
    """Return whether these are whole numbers that never repeat, where chance gives five pairs."""
    values = np.unique(cells)
    whole = len(values) == len(cells) and not (values % 1).any()
    return bool(whole and len(values) ** 2 / 10 > np.ptp(values))
