"""A column of unordered levels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._base.types import Array
from ..groups import Group, Levels
from ..reading import Cells, infinite_cell
from .base import Column


@dataclass(frozen=True)
class Category(Column, tag="category"):
    """Its values are the levels' codes. Levels that the fit never saw get negative ones."""

    kind, has_levels = "category", True

    #: In the order of their codes. None is the gap.
    levels: tuple[Any, ...]

    @classmethod
    def infer(cls, cells: Cells) -> Category | None:
        if not (cells.categorical or cells.types in ({"text"}, {"booleans"})):
            return None
        return cls(cells.name, tuple(sorted(set(cells.levels[0]), key=_order)))

    def read(self, cells: Cells) -> Array:
        levels, indices = cells.levels
        if np.inf in levels or -np.inf in levels:
            raise infinite_cell(self.name)
        new = [level for level in dict.fromkeys(levels) if level not in self._codes]
        if others := _types(new) - self._types:
            raise self.changed(min(self._types), min(others))
        new_codes = {level: -1 - i for i, level in enumerate(new)}
        codes = [self._codes.get(level, new_codes.get(level)) for level in levels]
        return np.array(codes, np.float64)[indices, None]

    def groups(self, values: Array) -> list[Group]:
        counts = np.bincount(values[:, 0].astype(int), minlength=len(self.levels))
        return [Levels(counts / len(values), self.levels)] if np.count_nonzero(counts) > 1 else []

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _types(self) -> set[str]:
        return _types(self.levels)


def _order(level: Any) -> tuple[bool, bool, Any]:
    return level is None, isinstance(level, str), level


def _types(levels: Any) -> set[str]:
    return {"text" if isinstance(a, str) else "numbers" for a in levels if a is not None}
