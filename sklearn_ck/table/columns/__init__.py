"""The kinds of column, a file each."""

from ..reading import Cells
from .base import Column
from .category import Category
from .date import Date
from .duration import Duration
from .ignored import Ignored
from .number import Number
from .text import Text

#: A column is of the first kind that takes its cells.
KINDS: list[type[Column]] = [Number, Duration, Date, Ignored, Text, Category]


def infer_column(cells: Cells) -> Column:
    """Return the column that reads these cells, and later ones like them."""
    for kind in KINDS:
        if (column := kind.infer(cells)) is not None:
            return column
    raise ValueError(
        f"Column {cells.name!r} mixes {' and '.join(sorted(cells.types))}: give it one type, with "
        "NaN or None in its gaps, or name it in categorical_features."
    )
