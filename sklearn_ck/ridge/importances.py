"""How much each feature moves a fitted function.

It is E (h(x) − h(x with that feature taken from another row))², which is twice Sobol's total index.
"""

from collections.abc import Callable

import numpy as np

from .._base.memory import slices
from .._base.types import Array
from ..tuning.sample import Sample

#: A round changes so many rows in all. The first measures so many features alone, on a few rows
#: each, and the second the most promising ones, on more.
_CHANGED_ROWS, _SCREENED, _MEASURED = 4096, 512, 32


def importances(predict: Callable[[Array], Array], sample: Sample, reaches: Array) -> Array:
    """Return shares that sum to 1. `reaches` is each feature's spread over its length scale.

    A reach is only a guess, which overlooks an effect that is large but smooth.
    """
    guesses = _shares(np.square(reaches))
    if len(guesses) > _MEASURED + 1:
        guesses = guesses + _measure(predict, sample, guesses, _SCREENED)
    return _measure(predict, sample, guesses, _MEASURED)


def _measure(
    predict: Callable[[Array], Array], sample: Sample, guesses: Array, n_alone: int
) -> Array:
    """Change the best guesses one by one, and the rest together: they share by their guesses."""
    groups = np.minimum(np.argsort(np.argsort(-guesses, kind="stable")), n_alone)
    sample = sample[: _CHANGED_ROWS // (groups.max() + 1)]
    X, others = sample.X, np.roll(sample.X, 1, axis=0)
    outputs, masses = predict(X), sample.masses * np.roll(sample.masses, 1)
    moves = np.empty(groups.max() + 1)
    for part in slices(len(moves), 2**20 // X.size):
        changed = np.where(groups == np.arange(len(moves))[part, None, None], others, X)
        moved = predict(changed.reshape(-1, X.shape[1])).reshape(-1, *outputs.shape)
        moves[part] = np.square(moved - outputs).sum(axis=2) @ masses
    totals = np.maximum(np.bincount(groups, guesses), 1e-300)
    return _shares(moves[groups] * guesses / totals[groups])


def _shares(sizes: Array) -> Array:
    return sizes / sizes.sum() if sizes.any() else np.full_like(sizes, 1 / len(sizes))
