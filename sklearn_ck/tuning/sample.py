"""The observations on which a fit to a matrix of features makes its choices."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from .._base.inputs import dense, numbers_per_row, row_keys
from .._base.memory import slices
from .._base.types import Array, Matrix
from .columns import squared_distances
from .folds import N_FOLDS, folds_of, sample_of_groups, shuffle
from .held_out import Sets, groups_as_sets
from .observations import Merged, merge_copies, number_rows
from .twins import chance_by_distances, chance_of_repeats, kernel_distances, twin_leaders

#: A decomposition resolves weights up to this many times the tempered ones.
RESOLVED_WEIGHT = 1e4


@dataclass(frozen=True)
class Sample:
    """Observations without twins, in an order such that any first few stand for the whole."""

    X: Matrix
    targets: Array
    #: The weight that each has in the final fit, and the same tempered.
    totals: Array
    own_weights: Array
    classes: Array
    #: Each one's row among all rows, its fold, and its group. Without groups each is its own.
    rows: Array
    folds: Array
    groups: Array
    draws: Array
    #: Each class's share of all observations.
    class_shares: Array

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: Array | slice) -> Sample:
        names = [field.name for field in fields(self) if field.name != "class_shares"]
        return replace(self, **{name: getattr(self, name)[part] for name in names})

    @cached_property
    def weights(self) -> Array:
        """Those for a fit on the sample. They undo its excess of a rare class."""
        drawn = np.bincount(self.classes)[self.classes] / len(self)
        return self.own_weights * self.class_shares[self.classes] / drawn

    @property
    def full_weights(self) -> Array:
        """The same without the tempering."""
        return self.weights * np.minimum(self.totals / self.own_weights, RESOLVED_WEIGHT)

    @cached_property
    def masses(self) -> Array:
        """How much each counts in a score, with a mean of 1."""
        return self.weights / self.weights.mean()

    @cached_property
    def sets(self) -> list[Sets]:
        """The observations that are left out together."""
        return groups_as_sets(self.groups)

    @property
    def is_grouped(self) -> bool:
        """Whether any are."""
        return self.sets[-1].n_own > 1

    def without(self, fold: int, size: int) -> Sample:
        """Return at most `size` from the other folds. Each fold starts with a different one."""
        turn = (self.folds - fold - 1) % N_FOLDS
        return self[np.argsort(turn, kind="stable")[: min(size, np.sum(self.folds != fold))]]


def observe(
    X: Matrix, targets: Array, weights: Array, labelled: bool, groups: Array | None = None
) -> Merged:
    """Merge the copies among the rows of `X`, within any `groups`."""
    rows = np.unique(row_keys(X), return_inverse=True)[1]
    rows = rows if groups is None else number_rows(np.c_[rows, groups])
    return merge_copies(rows, targets, weights, labelled)


def draw(
    X: Matrix,
    merged: Merged,
    size: int,
    seed: int,
    groups: Array | None = None,
    gram: Callable[[Matrix], Array] | None = None,
) -> Sample:
    """Return a sample of at most `size`. Without `groups`, near copies are merged too.

    If the rows have no features to measure them by, `gram` gives the Gram matrix of some.
    """
    seen, first = merged.observations, merged.first
    chosen = _shuffled(X, merged, np.arange(len(seen)), seed)
    factors, leaders = np.ones(1), np.arange(min(size, len(seen)))
    if groups is None:
        chosen = chosen[:size]
        part = X[first[chosen]]
        squares = kernel_distances(gram(part)) if gram else squared_distances(part)
        leaders = twin_leaders(squares, seen.targets[chosen], bool(seen.classes.any()))
    else:
        taken, factors = sample_of_groups(groups[first[chosen]], size)
        chosen = chosen[taken]
    totals, weights = (
        np.bincount(chosen[leaders], factors * each[chosen], len(seen))
        for each in (merged.totals, merged.tempered_totals)
    )
    # Shuffled again, so that twins have had no say in the folds either.
    chosen = _shuffled(X, merged, np.unique(chosen[leaders]), seed)
    rows, classes, draws = first[chosen], seen.classes[chosen], seen.draws[chosen]
    if groups is None:
        numbers, folds = np.arange(len(rows)), folds_of(classes)
        if totals[chosen].max() > 1:
            part = X[rows]
            chance = (
                chance_by_distances(kernel_distances(gram(part)))
                if gram
                else chance_of_repeats(part)
            )
            draws = np.maximum(
                draws, _draws_by_chance(chance, seen.targets[chosen], totals[chosen])
            )
        draws = np.maximum(draws, 1)
    else:
        numbers = np.unique(groups[rows], return_inverse=True)[1]
        folds, draws = numbers % N_FOLDS, np.minimum(draws, 1)
    return Sample(
        *(X[rows], seen.targets[chosen], totals[chosen], weights[chosen], classes),
        *(rows, folds, numbers, draws, np.bincount(seen.classes) / len(seen)),
    )


def _draws_by_chance(chance: Array | float, targets: Array, totals: Array) -> Array:
    """A repeat by chance needs the same target too, which is unlikely among many values."""
    return 1 + chance * min(2 / len(np.unique(targets[:, 0])), 1) * np.clip(totals - 1, 0, 1)


def _shuffled(X: Matrix, merged: Merged, chosen: Array, seed: int) -> Array:
    """Shuffle some observations, from an order that neither that of the rows nor units change."""
    seen = merged.observations
    chosen = chosen[
        np.lexsort((_positions(X, merged.first[chosen]), number_rows(seen.targets[chosen])))
    ]
    return chosen[shuffle(seen.classes[chosen], seed)]


def _positions(X: Matrix, rows: Array) -> Array:
    """Return each row's projection on a random direction, in units of each column's peak."""
    parts = [rows[part] for part in slices(len(rows), 2**20 // numbers_per_row(X))]
    peaks = np.full(X.shape[1], 1e-300)
    for part in parts:
        peaks = np.maximum(peaks, np.ravel(dense(abs(X[part].astype(np.float64)).max(axis=0))))
    direction = np.random.default_rng(0).normal(size=X.shape[1]) / peaks
    return np.concatenate([X[part] @ direction for part in parts])
