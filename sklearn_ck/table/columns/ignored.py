"""A column that tells nothing of new rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..._base.types import Array
from ..groups import Group
from ..reading import Cells
from .base import Column
from .category import are_codes, fold


@dataclass(frozen=True)
class Ignored(Column, tag="ignored"):
    """An empty column, or one of keys, which never repeat. Nothing of its cells is stored."""

    kind = "ignored"

    @classmethod
    def infer(cls, cells: Cells) -> Ignored | None:
        if not (cells.categorical or cells.types <= {"text"}):
            return None
        if not (counts := cells.counts()):
            return cls(cells.name)
        if len(counts) <= 2 or max(counts.values()) > 1:
            return None
        return cls(cells.name) if cells.categorical or _are_keys(cells) else None

    def read(self, cells: Cells) -> Array:
        return np.zeros((len(cells), 0))

    def groups(self, values: Array) -> list[Group]:
        return []


def _are_keys(cells: Cells) -> bool:
    """Return whether distinct texts differ in more than spelling, and are codes or single words."""
    texts = {fold(text) for text in cells.sample}
    n_words = sum(text.isascii() and len(text.split(maxsplit=1)) == 1 for text in texts)
    return len(texts) > len(cells.sample) / 2 and (n_words > len(texts) / 2 or are_codes(cells))
