"""How a fit reads a table: from cells to values, and from values to groups of features."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base.types import Array, MatrixLike
from .._stored.plain import Record
from .columns import Ignored, infer_column
from .columns.base import Column
from .groups import Group
from .reading import Cells, read


@dataclass(frozen=True)
class Encoding(Record, tag="encoding"):
    """The input columns, whose values lie side by side in one matrix, and the groups on those."""

    columns: list[Column]
    groups: list[Group]

    @classmethod
    def fit(cls, table: list[Cells]) -> tuple[Encoding, Array]:
        """Return the encoding of the training rows, and their values."""
        columns = [infer_column(cells) for cells in table]
        blocks, groups, start = _blocks(columns, table), [], 0
        for j, (column, block) in enumerate(zip(columns, blocks, strict=True)):
            groups += [replace(g, column=j, source=start + g.source) for g in column.groups(block)]
            start += block.shape[1]
        return cls(columns, groups), np.hstack(blocks)

    @property
    def kinds(self) -> Array:
        """Each column's kind. One that gives no features, as a constant does, is ignored."""
        used = {group.column for group in self.groups}
        kinds = [c.kind if j in used else Ignored.kind for j, c in enumerate(self.columns)]
        return np.array(kinds, object)

    def values(self, estimator: Any, X: MatrixLike) -> Array:
        """Return those of a later table, which must have the columns that `estimator` saw."""
        categories = {j for j, column in enumerate(self.columns) if column.has_levels}
        table = read(estimator, X, reset=False, categories=categories)
        then, now = [column.name for column in self.columns], [cells.name for cells in table]
        # scikit-learn has compared only names that are strings. An array's are x0, x1 and so on.
        if then != now and [f"x{j}" for j in range(len(now))] not in (then, now):
            raise ValueError(f"X has the columns {now}: pass those seen at fit, {then}, in order.")
        return np.hstack(_blocks(self.columns, table))


def _blocks(columns: list[Column], table: list[Cells]) -> list[Array]:
    return [column.read(cells) for column, cells in zip(columns, table, strict=True)]
