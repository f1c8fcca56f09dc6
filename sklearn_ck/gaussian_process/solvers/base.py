"""What every solver does, and the posterior that it leaves."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from tqdm.auto import tqdm

from ..._base.memory import slices
from ..._base.types import Array
from ..._stored.plain import Record
from ...tuning.held_out import Sets
from ...tuning.novelty import nearest_distances
from ..kernel.features import Features, TrainingRows
from ..kernel.table_kernel import TableKernel
from ..plan import Plan

#: From the numbers of some training rows to the sets to leave out among them.
SetsOf = Callable[[Array], list[Sets]]

#: The entries of a Gram matrix that a prediction holds at once: 8 MB.
PREDICTION_ENTRIES = 2**20


class HeldOutRows(NamedTuple):
    """The numbers of some training rows, and their `Residuals`."""

    rows: Array
    residuals: Array
    variances: Array


class Solver(ExitStack, ABC):
    """Solves with a Gram matrix, again and again, for as long as its context is open."""

    def __init__(self, kernel: TableKernel, plan: Plan) -> None:
        super().__init__()
        bar = tqdm(desc="Solving", unit=" blocks", disable=not plan.options.verbose)
        self.kernel, self.progress = kernel, self.enter_context(bar)

    @abstractmethod
    def solve(self, noise: Array, targets: Array) -> Array:
        """Return α = (K + diag(noise))⁻¹·targets, with a column for each output."""

    @abstractmethod
    def held_out(self, sets_of: SetsOf) -> HeldOutRows:
        """Leave all or many rows out of the last solve. This ends the solver's use."""

    @abstractmethod
    def posterior(self, rows: TrainingRows) -> Posterior:
        """Return that of the last solve, on these `rows`."""


class Expansion(NamedTuple):
    """Some new rows get their `shares` of K(·, centres)·coef."""

    members: Array
    shares: Array
    centres: Features
    coef: Array
    #: The centres' numbers among the training rows, or None for landmarks.
    numbers: Array | None


@dataclass(frozen=True)
class Posterior(Record, ABC):
    """A process about zero, given the training rows."""

    kernel: TableKernel
    rows: TrainingRows
    #: Each training row's noise variance, and its α.
    noise: Array
    coef: Array

    @abstractmethod
    def expansions(self, X: Features) -> Iterator[Expansion]:
        """Yield the parts that add up to the mean."""

    @abstractmethod
    def variance(self, X: Features) -> Array:
        """Return that of each row."""

    @abstractmethod
    def covariance(self, X: Features) -> Array:
        """Return that of each pair of rows, with `variance` on its diagonal."""

    def mean_and_distance(self, X: Features, own: Array | None = None) -> tuple[Array, Array]:
        """Return the mean, and each row's squared distance under K to the nearest training row.

        If `X` holds training rows, their `own` numbers keep them from counting themselves.
        """
        means, nearest = np.zeros((len(X), self.coef.shape[1])), np.full(len(X), np.inf)
        ours = self.kernel.diag(X)
        for members, shares, centres, coef, numbers in self.expansions(X):
            theirs = self.kernel.diag(centres)
            for part in slices(len(members), PREDICTION_ENTRIES // len(centres)):
                rows = members[part]
                gram = self.kernel.gram(X[rows], centres)
                means[rows] += shares[part, None] * (gram @ coef)
                if numbers is not None:
                    if own is not None:
                        gram[own[rows, None] == numbers] = -np.inf
                    found = nearest_distances(gram, ours[rows], theirs)
                    nearest[rows] = np.minimum(nearest[rows], found)
        return means, nearest

    @cached_property
    def undated(self) -> Posterior | None:
        """With dates, the one whose distances say how new a row is: every later date is far."""
        dates = self.kernel.layout.time_columns
        return replace(self, kernel=self.kernel.without(dates)) if len(dates) else None

    def mean(self, X: Features) -> Array:
        """Return a column for each output."""
        return self.mean_and_distance(X)[0]

    def attributions(self, X: Features) -> Array:
        """Return each column's part of the mean, in shape (rows, outputs, columns)."""
        result = np.zeros((len(X), self.coef.shape[1], self.kernel.layout.n_columns))
        for members, shares, centres, coef, _ in self.expansions(X):
            parts = self.kernel.attributions(X[members], centres, coef)
            result[members] += shares[:, None, None] * parts
        return result
