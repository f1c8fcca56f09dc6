"""A column of numbers."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..._base.types import Array
from ..groups import Group
from ..quantity import quantity_groups
from ..reading import Cells
from .base import Column

#: The log prior weight of a column that numbers the rows. It is mostly an id, and new rows lie
#: beyond it.
SERIAL_PRIOR = -3.0


@dataclass(frozen=True)
class Number(Column, tag="number"):
    """Integers, floats and decimals."""

    kind = "number"

    @classmethod
    def infer(cls, cells: Cells) -> Number | None:
        return cls(cells.name) if cells.types == {"numbers"} and not cells.categorical else None

    def read(self, cells: Cells) -> Array:
        if others := cells.types - {"numbers", "booleans"}:
            raise self.changed("numbers", min(others))
        return cells.numbers()[:, None]

    def groups(self, values: Array) -> list[Group]:
        log_prior = SERIAL_PRIOR * _is_serial(values[:, 0])
        return [replace(group, log_prior=log_prior) for group in quantity_groups(values[:, 0])]


def _is_serial(cells: Array) -> bool:
    """Return whether these are whole numbers that never repeat, where chance gives five pairs."""
    values = np.unique(cells)
    whole = len(values) == len(cells) and not (values % 1).any()
    return bool(whole and len(values) ** 2 / 10 > np.ptp(values))
