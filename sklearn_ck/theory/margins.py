"""The margin loss of Theorem 3."""

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import check_real, invalid
from .._base.inputs import check_rows
from .._base.types import Array
from .._base.values import as_array, as_numbers


def margin_loss(y: ArrayLike, scores: ArrayLike, margin: float = 1.0) -> float:
    """Return the mean of ℓ^γ: the share of samples whose class leads by no more than the margin.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        Column numbers, or ±1 for two classes. Other labels must all occur, and are taken in sorted
        order, as `classes_` is.
    scores : array-like of shape (n_samples,) or (n_samples, n_classes)
        What `decision_function` returns.
    margin : float, default=1.0
        γ. Zero gives the 0-1 loss.

    Returns
    -------
    float
        A share from 0 to 1.

    Examples
    --------
    >>> from sklearn_ck import theory
    >>> theory.margin_loss([0, 1], [[3.0, 0.0, 1.0], [0.0, 0.5, 0.0]])
    0.5
    """
    margin, given = check_real("margin", margin, closed=True), as_numbers(scores, "scores")
    table = check_rows(given[:, None] if given.ndim == 1 else given, "scores").astype(np.float64)
    if table.shape[1] == 1:
        table = np.hstack([np.zeros_like(table), table])
    truth = np.arange(len(table)), _columns(as_array(y, "y"), *table.shape)
    own = table[truth]
    table[truth] = -np.inf
    return float(np.mean(own <= margin + table.max(axis=1)))


def _columns(y: Array, n_rows: int, n_classes: int) -> Array:
    """Return the column of each row's class."""
    if y.shape != (n_rows,):
        raise ValueError(f"y has shape {y.shape}: pass one label per row of scores, ({n_rows},).")
    present, positions = np.unique(y, return_inverse=True)
    if y.dtype.kind == "f" and not np.isfinite(present).all():
        raise ValueError("y contains NaN or infinity: pass a label for every row.")
    if len(present) == n_classes:
        return positions
    if set(present.tolist()) <= set(range(n_classes)):
        return y.astype(int)
    if n_classes == 2 and present.tolist() == [-1]:
        return positions
    raise invalid("y", present.tolist(), f"column numbers from 0 to {n_classes - 1}")
