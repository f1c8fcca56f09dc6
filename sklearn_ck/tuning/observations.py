"""From samples with weights to observations, and how many independent draws each stands for.

An observation is a distinct row with one target. Its copies only add to its weight w, so nothing
depends on the order of the samples, or on whether repeats come as rows or as weights. It counts as

    1 + s·max(w − 1, 0)

draws of the noise. s is the targets' variance within the rows over their whole variance, pooled
over the table. Copies agree with each other, so s = 0 and they make a model no surer. In a table of
counts they disagree, and s is near 1.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from .._stored.plain import Record

#: A class's typical weight is that of its so manyth heaviest draw, or the median of fewer.
TYPICAL_RANK = 31

#: In choosing hyperparameters a draw has at most this many typical weights, or a few would decide.
HEAVIEST = 10

#: Under this share of the typical weight, a draw shows too little of the noise to count in full.
LIGHTEST = 0.01

#: An observation is as good as absent under this share of the geometric mean of its class's
#: heaviest draws. So the fewer the heavy ones, the heavier they must be to silence the rest.
NEGLIGIBLE = 2.0**-15


@dataclass(frozen=True)
class Observations(Record, tag="observations"):
    """Each array has an entry for each observation."""

    #: The number of its distinct row.
    rows: Array
    targets: Array
    #: A number for its class. Real targets are all of one.
    classes: Array
    #: Its weight in the final fit, and in choosing hyperparameters. A typical draw has 1.
    weights: Array
    tempered: Array
    draws: Array

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: Array | slice) -> Observations:
        return Observations(*(getattr(self, field.name)[part] for field in fields(self)))

    def split(self) -> tuple[Array, Array, Array]:
        """Return the parts in which they are held out: their sources, sizes and shares.

        A part stands for the `size` of its source, and is predicted without the `share` of that.
        One draw goes whole, and of two or more only one goes. Between, there is a part of each
        kind: the least weight that stayed would vouch for the rest.
        """
        repeated = np.clip(self.draws - 1, 0, 1)
        partial, sources = np.nonzero(sizes := np.array([1 - repeated, repeated]))
        shares = np.where(partial, 1 / np.maximum(self.draws[sources], 2), 1)
        return sources, sizes[partial, sources], shares

    @property
    def parts(self) -> Observations:
        """Those of `split`, as observations of their own."""
        sources, sizes, _ = self.split()
        own = self[sources]
        return Observations(
            own.rows, own.targets, own.classes, *(sizes * [own.weights, own.tempered, own.draws])
        )

    @property
    def shares(self) -> Array:
        """One draw's share of each observation."""
        return 1 / np.maximum(self.draws, 1)

    @property
    def masses(self) -> Array:
        """How many draws each counts as in a score."""
        return self.tempered * min(self.draws.sum() / self.tempered.sum(), 1)

    @property
    def mean(self) -> Array:
        """The mean of each output."""
        return np.average(self.targets, axis=0, weights=self.tempered)


class Merged(NamedTuple):
    """The observations of some samples."""

    observations: Observations
    #: The first sample of each, and the total of its samples' weights.
    first: Array
    totals: Array
    #: For each class, the sample weight that became a weight of 1.
    units: Array

    @property
    def tempered_totals(self) -> Array:
        """The tempered weights, in the samples' own unit."""
        return self.observations.tempered * self.units[self.observations.classes]


def merge_copies(
    rows: Array, targets: Array, weights: Array, labelled: bool, least_share: float = 0.0
) -> Merged:
    """Merge the samples that have equal `rows`, which are numbers, and equal `targets`.

    Weights are positive. `labelled` targets are coded classes. `least_share` is a floor on s.
    """
    kinds = number_rows(targets)
    order = np.lexsort((weights, kinds, rows))
    starts = np.flatnonzero(np.r_[True, (np.diff(rows[order]) != 0) | (np.diff(kinds[order]) != 0)])
    first, totals = order[starts], np.add.reduceat(weights[order], starts)
    classes = _rarest_label(targets[first] > 0) if labelled else np.zeros(len(first), int)
    counts = totals if labelled else _counts(kinds[first], totals)
    share = max(_share_within_rows(rows[first], targets[first], counts), least_share)
    draws = 1 + share * np.maximum(counts - 1, 0)

    heaviest = _heaviest(totals / draws, classes)
    kept = totals / draws > NEGLIGIBLE * np.exp(np.nanmean(np.log(heaviest), axis=1))[classes]
    first, totals, classes, draws = (each[kept] for each in (first, totals, classes, draws))
    ranks = np.minimum((np.bincount(classes) - 1) // 2, TYPICAL_RANK - 1)
    relative = totals / draws / heaviest[classes, ranks[classes]]
    full, tempered = draws * relative, draws * np.minimum(relative, HEAVIEST)
    # Each class gets the weight of its draws, and all together their effective number.
    scales = np.bincount(classes, draws) / np.bincount(classes, tempered)
    scales *= draws.sum() / np.sum(np.square(tempered * scales[classes]) / draws)
    full, tempered = full * scales[classes], tempered * scales[classes]
    places = np.unique(rows[first], return_inverse=True)[1]
    draws = draws * np.minimum(relative / LIGHTEST, 1)
    observations = Observations(places, targets[first], classes, full, tempered, draws)
    return Merged(
        observations, first, totals, np.bincount(classes, totals) / np.bincount(classes, full)
    )


def number_rows(values: Array) -> Array:
    """Give equal rows equal numbers, in an order that neither their order nor units change."""
    order = np.lexsort(values.T) if values.shape[1] else np.arange(len(values))
    ordered, numbers = np.nan_to_num(values[order], nan=np.inf, copy=False), np.empty_like(order)
    numbers[order] = np.cumsum(np.r_[False, (ordered[1:] != ordered[:-1]).any(axis=1)])
    return numbers


def _share_within_rows(rows: Array, targets: Array, counts: Array) -> float:
    """Return s."""
    totals = np.bincount(rows, counts)
    means = np.column_stack([np.bincount(rows, counts * y)[rows] for y in targets.T])
    within = counts @ np.square(targets - means / totals[rows, None]).sum(axis=1)
    shares = counts / counts.sum()
    variance = shares @ np.square(targets - shares @ targets).sum(axis=1)
    expected = variance * np.maximum(totals - 1, 0).sum()
    return min(within / expected, 1.0) if expected else 0.0


def _counts(kinds: Array, totals: Array) -> Array:
    """Return how often each real target was seen, whatever the unit of the weights.

    A value that no other row has was drawn once, so such weights show the unit: of exposures, say.
    """
    unique = np.bincount(kinds)[kinds] == 1
    unit = max(np.median(totals[unique]), 1) if unique.any() else 1
    return np.where(unique, np.minimum(totals / unit, 1), totals / unit)


def _heaviest(weights: Array, classes: Array) -> Array:
    """Return a row of each class's largest weights, in falling order, and then NaN."""
    order, sizes = np.lexsort((-weights, classes)), np.bincount(classes)[:, None]
    ranks = np.arange(TYPICAL_RANK)
    places = np.cumsum(sizes, axis=0) - sizes + np.minimum(ranks, sizes - 1)
    return np.where(ranks < sizes, weights[order[places]], np.nan)


def _rarest_label(has: Array) -> Array:
    """Number each row by the rarest column that it has, or as having none."""
    rarity = np.argsort(has.sum(axis=0), kind="stable")
    labels = np.where(has.any(axis=1), rarity[has[:, rarity].argmax(axis=1)], -1)
    return np.unique(labels, return_inverse=True)[1]
