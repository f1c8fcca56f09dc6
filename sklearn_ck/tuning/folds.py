"""Orders in which any first few rows stand for the whole, and the folds that they are dealt to."""

import numpy as np

from .._base.types import Array

N_FOLDS = 3

#: A rare class comes as often as if it had this share of an even part.
RARE_SHARE = 0.1

#: A group gives so many rows to a sample at a time, to show how they differ.
ROWS_AT_A_TIME = 4


def shuffle(classes: Array, seed: int) -> Array:
    """Return a random order in which each class comes early and evenly."""
    order, sizes = np.random.default_rng(seed).permutation(len(classes)), np.bincount(classes)
    pace = np.maximum(sizes, RARE_SHARE * len(classes) / len(sizes))
    return order[np.argsort(_ranks(classes[order]) / pace[classes[order]], kind="stable")]


def folds_of(classes: Array) -> Array:
    """Deal each class out to the folds in turn."""
    return (_ranks(classes) + classes) % N_FOLDS


def sample_of_groups(groups: Array, size: int) -> tuple[Array, Array]:
    """Return at most `size` shuffled rows, and for how many of its group each stands.

    The groups take turns, so the sample holds many, however large they are.
    """
    _, firsts, groups, sizes = np.unique(groups, True, True, True)
    chosen = np.sort(np.lexsort((firsts[groups], _ranks(groups) // ROWS_AT_A_TIME))[:size])
    return chosen, sizes[groups[chosen]] / np.bincount(groups[chosen])[groups[chosen]]


def _ranks(classes: Array) -> Array:
    """Return each one's place within its class."""
    order, ranks = np.argsort(classes, kind="stable"), np.empty(len(classes), int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return ranks
