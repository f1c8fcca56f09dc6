"""A column of numbers."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace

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

#: A number with the decimal mark {point}. Accountants put a negative one in brackets.
_NUMBER = r"""
    (?P<minus> [-−–(] | [{currency}]\ ?[-−–(] )? \+? (?:[{currency}]\ ?)?
    (?P<whole> [1-9]\d{{0,2}} (?:[{comma}\ '’]\d{{3}})+ | [1-9]\d? (?:,\d\d)+ ,\d{{3}} | \d* )
    (?: [{point}] (?P<fraction> \d* ) )? (?<![^\d.,]) (?P<exponent> [eE][-+]?\d+ )?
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
        units = {mark: _count_units(texts, mark) for mark in _PATTERNS}
        mark = max(units, key=lambda mark: units[mark].total())
        unit = max(units[mark], key=units[mark].__getitem__, default="")
        needs_unit = bool(units[mark][""] and _SIGN.sub("", unit))
        column = cls(cells.name, mark, unit, needs_unit)
        suits, others = column.suits(cells), set(units[mark]) - {unit, unit if needs_unit else ""}
        numeric = units[mark].total() > (1 - FEW_ROWS) * sum(cells.sample.values())
        if 0 < len(others) < MAX_UNITS and (suits or (numeric and len(texts) > MANY_LEVELS)):
            outcome = f"those not in {unit!r} are gaps" if suits else "it is not read as numbers"
            warn(
                f"Column {cells.name!r} mixes the units {sorted({unit, *others})}, so {outcome}: "
                "convert its cells to one unit."
            )
        return column if suits else None

    @property
    def format(self) -> str:
        return ", ".join(filter(None, [self.unit, "decimal comma" * (self.decimal_mark == ",")]))

    def parse(self, texts: list[str]) -> Array:
        units = {self.unit} if self.needs_unit else {self.unit, ""}
        found = (_split(text, self.decimal_mark) for text in texts)
        return np.array([value if unit in units or value == 0 else np.nan for value, unit in found])

    def read(self, cells: Cells) -> Array:
        return self.numbers(cells)[:, None]

    def groups(self, values: Array) -> list[Group]:
        log_prior = SERIAL_PRIOR * _is_serial(values[:, 0])
        return [replace(group, log_prior=log_prior) for group in quantity_groups(values[:, 0])]


def _split(text: str, decimal_mark: str) -> tuple[float, str | None]:
    """Return the number that the text spells and its unit, or NaN and None."""
    match = _PATTERNS[decimal_mark].fullmatch(text)
    minus, whole, fraction, exponent, unit = match.groups("") if match else [""] * 5
    if not (whole or fraction) or minus.endswith("(") != text.endswith(")"):
        return np.nan, None
    whole = whole if whole.isdecimal() else re.sub(r"\D", "", whole)
    if sign := _SIGN.search(text):
        unit = sign[0] + unit.replace(sign[0], "").strip()
    return float(f"{'-' * bool(minus)}{whole}.{fraction}{exponent}"), unit and _fold_unit(unit)


def _fold_unit(unit: str) -> str:
    """KG is kg and days is day, but MW is not mW, and ms is not m."""
    unit = unit if unit.startswith("M") and len(unit) == 2 else unit.lower()
    return unit.removesuffix("s") if unit[-4:].isalpha() and len(unit) > 3 else unit


def _count_units(texts: list[tuple[str, int]], decimal_mark: str) -> Counter[str]:
    """Return how many cells have each unit. A zero needs none."""
    counts = Counter[str]()
    for text, count in texts:
        value, unit = _split(text, decimal_mark)
        if unit is not None and value != 0:
            counts[unit] += count
    return counts


def _is_serial(cells: Array) -> bool:
    """Return whether these are whole numbers that never repeat, where chance gives five pairs."""
    values = np.unique(cells)
    whole = len(values) == len(cells) and not (values % 1).any()
    return bool(whole and len(values) ** 2 / 10 > np.ptp(values))
