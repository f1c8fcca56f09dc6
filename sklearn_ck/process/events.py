"""The training data as independent draws, in an order that the rows' own has no part in.

A copy of a row, exact or rounded, is no new draw: it only adds weight. A repeat is one if its row
has other targets too, or if chance explains it, as among a few categories. So weights and copies
mean the same.
"""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np

from .._base.types import Array
from .._stored.formats import Versioned
from ..tuning.observations import Observations, repeats, temper
from ..tuning.sample import folds_of, interleave
from ..tuning.twins import chance_of_repeats, near_copy_leaders

#: Past so many events for each observation, and so many more, each stands for several.
_EACH, _MORE = 20, 5000


@dataclass(frozen=True)
class Events(Versioned):
    """Each array has an entry per event. Any first few hold every class."""

    #: Its row among the distinct ones.
    places: Array
    targets: Array
    #: Its weight in the final fit; and tempered, for the choices. The typical one is 1.
    full_weights: Array
    weights: Array
    #: How much it counts in a score.
    masses: Array
    folds: Array
    #: How many rows it stands for.
    counts: Array

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, part: Array | slice) -> Events:
        return replace(self, **{f.name: getattr(self, f.name)[part] for f in fields(self)})


def gather(
    values: Array, targets: Array, weights: Array, labelled: bool, rng: np.random.Generator
) -> tuple[Array, Events]:
    """Return the distinct rows of a table with positive weights, and the events on them."""
    order = np.lexsort((weights, *values.T))
    values, targets, weights = values[order], targets[order], weights[order]
    filled = np.nan_to_num(values, nan=np.inf)
    is_new = np.r_[True, (filled[1:] != filled[:-1]).any(axis=1)]
    places = np.cumsum(is_new) - 1
    seen = Observations.at(places, targets, weights, labelled)
    seen, targets = _without_near_copies(seen, values, targets[seen.rows], labelled)
    counts, contested = repeats(seen.places, seen.kinds, seen.classes, seen.counts)
    if counts.max() > 1:  # A repeat by chance needs the same target too.
        chance = chance_of_repeats(filled[seen.rows])
        chance *= 1 if labelled else min(2 / (seen.kinds.max() + 1), 1)
        counts = np.where(contested | (chance >= 0.5), counts, 1)
    counts = np.ceil(counts * min((_EACH * len(counts) + _MORE) / counts.sum(), 1)).astype(int)
    tempered, presence = temper(seen.totals / counts, seen.classes)
    shares = replace(seen, weights=tempered * counts, presence=presence).class_shares[1]
    chosen = rng.permutation(np.repeat(np.arange(len(counts)), counts * (presence > 0.5)))
    chosen = chosen[interleave(seen.classes[chosen])]
    classes, tempered = seen.classes[chosen], tempered[chosen] / tempered.max()
    masses = tempered * (shares / np.bincount(classes, tempered))[classes]
    used, places = np.unique(seen.places[chosen], return_inverse=True)
    full, unit = (seen.totals / counts)[chosen], tempered @ tempered / tempered.sum()
    events = Events(
        places,
        targets[chosen],
        full / np.median(full / tempered) / unit,
        tempered / unit,
        masses * masses.sum() / (masses @ masses),
        folds_of(classes),
        (seen.counts / counts)[chosen],
    )
    return values[np.flatnonzero(is_new)[used]], events


def _without_near_copies(
    seen: Observations, values: Array, targets: Array, labelled: bool
) -> tuple[Observations, Array]:
    """Merge them, at their mean target. Several targets on the very same row are replicates."""
    table = values[seen.rows] if labelled else np.c_[values[seen.rows], targets]
    leaders = near_copy_leaders(table, seen.kinds, labelled)
    leaders = np.where(seen.places[leaders] == seen.places, np.arange(len(leaders)), leaders)
    shares, means = seen.totals / np.bincount(leaders, seen.totals)[leaders], targets.copy()
    np.add.at(means, leaders, shares[:, None] * (targets - targets[leaders]))
    return seen.merged(leaders), means[np.unique(leaders)]
