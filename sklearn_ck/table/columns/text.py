"""A column of free text, or of many levels whose spelling tells something."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.memory import require_memory
from ..._base.types import Array
from ..groups import Group
from ..reading import Cells
from ..words import MAX_CHARACTERS, MAX_TEXTS, Vocabulary, Words
from .base import Column
from .category import MANY_LEVELS, Category, are_codes, fold

#: In a short table, text with more distinct values than this share of its cells counts as many.
MOSTLY_DISTINCT = 0.9

#: The label of the level that stands for all cells that occur once, and for new ones.
RARE = "(rare)"


@dataclass(frozen=True)
class Text(Column, tag="text"):
    """Its values are a level's code, and then the components of its words."""

    kind, has_levels = "text", True

    #: The levels that repeat. No cell that occurs once is stored.
    category: Category
    #: Whether some training cells occur once.
    has_rare: bool
    vocabulary: Vocabulary

    @classmethod
    def infer(cls, cells: Cells) -> Text | None:
        if cells.categorical or cells.types != {"text"} or are_codes(cells):
            return None
        cells = _heads(cells)
        folded = cells.map(lambda text: text and fold(text))
        counts = folded.counts()
        if len(counts) <= min(MANY_LEVELS, max(MOSTLY_DISTINCT * sum(counts.values()), 2)):
            return None
        vocabulary = Vocabulary.fit(folded.sample_of(MAX_TEXTS))
        return cls(cells.name, Category.of_text(cells, 2), 1 in counts.values(), vocabulary)

    def read(self, cells: Cells) -> Array:
        if others := cells.types - {"text", "numbers", "booleans"}:
            raise self.changed("text", min(others))
        what, remedy = f"Reading the words of column {self.name!r}", "Pass fewer rows, or drop it."
        require_memory(16 * len(cells) * self.vocabulary.width, what, remedy)
        cells = _heads(cells)
        codes, (levels, places) = self.category.read(cells), cells.levels
        if self.has_rare:
            codes[codes < 0] = len(self.category.levels)
        words = self.vocabulary.transform([fold(text or "") for text in levels])
        return np.hstack([codes, words[places]])

    def groups(self, values: Array) -> list[Group]:
        labels = self.category.levels + (RARE,) * self.has_rare
        return [*replace(self.category, levels=labels).groups(values), *Words.of(values, source=1)]


def _heads(cells: Cells) -> Cells:
    """Return the part of each cell that is read, as text: a reader may have made 5 of "5"."""

    def head(level: Any) -> str | None:
        return None if level is None else str(level).strip()[:MAX_CHARACTERS]

    return cells.map(head)
