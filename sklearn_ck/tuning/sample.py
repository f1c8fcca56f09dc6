"""The observations on which a fit makes its choices, and their folds."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from .._base.inputs import dense, numbers_per_row
from .._base.memory import slices
from .._base.types import Array, Matrix
from .observations import NEGLIGIBLE, Observations, repeats
from .twins import chance_of_repeats, twin_leaders

N_FOLDS = 3

#: A rare class is drawn as if it had this share of an even part.
_RARE = 0.1


@dataclass(frozen=True)
class Sample:
    """Observations without twins, in an order such that any first few stand for the whole."""

    X: Matrix
    targets: Array
    #: The weight that each has in the final fit, and the same tempered.
    totals: Array
    own_weights: Array
    classes: Array
    #: Each one's row among all rows, and its fold.
    rows: Array
    folds: Array
    #: How far its repeats are new events, from 0 for copies to 1 for a table's cells; and how many.
    recurrence: Array
    events: Array
    #: As in `Observations`.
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
        return self.own_weights * self.class_shares[0, self.classes] / drawn

    @property
    def full_weights(self) -> Array:
        """The same without the tempering, as far as a decomposition can resolve them."""
        return self.weights * np.minimum(self.totals / self.own_weights, 1 / NEGLIGIBLE)

    @cached_property
    def masses(self) -> Array:
        """How much each counts in a score, with a mean of 1. Each class has its share."""
        totals = np.bincount(self.classes, self.weights)[self.classes]
        masses = self.weights / totals * self.class_shares[1, self.classes]
        return masses / masses.mean()

    def without(self, fold: int, size: int) -> Sample:
        """Return at most `size` from the other folds. Each fold starts with a different one."""
        turn = (self.folds - fold - 1) % N_FOLDS
        return self[np.argsort(turn, kind="stable")[: min(size, np.sum(self.folds != fold))]]


def draw(X: Matrix, targets: Array, seen: Observations, size: int, seed: int) -> Sample:
    """Return a sample of at most `size`."""
    chosen = shuffled(X, seen, seed)[:size]
    rows = seen.rows[chosen]
    leaders = twin_leaders(X[rows], targets[rows], labelled=bool(seen.classes.any()))
    totals, weights, counts = (
        np.bincount(leaders, a[chosen]) for a in (seen.totals, seen.weights, seen.counts)
    )
    kept = np.unique(leaders)
    # Dealt again, so that twins have had no say in the folds either.
    kept = kept[_deal(_positions(X, rows[kept]), seen, chosen[kept], seed)]
    chosen, rows = chosen[kept], rows[kept]
    kinds, classes = seen.kinds[chosen], seen.classes[chosen]
    events, contested = repeats(seen.places[chosen], kinds, classes, counts[kept])
    # A repeat by chance needs the same target too, which is unlikely among many values.
    chance = chance_of_repeats(X[rows]) if events.max() > 1 else 0
    recurrence = np.where(contested, 1, chance * min(2 / len(np.unique(targets[rows, 0])), 1))
    folds = folds_of(classes)
    return Sample(
        X[rows],
        targets[rows],
        totals[kept],
        weights[kept],
        classes,
        rows,
        folds,
        recurrence,
        events,
        seen.class_shares,
    )


def shuffled(X: Matrix, seen: Observations, seed: int) -> Array:
    """Return the observations' numbers in random order, but for the negligible ones."""
    order = np.lexsort((seen.places, seen.kinds))
    totals = np.floor(np.cumsum(seen.presence[order]))
    present = order[np.diff(totals, prepend=0) > 0]
    return present[_deal(_positions(X, seen.rows[present]), seen, present, seed)]


def _deal(positions: Array, seen: Observations, chosen: Array, seed: int) -> Array:
    """Shuffle the `chosen`, and interleave their classes so that each comes early and evenly."""
    order = np.lexsort((positions, seen.kinds[chosen]))
    order = np.random.default_rng(seed).permutation(order)
    return order[interleave(seen.classes[chosen][order])]


def interleave(classes: Array) -> Array:
    """Return an order in which each class comes early and evenly, and keeps its own order."""
    sizes = np.bincount(classes)
    pace = np.maximum(sizes, _RARE * len(classes) / len(sizes))
    return np.argsort(_ranks(classes) / pace[classes], kind="stable")


def folds_of(classes: Array) -> Array:
    """Deal each class out to the folds in turn."""
    return (_ranks(classes) + classes) % N_FOLDS


def _ranks(classes: Array) -> Array:
    """Return each one's place within its class."""
    order, ranks = np.argsort(classes, kind="stable"), np.empty(len(classes), int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return ranks


def _positions(X: Matrix, rows: Array) -> Array:
    """Return a number by which to sort the rows, that neither their order nor units change."""
    parts = [rows[part] for part in slices(len(rows), 2**20 // numbers_per_row(X))]
    peaks = np.full(X.shape[1], 1e-300)
    for part in parts:
        peaks = np.maximum(peaks, np.ravel(dense(abs(X[part].astype(np.float64)).max(axis=0))))
    direction = np.random.default_rng(0).normal(size=X.shape[1]) / peaks
    return np.concatenate([X[part] @ direction for part in parts])
