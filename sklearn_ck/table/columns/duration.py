"""A column of durations, or of times of day."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.types import Array
from ..groups import Group
from ..quantity import quantity_groups
from ..reading import Cells
from .base import Column


@dataclass(frozen=True)
class Duration(Column, tag="duration"):
    """Its values are seconds."""

    kind = "duration"

    @classmethod
    def infer(cls, cells: Cells) -> Duration | None:
        return cls(cells.name) if cells.types == {"durations"} and not cells.categorical else None

    def read(self, cells: Cells) -> Array:
        if others := cells.types - {"durations"}:
            raise self.changed("durations", min(others))
        return cells.numbers()[:, None]

    def groups(self, values: Array) -> list[Group]:
        return quantity_groups(values[:, 0])
