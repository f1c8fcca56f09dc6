"""The distinct observations among the rows, and how much each may count in a choice.

A row with its target, repeated, is one observation with more weight. So no choice depends on the
order of the rows, on whether repeats come as rows or as weights, or on a count of copies.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._base.inputs import row_keys
from .._base.types import Array, Matrix

#: A weight is typical if this many observations of its class reach it, or else half of them do.
#: Weights count up to this factor above it, and its square below: single rows among many repeated
#: ones are no extreme, and lifting them costs amazon's log loss 5%.
_TYPICAL, _TEMPER = 30, 10

#: An observation fades out under this share of the geometric mean of its class's heaviest. So the
#: fewer the heavy ones, the heavier they must be to silence the rest.
NEGLIGIBLE = 1e-4

#: Weights cannot take a class under this share of the whole.
_LEAST_SHARE = 0.01


@dataclass(frozen=True)
class Observations:
    """Each array has an entry per observation."""

    #: The first of its rows.
    rows: Array
    #: A number for its features, one for its target, and one for its class. Real targets have one.
    places: Array
    kinds: Array
    classes: Array
    #: Its rows' total weight, and the same tempered.
    totals: Array
    weights: Array
    #: How often it was seen.
    counts: Array
    #: 1, and less for a negligible weight.
    presence: Array

    @classmethod
    def of(cls, X: Matrix, targets: Array, weights: Array, labelled: bool) -> Observations:
        """Merge the repeats. Weights are positive, and `labelled` targets are coded classes."""
        return cls.at(np.unique(row_keys(X), return_inverse=True)[1], targets, weights, labelled)

    @classmethod
    def at(cls, places: Array, targets: Array, weights: Array, labelled: bool) -> Observations:
        """Do the same for rows whose features are numbered already, from 0."""
        keys = (targets * np.exp(np.linspace(0, 1, targets.shape[1]))).sum(axis=1)
        kinds = np.unique(keys, return_inverse=True)[1]
        _, rows, groups = np.unique(
            places * len(kinds) + kinds, return_index=True, return_inverse=True
        )
        # Whole weights stand for repeats. Fractions count nothing, so then the rows do.
        counts = np.bincount(groups, None if (weights % 1).any() else weights)
        classes = _rarest_label(targets[rows] > 0) if labelled else np.zeros(len(rows), int)
        weights = np.bincount(groups, weights)
        tempered, presence = temper(weights, classes)
        return cls(rows, places[rows], kinds[rows], classes, weights, tempered, counts, presence)

    def merged(self, leaders: Array) -> Observations:
        """Count each observation as a repeat of its leader."""
        kept, groups = np.unique(leaders, return_inverse=True)
        totals, counts = np.bincount(groups, self.totals), np.bincount(groups, self.counts)
        rows, places, kinds, classes = (
            each[kept] for each in (self.rows, self.places, self.kinds, self.classes)
        )
        tempered, presence = temper(totals, classes)
        return Observations(rows, places, kinds, classes, totals, tempered, counts, presence)

    def row_weights(self, n_rows: int) -> Array:
        """Return a weight for each of the rows: a repeat has none, and its first has them all."""
        return np.bincount(self.rows, self.weights * self.presence, n_rows)

    @property
    def class_shares(self) -> Array:
        """Each class's share of the observations, and then its share in a score."""
        by_weight, by_number = (
            np.bincount(self.classes, each) / each.sum()
            for each in (self.weights * self.presence, self.presence)
        )
        return np.array([by_number, np.maximum(by_weight, np.minimum(by_number, _LEAST_SHARE))])

    @property
    def n_draws(self) -> float:
        """How many independent draws of the noise they hold. A copy is none."""
        events, contested = repeats(self.places, self.kinds, self.classes, self.counts)
        return float(self.presence @ np.where(contested, events, 1))


def temper(weights: Array, classes: Array) -> tuple[Array, Array]:
    """Return the weights held near their class's typical one, and each one's presence."""
    presence, typical = _presence_and_typical(weights, classes)
    return np.clip(weights, typical / _TEMPER**2, typical * _TEMPER), presence


def repeats(places: Array, kinds: Array, classes: Array, counts: Array) -> tuple[Array, Array]:
    """Return how many events each observation may be, and whether its row has other targets too.

    Such contested rows show noise, under which chance gives a target's counts no common factor. One
    that they share is a class's weight or a number of copies, and is divided out. A class with one
    observation cannot show its own factor, and takes that of all.
    """
    contested, whole = np.bincount(places)[places] > 1, np.minimum(counts, 2**62).astype(np.int64)
    factors, shown = np.zeros(kinds.max() + 1, np.int64), np.isin(kinds, kinds[contested])
    np.gcd.at(factors, kinds[shown], whole[shown])
    lone = contested & (np.bincount(classes)[classes] == 1)
    factors = np.where(lone, np.gcd.reduce(whole), factors[kinds])
    return np.maximum(whole / np.maximum(factors, 1), 1), contested


def _rarest_label(has: Array) -> Array:
    """Number each row by the rarest column that it has, or as having none."""
    rarity = np.argsort(has.sum(axis=0), kind="stable")
    labels = np.where(has.any(axis=1), has[:, rarity].argmax(axis=1), -1)
    return np.unique(labels, return_inverse=True)[1]


def _presence_and_typical(weights: Array, classes: Array) -> tuple[Array, Array]:
    """Return each observation's presence, and the typical weight of those present in its class."""
    order, sizes = np.lexsort((-weights, classes)), np.bincount(classes)
    starts = np.cumsum(sizes) - sizes
    heaviest = order[np.arange(len(order)) - starts[classes[order]] < _TYPICAL]
    logs = np.bincount(classes[heaviest], np.log(weights[heaviest])) / np.minimum(sizes, _TYPICAL)
    presence = np.minimum(weights / np.exp(logs)[classes] / NEGLIGIBLE, 1) ** 2
    n_present = np.bincount(classes, presence).round().astype(int)
    return presence, weights[order[starts + np.minimum(n_present // 2, _TYPICAL)]][classes]
