"""From any container to an array of the same values, none of them missing.

Converting is NumPy's job. What it would get wrong is refused first: it drops masks, spells a NaN
among strings as "nan", and gives a whole frame one type, in which a date or a gap becomes a number.
"""

import datetime
from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite

from .types import Array, Matrix

_DATES = datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64


def as_array(data: Any, name: str) -> Array:
    """Return the values of a list, a series, a frame or an array."""
    for where, column in _suspect_columns(data, name):
        refuse_missing(_plain_array(column, where), where)
    return _plain_array(data, name)


def as_numbers(data: Any, name: str) -> Array:
    """Return `as_array` of what is neither text nor dates."""
    require_numeric_columns(data, name)
    array = _plain_array(data, name)
    _refuse_text(array, name)
    return array


def is_rounding(extent: Any, centre: Any) -> Array:
    """Return where values that reach so far from their `centre` differ by rounding alone.

    Such a difference is a few of the last bits. It stays a short binary fraction when a scaler
    takes the centre away, which tells it from a column in tiny units.
    """
    short = np.frexp(extent)[0] * 2**8 % 1 == 0
    return short & (extent < 1e-6) & (np.abs(centre) < 1) | (extent <= 1e-14 * np.abs(centre))


def require_finite(values: Matrix, name: str) -> None:
    """Refuse NaN and infinity in scikit-learn's words, which name no remedy, and add one."""
    try:
        assert_all_finite(values, input_name=name)
    except ValueError as error:
        raise ValueError(f"{error} Impute such values, or drop their rows, first.") from None


def require_numeric_columns(data: Any, name: str) -> None:
    """Refuse a frame with a column that is not plain numbers."""
    for where, column in _suspect_columns(data, name):
        values = _plain_array(column, where)
        _refuse_text(values, where)
        refuse_missing(values, where)


def require_values(data: Any, name: str) -> None:
    """Refuse a query or a generator, which only promises values."""
    if not any(hasattr(type(data), m) for m in ("__len__", "__array__", "__float__")):
        raise ValueError(
            f"{name} is a {type(data).__name__}, which holds no values: pass an array, a list or "
            "a frame. A lazy frame needs .collect() first."
        )


def column_names(data: Any) -> list[Any]:
    """Return the names of a frame's or an Arrow table's columns, and nothing for other data."""
    kind = type(data)  # A frame or a series would answer with a column or a cell of that name.
    name = next((name for name in ("column_names", "columns") if hasattr(kind, name)), None)
    return list(getattr(data, name)) if name else []


def _plain_array(data: Any, name: str) -> Array:
    listed = isinstance(data, list | tuple)
    if isinstance(nulls := getattr(data, "null_count", 0), int) and nulls:  # Arrow's own count.
        raise _missing(name)
    if np.ma.is_masked(data) or (listed and any(map(np.ma.is_masked, data))):
        raise ValueError(f"{name} has masked entries, which are missing: fill or drop them first.")
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"The rows of {name} differ in length: pass a 2-D table.") from error
    if array.dtype.kind == "T":
        array = array.astype(object)
    if array.dtype.kind != "f":  # A float's NaN is plain to see, and left to `require_finite`.
        spelled = listed and array.dtype.kind in "US"
        refuse_missing(np.array(data, dtype=object) if spelled else array, name)
    return array


def _suspect_columns(data: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Yield a description and the values of each column that is not of NumPy's own numbers."""
    require_values(data, name)
    if names := column_names(data):
        for column, dtype in zip(names, getattr(data, "dtypes", repeat(None)), strict=False):
            if not (isinstance(dtype, np.dtype) and dtype.kind in "fiub"):
                yield f"Column {column!r} of {name}", data[column]


def refuse_missing(array: Array, where: str) -> None:
    """Refuse NaN, NaT, None, and pandas' NA."""
    if array.dtype.kind == "O":
        missing = any(map(is_missing, array.flat))
    else:
        missing = array.dtype.kind in "fcMm" and bool(np.isnan(array).any())
    if missing:
        raise _missing(where)


def _missing(where: str) -> ValueError:
    return ValueError(f"{where} has missing values (NaN or None): impute or drop them first.")


def is_missing(value: Any) -> bool:
    """Return whether a cell is None, NaN, NaT or pandas' NA."""
    same = value == value  # False for NaN and NaT. NA and `masked` give no truth value at all.
    return value is None or not (same is True or same is np.True_ or np.ndim(same) > 0)


def _refuse_text(array: Array, where: str) -> None:
    if array.dtype.kind == "O":
        kinds = set(map(type, array.flat))
        spans = any(kind.__name__ in ("Period", "Interval") for kind in kinds)  # pandas' own.
        found = spans or any(issubclass(kind, (str, bytes, *_DATES)) for kind in kinds)
    else:
        found = array.dtype.kind in "USTMm"
    if found:
        raise ValueError(
            f"{where} holds strings or dates: encode them as numbers first. For a table, put a "
            "TableEncoder or a ColumnTransformer in front. For amounts as targets or weights, use "
            "pd.to_numeric, and for labels a classifier."
        )
