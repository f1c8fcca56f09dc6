"""From format 2 to format 3: columns, their groups, and `TableEncoder`."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._base.types import Array
from ..table.columns import Date, Duration, Ignored, Number
from ..table.columns.base import Column
from ..table.columns.date import CALENDAR, with_calendar
from ..table.encoder import TableEncoder
from ..table.encoding import Encoding
from ..table.groups import Group, Levels, Steps
from .format_2_records import FadingFlag, FadingLine, Frequency, LiteralCategory, Range
from .formats import State, migrates

#: An object of a class that is gone, with its attributes.
Old = Any


class OldTable:
    """The columns that gave these `features`. Each had one value, where a date now has five."""

    def __init__(self, columns: list[Old], features: list[Old]) -> None:
        used = {feature.column for feature in features}
        self.columns = [_column(old, j in used) for j, old in enumerate(columns)]
        self._old = columns
        widths = [block.shape[1] for block in self._blocks(np.zeros((1, len(columns))))]
        self._starts = np.cumsum([0, *widths])

    def values(self, old: Array) -> Array:
        """Return today's matrix of values."""
        return np.hstack(self._blocks(old))

    def group(self, feature: Old, name: str) -> Group:
        """Return one of a feature's groups. The noise's last feature lies past the columns."""
        source = self._starts[feature.column] + ["", *CALENDAR].index(feature.part)
        group = self._bare_group(feature, name)
        suffix = feature.part and f" {feature.part}"
        return replace(group, source=int(source), column=feature.column, name=suffix)

    def _bare_group(self, feature: Old, name: str) -> Group:
        numbers, shares = feature.numbers, feature.shares
        if name == "levels":
            return Levels(shares, self._old[feature.column].levels)
        if name == "frequency":
            logs = np.log(np.maximum(np.append(shares, 0), shares[shares > 0].min()))
            logs -= shares @ logs[:-1]
            return Frequency(logs / max(np.sqrt(shares @ logs[:-1] ** 2), 1))
        if name == "steps":
            return Steps(numbers.knots, numbers.ranks, numbers.shares)
        extent = Range(numbers.tame, numbers.seen)
        if name == "flag":
            return FadingFlag(extent, numbers.gap_share)
        return FadingLine(extent, float(numbers.mean), float(numbers.spread))

    def _blocks(self, old: Array) -> list[Array]:
        return [
            with_calendar(cells) if c.kind == "date" else cells[:, None][:, : c.kind != "ignored"]
            for c, cells in zip(self.columns, old.T, strict=True)
        ]


@migrates(TableEncoder, from_format=2)
def _encoder(state: State) -> None:
    if "_features" in state:
        features = state.pop("_features")
        table = OldTable(state.pop("_columns"), features)
        groups = [table.group(feature, name) for feature in features for name in _names(feature)]
        state["_encoding"] = Encoding(table.columns, groups)
        state["_limits"] = state.pop("_n_bins"), state.pop("_max_categories")


def _names(feature: Old) -> list[str]:
    if (numbers := feature.numbers) is None:
        return ["levels"]
    has = {"line": numbers.spread > 0, "steps": len(numbers.knots) > 2, "flag": numbers.gap_share}
    return [name for name, present in has.items() if present]


def _column(old: Old, used: bool) -> Column:
    if old.kind == "category":
        return LiteralCategory(old.name, old.levels) if used else Ignored(old.name)
    kinds: dict[str, Any] = {"numbers": Number, "dates": Date, "durations": Duration}
    return kinds.get(old.kind, Ignored)(old.name)
