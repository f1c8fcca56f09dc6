"""A column that tells nothing of new rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..._base.types import Array
from ..groups import Group
from ..reading import Cells
from .base import Column


@dataclass(frozen=True)
class Ignored(Column, tag="ignored"):
    """An empty column, or one of keys: levels that never repeat. Nothing of its cells is stored."""

    kind = "ignored"

    @classmethod
    def infer(cls, cells: Cells) -> Ignored | None:
        if not cells.types:
            return cls(cells.name)
        if cells.categorical or cells.types == {"text"}:
            counts = cells.counts()
            if len(counts) > 2 and max(counts.values()) == 1:
                return cls(cells.name)
        return None

    def read(self, cells: Cells) -> Array:
        return np.zeros((len(cells), 0))

    def groups(self, values: Array) -> list[Group]:
        return []
