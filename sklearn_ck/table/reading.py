"""From a frame or an array to columns of numbers, times and categories, whatever held them."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import validate_data

from .._base.checks import invalid, is_sequence
from .._base.types import Array, MatrixLike
from .._base.values import is_missing, require_values

#: What a cell of each type is. Dates and spans of time are read as seconds.
_TYPES: dict[str, Any] = {
    "text": str | bytes,
    "booleans": bool | np.bool_,
    "dates": dt.date | np.datetime64,
    "durations": dt.timedelta | np.timedelta64 | dt.time,
    "numbers": Real | Decimal,
    "containers": Collection | complex,
}
_BY_DTYPE = {"f": "numbers", "i": "numbers", "u": "numbers", "M": "dates", "m": "durations"}

#: Larger numbers are read as this, so that their differences stay finite.
LARGEST = 1e305

#: A column's kind and format are found on at most so many distinct values, in 0.1 seconds.
SAMPLE_SIZE = 10_000


@dataclass(frozen=True)
class Cells:
    """A column as it came."""

    name: str
    values: Array
    #: Whether its type, or the user, says that it is a category.
    categorical: bool = False
    #: Whether its type has a time zone. Its values are then in UTC.
    zoned: bool = False

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array) -> Cells:
        return replace(self, values=self.values[rows])

    @cached_property
    def types(self) -> set[str]:
        """The types of cell that it holds, gaps aside. Any other object counts as text."""
        if name := _BY_DTYPE.get(self.values.dtype.kind):
            return set() if np.isnan(self.values).all() else {name}
        classes = {type(c) for c in self.values.tolist() if type(c) is str or not is_missing(c)}
        types = set(map(_type_of, classes))
        if "containers" in types:
            raise _nested(self.name)
        return types - {"booleans"} if "numbers" in types else types

    @property
    def zones(self) -> set[bool]:
        """Whether its typed dates have a time zone: both answers, if they differ."""
        if self.values.dtype.kind != "O":
            return {self.zoned} if "dates" in self.types else set()
        dates = (c for c in self.values.tolist() if not (isinstance(c, str) or is_missing(c)))
        return {getattr(date, "tzinfo", None) is not None for date in dates}

    @cached_property
    def levels(self) -> tuple[list[Any], Array]:
        """The distinct values, with None for a gap, and each cell's place among them."""
        values, places = self.values, dict[Any, int]()
        cells = (to_seconds(values) if values.dtype.kind in "Mm" else values).tolist()
        try:
            indices = np.array([places.setdefault(cell, len(places)) for cell in cells])
        except TypeError:
            raise _nested(self.name) from None
        plain = [_plain(level, self.categorical) for level in places]
        merged = {level: place for place, level in enumerate(dict.fromkeys(plain))}
        return list(merged), np.array([merged[level] for level in plain])[indices]

    def counts(self) -> dict[Any, int]:
        """Return how often each value occurs, gaps aside."""
        pairs = zip(self.levels[0], np.bincount(self.levels[1]).tolist(), strict=True)
        return {level: count for level, count in pairs if not self._is_gap(level)}

    @cached_property
    def sample(self) -> dict[Any, int]:
        """The counts of enough values to tell what they are."""
        return self.sample_of(SAMPLE_SIZE)

    def sample_of(self, size: int) -> dict[Any, int]:
        """Return sorted `counts`. Past `size` values, they are those of evenly spaced rows."""
        counts = self.counts()
        levels = sorted(counts, key=str)
        if len(levels) <= size:
            return {level: counts[level] for level in levels}
        ends = np.cumsum([counts[level] for level in levels])
        hits = np.bincount(np.searchsorted(ends, np.linspace(1, ends[-1], size)))
        return {levels[i]: int(hits[i]) for i in np.flatnonzero(hits)}

    def gaps(self) -> Array:
        """Return which cells are missing or blank."""
        if self.values.dtype.kind in _BY_DTYPE:
            return np.isnan(self.values)
        return np.array([self._is_gap(level) for level in self.levels[0]])[self.levels[1]]

    def map(self, function: Callable[[Any], Any]) -> Cells:
        """Return what a function makes of each level, as cells of no declared type."""
        return Cells(self.name, np.fromiter(map(function, self.levels[0]), object)[self.levels[1]])

    def codes(self) -> Array:
        """Return numbers that are equal where the cells are."""
        return self.values if self.values.dtype.kind == "f" else self.levels[1]

    def numbers(self) -> Array:
        """Return finite numbers or seconds, with NaN in the gaps."""
        if self.values.dtype.kind in "Mm":
            return to_seconds(self.values)
        if self.values.dtype.kind in "fiub":
            numbers = self.values.astype(np.float64)
        else:
            numbers = np.array(self.levels[0], np.float64)[self.levels[1]]
        if np.isinf(numbers).any():
            raise infinite_cell(self.name)
        return numbers.clip(-LARGEST, LARGEST)

    def _is_gap(self, level: Any) -> bool:
        return level is None or (isinstance(level, str) and not (self.categorical or level.strip()))


