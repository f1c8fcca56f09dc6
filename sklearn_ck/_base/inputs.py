"""Reading rows, sample weights and seeds, however they come."""

import math
from hashlib import blake2b
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import validate_data

from .checks import invalid
from .memory import slices
from .types import Array, Matrix, MatrixLike
from .values import (
    as_array,
    as_numbers,
    column_names,
    refuse_missing,
    require_finite,
    require_numeric_columns,
    require_values,
)


def check_rows(X: MatrixLike, name: str = "X") -> Matrix:
    """Return finite numeric rows as an array or a CSR matrix, without a copy where possible."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind == "f" and X.size:
        with np.errstate(over="ignore", invalid="ignore"):
            if np.isfinite(X.sum()):  # Spares small calls the overhead of check_array.
                return X
    if column_names(X):
        require_numeric_columns(X, name)
        if hasattr(X, "sparse"):  # scikit-learn reads one type only, with a fill value of zero.
            X = sparse.vstack([sparse.csr_array([np.asarray(c, float)]) for _, c in X.items()]).T
    elif not sparse.issparse(X):
        X = as_numbers(X, name)
        if X.ndim > 2:
            raise ValueError(_not_rows(name, X.shape))
    as_is = getattr(getattr(X, "dtype", None), "kind", "O") != "O"
    dtype: Any = "numeric" if as_is else [np.float64, np.float32]
    with np.errstate(over="ignore", invalid="ignore"):
        rows = check_array(X, "csr", dtype=dtype, ensure_all_finite=False, input_name=name)
        require_finite(rows, name)
    return rows


def _not_rows(name: str, shape: tuple[int, ...]) -> str:
    remedy = f"{name}.reshape({shape[0]}, {math.prod(shape[1:])})"
    return (
        f"{name} has the shape {shape}, dim {len(shape)}, but rows must be 2-D: pass {remedy}, "
        f"that is {name}.reshape(len({name}), -1). For convolutions put any channels last, and "
        f"start from Skeleton.grid({shape[1]}, {shape[2]})."
    )


def check_estimator_rows(estimator: Any, X: MatrixLike, *, reset: bool, name: str = "X") -> Matrix:
    """Return checked rows, and record or compare their number of features and their names."""
    require_values(X, name)
    if reset or not column_names(X):
        rows = check_rows(X, name)
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        return rows
    # Wrong columns are the likelier cause of whatever else is wrong with a frame.
    return check_rows(validate_data(estimator, X, reset=False, skip_check_array=True), name)


def check_same_columns(X: MatrixLike, Y: MatrixLike) -> None:
    """Refuse two frames whose columns differ in name or order."""
    left, right = column_names(X), column_names(Y)
    for position, (ours, theirs) in enumerate(zip(left, right, strict=False)):
        if ours != theirs and (isinstance(ours, str) == isinstance(theirs, str)):
            raise ValueError(
                f"The feature names differ: column {position} is {ours!r} in X and {theirs!r} in "
                "Y. Pass the same columns, in the same order as at fit."
            )


def check_sample_weight(sample_weight: Any, n_rows: int) -> Array:
    """Return one finite, non-negative float64 weight per row. The result may be read-only."""
    if sample_weight is None:
        return np.broadcast_to(1.0, n_rows)
    wanted = f"one finite, non-negative weight per row, in shape ({n_rows},)"
    given = as_numbers(sample_weight, "sample_weight")
    try:
        weights = given.astype(
            np.float64, casting="unsafe" if given.dtype == object else "same_kind", copy=False
        )
    except (TypeError, ValueError) as error:
        raise invalid("sample_weight", sample_weight, wanted) from error
    if weights.ndim == 0:
        weights = np.broadcast_to(weights, n_rows)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}: pass {wanted}.")
    if not (weights.min() >= 0 and np.isfinite(weights.sum())):
        raise invalid("sample_weight", sample_weight, wanted)
    if not weights.any():
        raise ValueError("sample_weight is zero for all rows: give some row a non-zero weight.")
    return weights


def check_groups(groups: Any, weights: Array) -> Array | None:
    """Return a number for each row's group, which the order of the rows has no part in."""
    if groups is None:
        return None
    labels = np.fromiter(groups, object) if isinstance(groups, list | tuple) else groups
    labels = as_array(labels, "groups")
    if labels.shape not in {weights.shape, (len(weights), 1)}:
        raise ValueError(
            f"groups has the shape {labels.shape}: pass one label for each of the "
            f"{len(weights)} rows."
        )
    labels = labels.ravel()
    refuse_missing(labels, "groups")
    if labels.dtype == object:  # Labels of several types have no order.
        numbers = {label: i for i, label in enumerate(sorted(set(labels), key=_label_order))}
        labels = np.array([numbers[label] for label in labels])
    if len(np.unique(labels[weights > 0])) < 2:
        raise ValueError(
            "groups has a single label, so no group can be held out: pass the rows of several "
            "groups, or no groups."
        )
    return np.unique(labels, return_inverse=True)[1]


def _label_order(label: Any) -> tuple[bool, Any]:
    return (False, label) if isinstance(label, Real) else (True, str(label))


def check_seed(random_state: Any) -> np.random.RandomState:
    """Return the generator that `random_state` stands for."""
    try:
        return check_random_state(random_state)
    except ValueError:
        wanted = "None, a RandomState, or an integer from 0 to 2**32 - 1"
        raise invalid("random_state", random_state, wanted) from None


def dense(X: Matrix) -> Array:
    """Return a few rows as an array."""
    return X.toarray() if sparse.issparse(X) else X


def numbers_per_row(X: Matrix) -> int:
    """Return how many numbers a typical row stores."""
    return X.nnz // X.shape[0] + 1 if sparse.issparse(X) else X.shape[1]


def row_keys(X: Matrix) -> Array:
    """Return a hash of each row's values, which is the same in any container and dtype."""
    keys = []
    for rows in slices(X.shape[0], 2**16 // numbers_per_row(X)):
        part = sparse.csr_array(X[rows].astype(np.float64))
        part.sum_duplicates()
        part.eliminate_zeros()
        cells = np.column_stack([part.indices, part.data])
        keys += [
            blake2b(cells[a:b].tobytes(), digest_size=16).digest() for a, b in pairwise(part.indptr)
        ]
    return np.array(keys, dtype="S16")


def working_dtype(X: Matrix) -> type:
    """Return float32 for float32 rows, and float64 for all others."""
    return np.float32 if X.dtype == np.float32 else np.float64
