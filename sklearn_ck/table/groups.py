"""Groups of features. A column gives one or more, and the kernel learns a weight for each.

A linear group has explicit features, and the inner product S = x·y. Steps and levels have one
number u, a rank or a level's code, and a distance D, which is |u − u′| or whether the codes differ:

    S = c + c′ − D,        where c = E D(u, U) − E D(U, U′)/2 over the training rows U and U′.

That is twice the inner product of infinitely many centred steps, or that of centred one-hot levels,
without a feature for any of them. `TableEncoder` spells out a limited number.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from .._stored.plain import Record

#: A step's standard deviation beside a line's. `ConjugateRidge` takes columns within a factor of 3
#: of each other as scaled.
STEP_SPREAD = 0.4


class Limits(NamedTuple):
    """The most features that `TableEncoder` gives for steps, and for levels."""

    n_bins: int
    max_categories: int


class Explicit(NamedTuple):
    """A group as `TableEncoder` gives it."""

    #: What follows the group's name in each feature's.
    suffixes: list[str]
    features: Array
    #: The standard deviation that each is scaled to. Indicators keep their step of 1, however rare.
    spread: float | None = None


@dataclass(frozen=True, kw_only=True)
class Group(Record, ABC):
    """A group reads the table's values from the place `source` on."""

    source: int = 0
    #: The index of its input column, and what follows that column's name in its own.
    column: int = 0
    name: str = ""
    #: The logarithm of the weight that the kernel's prior gives it.
    log_prior: float = 0.0

    @abstractmethod
    def explicit(self, values: Array, limits: Limits) -> Explicit:
        """Return its features for `TableEncoder`."""

    def ignorance(self, values: Array) -> Array:
        """Return how many times its column's variance is unknown, for values unlike those seen."""
        return np.zeros(len(values))


class Linear(Group):
    """A group with explicit features."""

    @property
    def width(self) -> int:
        """Their number."""
        return 1

    @abstractmethod
    def features(self, values: Array) -> Array:
        """Return them, in shape (rows, width)."""


@dataclass(frozen=True)
class Steps(Group, tag="steps"):
    """A number's rank, which is interpolated between rising `knots`."""

    knots: Array
    #: Each knot's rank in [0, 1], and the share of the rows that are nearest to it.
    ranks: Array
    shares: Array

    def positions(self, values: Array) -> tuple[Array, Array]:
        """Return u and c. A gap has the mean rank."""
        ranks = np.interp(values[:, self.source], self.knots, self.ranks)
        ranks[np.isnan(ranks)] = self.shares @ self.ranks
        return ranks, np.interp(ranks, self.ranks, self._centres)

    def explicit(self, values: Array, limits: Limits) -> Explicit:
        """Return centred ramps, whose inner product approaches the smaller of two ranks."""
        edges = np.unique(np.searchsorted(self.ranks, np.linspace(0, 1, limits.n_bins + 1)))
        low, width = self.ranks[edges[:-1]], np.diff(self.ranks[edges])

        def ramps(ranks: Array) -> Array:
            return np.clip(ranks[:, None] - low, 0, width) / np.sqrt(width)

        features = ramps(self.positions(values)[0]) - self.shares @ ramps(self.ranks)
        features[np.isnan(values[:, self.source])] = 0
        return Explicit([f" step {i + 1}" for i in range(len(low))], features, STEP_SPREAD)

    @cached_property
    def _centres(self) -> Array:
        distances = np.abs(self.ranks[:, None] - self.ranks) @ self.shares
        return distances - self.shares @ distances / 2


@dataclass(frozen=True)
class Levels(Group, tag="levels"):
    """A category's codes. Levels that the fit never saw have negative ones."""

    #: Each level's share of the rows, and its value. None is the gap.
    shares: Array
    labels: tuple[object, ...] = field(repr=False)
    #: The share of the rows that are alone on their level. Held out, they show what a new one does.
    alone: float = 0.0

    def positions(self, values: Array) -> tuple[Array, Array]:
        """Return u and c."""
        codes = values[:, self.source]
        return codes, self._centres[np.maximum(codes, -1).astype(int)]

    def ignorance(self, values: Array) -> Array:
        return (1 - self.alone) * (values[:, self.source] < 0)

    def explicit(self, values: Array, limits: Limits) -> Explicit:
        """Return the commonest levels, one-hot and centred."""
        kept = np.sort(np.argsort(-self.shares, kind="stable")[: limits.max_categories])
        names = [" missing" if self.labels[i] is None else f"={self.labels[i]}" for i in kept]
        return Explicit(names, (values[:, self.source, None] == kept) - self.shares[kept])

    @cached_property
    def _centres(self) -> Array:
        """The last stands for every level that was never seen."""
        distances = 1 - np.append(self.shares, 0)
        return distances - self.shares @ distances[:-1] / 2
