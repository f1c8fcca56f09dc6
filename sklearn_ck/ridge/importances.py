"""How much each feature moves a fitted function.

It is E (h(x) − h(x with that feature taken from another row))², which is twice Sobol's total index.
"""

from collections.abc import Callable

import numpy as np

from .._base.memory import slices
from .._base.types import Array
from ..tuning.sample import Sample

#: So many features are measured one by one, on so many changed rows in all.
_FEATURES, _CHANGED_ROWS = 32, 4096


def importances(predict: Callable[[Array], Array], sample: Sample, reaches: Array) -> Array:
    """Return shares that sum to 1. `reaches` is each feature's spread over its length scale.

    The features of least reach are changed together, and share the result by their squared reach.
    """
    groups = np.minimum(np.argsort(np.argsort(-reaches, kind="stable")), _FEATURES)
    sample = sample[: _CHANGED_ROWS // (groups.max() + 1)]
    X, others = sample.X, np.roll(sample.X, 1, axis=0)
    outputs, masses = predict(X), sample.masses * np.roll(sample.masses, 1)
    moves = np.empty(groups.max() + 1)
    for part in slices(len(moves), 2**20 // X.size):
        changed = np.where(groups == np.arange(len(moves))[part, None, None], others, X)
        moved = predict(changed.reshape(-1, X.shape[1])).reshape(-1, *outputs.shape)
        moves[part] = np.square(moved - outputs).sum(axis=2) @ masses
    squares = np.square(reaches)
    shares = moves[groups] * squares / np.maximum(np.bincount(groups, squares)[groups], 1e-300)
    return shares / shares.sum() if shares.any() else np.full_like(shares, 1 / len(shares))
