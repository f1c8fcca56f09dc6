"""The training data as distinct rows, in an order such that any first few stand for the whole."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from .._base.warn import warn
from ..table.encoding import Encoding
from ..table.groups import Steps
from ..table.reading import Cells
from ..tuning.folds import folds_of, sample_of_groups, shuffle
from ..tuning.observations import Merged, Observations, merge_copies, number_rows
from .kernel.features import Features, TrainingRows


class Samples(NamedTuple):
    """What `fit` was given, checked, without the samples of zero weight."""

    table: list[Cells]
    #: As floats that tell the given ones apart, and then standardised or one-hot.
    y: Array
    targets: Array
    weights: Array
    #: A number for each sample's group, if there are groups.
    groups: Array | None


@dataclass(frozen=True)
class TrainingSet:
    """Some distinct rows, and the observations on them."""

    features: Features
    observations: Observations
    #: Each row's number among all training rows.
    numbers: Array

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Array | slice) -> TrainingSet:
        places = np.full(len(self), -1)
        places[rows] = np.arange(len(places[rows]))
        moved = replace(self.observations, rows=places[self.observations.rows])
        return TrainingSet(self.features[rows], moved[moved.rows >= 0], self.numbers[rows])

    @cached_property
    def classes(self) -> Array:
        """The rarest class that each row has."""
        return _row_classes(self.observations)

    @cached_property
    def folds(self) -> Array:
        """Each row's fold."""
        return folds_of(self.classes)

    def sample_of_groups(self, groups: Array, size: int) -> TrainingSet:
        """Return at most `size` rows, which stand for many of the `groups` with their weights."""
        rows, factors = sample_of_groups(groups[self.numbers], size)
        seen = (sample := self[rows]).observations
        weights, tempered = factors[seen.rows] * [seen.weights, seen.tempered]
        return replace(sample, observations=replace(seen, weights=weights, tempered=tempered))


class Read(NamedTuple):
    """The samples, read and merged."""

    encoding: Encoding
    rows: TrainingRows
    data: TrainingSet
    #: Each row's group, if there are groups.
    groups: Array | None
    #: For each output, the sample weight that became a weight of 1.
    units: Array
    #: Each observation's `Samples.y`.
    y: Array


def read_samples(samples: Samples, seed: int) -> Read:
    """Read the columns, merge the copies, and shuffle the distinct rows."""
    table, y, targets, weights, groups = samples
    keys = np.zeros((len(weights), 0)) if groups is None else groups[:, None]
    labelled = targets.shape[1] > 1
    # Copies have no say in how the columns are read. Without its ids, a table may have more copies.
    rows = number_rows(np.column_stack([keys, *(cells.codes() for cells in table)]))
    _, first, weights, _ = merge_copies(rows, targets, weights, labelled)
    encoding, values = _encode([cells[first] for cells in table], weights)
    keys, rows = keys[first], number_rows(np.c_[keys[first], values])
    filled = labelled * _share_of_cells(encoding, values)
    merged = merge_copies(rows, targets[first], weights, labelled, filled)
    observations, chosen = _shuffled(merged, seed)
    distinct = TrainingRows(encoding.groups, values[chosen])
    data = TrainingSet(distinct.features, observations, np.arange(len(chosen)))
    units = np.full(targets.shape[1], merged.units.min())
    units[observations.targets.argmax(axis=1)] = merged.units[observations.classes]
    groups = None if groups is None else keys[chosen, 0]
    return Read(encoding, distinct, data, groups, units, y[first][merged.first])


def _encode(table: list[Cells], weights: Array) -> tuple[Encoding, Array]:
    """Seeming keys are levels if their rows repeat, and no other column tells those apart."""
    encoding, values = Encoding.fit(table)
    if np.median(weights) > math.sqrt(2) and number_rows(values).max() + 1 < len(values) / 2:
        encoding, values = Encoding.fit(
            [cells[np.tile(np.arange(len(cells)), 2)] for cells in table]
        )
    if not encoding.groups and any(len(cells.counts()) > 1 for cells in table):
        warn(
            "No column can be used, so every prediction is the same: codes and single words "
            "that never repeat are taken for ids. If they stand for numbers or dates, convert them."
        )
    return encoding, values[: len(weights)]


def _share_of_cells(encoding: Encoding, values: Array) -> float:
    """Return the share of all combinations of levels that occur, or 0 if there are quantities.

    Where most occur, rows must repeat. So repeats are new draws, although their classes agree.
    """
    if not encoding.groups or any(isinstance(group, Steps) for group in encoding.groups):
        return 0.0
    return (int(number_rows(values).max()) + 1) / math.prod(len(np.unique(c)) for c in values.T)


def _shuffled(merged: Merged, seed: int) -> tuple[Observations, Array]:
    """Return the observations on renumbered rows, and the first sample of each of those rows."""
    observations, order = merged.observations, shuffle(_row_classes(merged.observations), seed)
    firsts = merged.first[np.unique(observations.rows, return_index=True)[1]]
    return replace(observations, rows=np.argsort(order)[observations.rows]), firsts[order]


def _row_classes(observations: Observations) -> Array:
    """Return the rarest class that each row has."""
    sizes, classes = np.bincount(observations.classes), observations.classes
    order = np.lexsort((classes, sizes[classes], observations.rows))
    return classes[order[np.unique(observations.rows[order], return_index=True)[1]]]