def read(
    estimator: Any, X: MatrixLike, *, reset: bool, categories: Collection[int] = ()
) -> list[Cells]:
    """Return the columns, and record or compare their number and their names.

    After a fit, `categories` are the indices of those that it took as such.
    """
    if sparse.issparse(X):
        raise TypeError(
            "Sparse input is not supported: pass a frame or a dense array, or use ConjugateRidge "
            "or ConjugateRidgeClassifier, which keep sparse rows sparse."
        )
    require_values(X, "X")
    frame, labels = nw.from_native(X, eager_only=True, pass_through=True), []
    if isinstance(frame, nw.DataFrame):
        if 0 in frame.shape:
            raise ValueError(f"X has the shape {frame.shape}: pass at least one row and column.")
        labels = [str(label) for label in frame.columns]
    else:
        if np.ma.is_masked(X):
            gap = np.array("NaT", X.dtype) if X.dtype.kind in "Mm" else None
            X = np.where(X.mask, gap, X.data)
        cells = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
        X = check_array(cells, dtype=None, ensure_all_finite=False, input_name="X")
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    names = labels or [f"x{j}" for j in range(X.shape[1])]
    if reset:
        categories = _indices(estimator.categorical_features, names)
    if labels:
        return list(_of_frame(frame, names, categories))
    return [Cells(names[j], column, j in categories) for j, column in enumerate(X.T)]


def tag_as_table(tags: Tags) -> Tags:
    """Say what `read` takes."""
    tags.input_tags.allow_nan = tags.input_tags.string = True
    tags.input_tags.sparse = False
    return tags


def _of_frame(
    frame: nw.DataFrame[Any], names: list[str], categories: Collection[int]
) -> Iterator[Cells]:
    """Numbers are converted in one call. Categories go through lists, which keep every digit."""
    schema = frame.schema
    labels, dtypes = schema.names(), schema.dtypes()
    numeric = [
        j for j, t in enumerate(dtypes) if (t.is_float() or t.is_integer()) and j not in categories
    ]
    if wide := [labels[j] for j in numeric if dtypes[j] in (nw.Int128, nw.UInt128)]:
        frame = frame.with_columns(nw.col(wide).cast(nw.Float64))  # NumPy has no such type.
    block = frame if len(numeric) == len(names) else frame[:, numeric] if numeric else None
    numbers = {} if block is None else dict(zip(numeric, block.to_numpy().T, strict=True))
    for j, (name, label, dtype) in enumerate(zip(names, labels, dtypes, strict=True)):
        if j in numbers:
            yield Cells(name, numbers[j])
        elif dtype.is_nested():
            raise _nested(name)
        elif dtype == nw.Float32:  # A category, whose type tells how many digits it has.
            yield Cells(name, frame.get_column(label).to_numpy(), True)
        elif j in categories or dtype in (nw.Categorical, nw.Enum):
            yield Cells(name, np.fromiter(frame.get_column(label).to_list(), object), True)
        elif dtype in (nw.String, nw.Unknown):  # pandas makes no array of Arrow's string views.
            yield Cells(name, np.fromiter(frame.get_column(label).to_list(), object))
        else:
            zoned = getattr(dtype, "time_zone", None) is not None
            yield Cells(name, frame.get_column(label).to_numpy(), zoned=zoned)


def _indices(named: Any, names: list[str]) -> set[int]:
    """Return the columns that `categorical_features` means."""
    if named is None or (isinstance(named, str) and named == "from_dtype"):
        return set()
    given = np.asarray(named, object) if is_sequence(named) else np.array([None])
    flags = [isinstance(key, bool | np.bool_) for key in given.flat]
    if all(flags) and given.shape == (len(names),):
        return set(np.flatnonzero(given).tolist())
    places = {key: j for j, name in enumerate(names) for key in (j, name)}
    if any(flags) or given.ndim != 1 or not places.keys() >= set(given.tolist()):
        wanted = f"'from_dtype', or a list of names and indices, or a mask of the columns {names}"
        raise invalid("categorical_features", named, wanted)
    return {places[key] for key in given.tolist()}


def infinite_cell(name: str) -> ValueError:
    """Return the error for a column with an infinity."""
    return ValueError(f"Column {name!r} contains infinity: make it NaN, or a number.")


def _nested(name: str) -> ValueError:
    return ValueError(
        f"Column {name!r} has cells that are lists, or have parts in some other way: give each "
        "part a column of its own, or drop it."
    )


def _type_of(of_cell: type) -> str:
    if _is_period(of_cell):
        return "dates"
    return next((name for name, of in _TYPES.items() if issubclass(of_cell, of)), "text")


def _is_period(of_cell: type) -> bool:
    return of_cell.__name__ == "Period" and of_cell.__module__.startswith("pandas")


def _plain(cell: Any, categorical: bool) -> str | int | float | None:
    """Return text or a number that is the same for equal cells of any type."""
    if isinstance(cell, str):
        return str.__str__(cell)  # The value of a member of an enum, and not its name.
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if is_missing(cell):
        return None
    if _is_period(type(cell)) and not categorical:
        cell = cell.start_time
    if hasattr(cell, "to_timedelta64"):  # pandas' own, which has nanoseconds.
        cell = cell.to_timedelta64()
    if isinstance(cell, dt.datetime) and cell.tzinfo:
        return cell.timestamp()
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(dt.date.min, cell, None) - dt.datetime.min
    for kind, convert in (("dates", np.datetime64), ("durations", np.timedelta64)):
        if isinstance(cell, _TYPES[kind]):
            return float(to_seconds(np.array(convert(cell))))
    if isinstance(cell, Real | Decimal | np.bool_):
        return int(cell) if float(cell).is_integer() else float(cell)  # type: ignore[arg-type]
    return str(cell)


def to_seconds(times: Array) -> Array:
    """Return durations, or the time since 1970 in UTC to a microsecond."""
    if times.dtype.kind == "m" and np.datetime_data(times.dtype)[0] in ("ns", "ps", "fs"):
        return times / np.timedelta64(1, "s")
    ticks = times.astype(f"{times.dtype.kind}8[us]").astype(np.int64)
    return np.where(np.isnat(times), np.nan, ticks / 1e6)
