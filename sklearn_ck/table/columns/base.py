"""What every kind of column does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..._base.types import Array
from ..._stored.plain import Record
from ..groups import Group
from ..reading import Cells


@dataclass(frozen=True)
class Column(Record, ABC):
    """An input column as a fit found it. Its fields are all that is stored of it."""

    #: The kind's name, for users.
    kind: ClassVar[str]
    #: Whether it compares cells for equality, so that numbers must come with every digit.
    has_levels: ClassVar[bool] = False

    name: str

    @classmethod
    @abstractmethod
    def infer(cls, cells: Cells) -> Column | None:
        """Return the column if the training cells are of this kind."""

    @abstractmethod
    def read(self, cells: Cells) -> Array:
        """Return its values, in shape (rows, any fixed width), with NaN in the gaps."""

    @abstractmethod
    def groups(self, values: Array) -> list[Group]:
        """Return its groups of features, given what `read` gave for the training rows."""

    @property
    def format(self) -> str:
        """How its cells are spelled, for users: a date format or a unit, if it has one."""
        return ""

    def unreadable(self, cells: Cells) -> Array:
        """Return which cells hold something, and are read as gaps."""
        return np.zeros(len(cells), bool)

    def changed(self, then: str, now: str) -> ValueError:
        """Return the error for cells of another type than at the fit."""
        return ValueError(
            f"Column {self.name!r} held {then} at fit, and holds {now} now: convert it, with NaN "
            "or None in its gaps. In pandas, see to_numeric, to_datetime and astype."
        )
