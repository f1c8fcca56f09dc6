"""The rows on which a fit makes its choices: distinct, and in an order of their own.

A row with its target, repeated, is one observation with more weight. So no choice depends on the
order of the rows, on whether repeats come as rows or as weights, or on a count of copies.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances

from .._base.inputs import dense, row_keys
from .._base.memory import slices
from .._base.types import Array, Matrix
from .columns import in_unit_range
from ..ridge.solvers.problem import Problem, firsts

#: Copies are looked for among this many rows.
_POOL = 50_000

#: Rows closer than this share of the median distance, and standardised targets closer than this,
#: differ by rounding or by a jitter alone.
_NEAR = 1e-3

#: A column with up to this many values is a set of levels. One with more is ever less likely to be.
_LEVELS = 20

#: On a grid of levels with this share of its cells taken, chance explains any repeat.
_FULL = 0.25

#: Targets are noisy if this share of the observations have a row that recurs with another target.
_NOISY = 0.01

#: An observation with less than this share of a heavy one's weight would count in number alone.
#: Heavy is this quantile, which a few huge weights do not move.
_NEGLIGIBLE, _HEAVY = 1e-3, 0.9


@dataclass(frozen=True)
class Observations:
    """A sample of a problem, in random order."""

    problem: Problem
    #: For each, how far its repeats are new events, from 0 for copies to 1 for a table's cells.
    recurrence: Array
    #: And how many such events it stands for.
    events: Array
    #: Each one's row in the whole problem.
    rows: Array

    def __len__(self) -> int:
        return len(self.problem)

    def __getitem__(self, rows: Array | slice) -> Observations:
        return Observations(
            self.problem[rows], self.recurrence[rows], self.events[rows], self.rows[rows]
        )

    def with_rows(self, transform: Callable[[Matrix], Matrix]) -> Observations:
        """Return the same observations with their features transformed."""
        return replace(self, problem=replace(self.problem, X=transform(self.problem.X)))


def observe(problem: Problem, size: int, rng: np.random.RandomState) -> Observations:
    """Return at most `size` distinct observations."""
    pool = problem.draw(_POOL, rng)
    if len(pool) < len(problem):
        problem = problem[pool]
    places = np.unique(row_keys(problem.X), return_inverse=True)[1]
    groups = np.unique(np.c_[places, problem.targets], axis=0, return_inverse=True)[1].ravel()
    ranks = rng.permutation(groups.max() + 1)
    chosen = np.flatnonzero(ranks[groups] < size)
    groups, weights = ranks[groups[chosen]], problem.weights[chosen]
    sample, rows = problem[chosen].grouped(groups), pool[chosen][firsts(groups)]
    # Whole weights stand for repeats. Fractions count nothing, so then the rows do.
    events = np.bincount(groups, None if (weights % 1).any() else weights)
    groups, contested = _near_copies(sample)
    sample, events, rows = sample.grouped(groups), np.bincount(groups, events), rows[firsts(groups)]
    if contested.mean() > _NOISY:
        events = _without_common_factors(events, sample.targets)
    # Where a row recurs with another target, only the targets' ties remain to be explained.
    ties = _discreteness(len(np.unique(sample.targets[:, 0])))
    recurrence = np.where(contested, ties, _fill(sample.X) if events.max() > 1 else 0)
    heavy = np.quantile(sample.weights, _HEAVY, method="lower")
    return Observations(sample, recurrence, events, rows)[sample.weights > _NEGLIGIBLE * heavy]


def _without_common_factors(events: Array, targets: Array) -> Array:
    """Divide out what all observations of a target share: under noise, chance does not do that.

    It is a class's weight, or a count of copies.
    """
    kinds = np.unique(targets, axis=0, return_inverse=True)[1].ravel()
    counts, factors = np.minimum(events, 2**62).astype(np.int64), np.zeros(len(events), np.int64)
    np.gcd.at(factors, kinds, counts)
    return counts / factors[kinds]


def _near_copies(sample: Problem) -> tuple[Array, Array]:
    """Group nearly equal observations. Also tell for each group if its row has another target."""
    distances = euclidean_distances(in_unit_range(sample.X), squared=True)
    some = distances[:: len(sample) // 100 + 1]
    near = distances <= _NEAR**2 * np.median(some[some > 0]) if some.any() else distances == 0
    leaders, contested = np.arange(len(sample)), np.zeros(len(sample), dtype=bool)
    for i in np.flatnonzero(near.sum(axis=1) > 1):
        if leaders[i] == i:
            others = np.flatnonzero(near[i])
            same = np.abs(sample.targets[others] - sample.targets[i]).max(axis=1) <= _NEAR
            leaders[others[same & (others > i) & (leaders[others] == others)]] = i
            contested[i] = not same.all()
    distinct, groups = np.unique(leaders, return_inverse=True)
    return groups, contested[distinct]


def _fill(X: Matrix) -> Array:
    """Return how full the grid of the columns' levels is around each row, from 0 to 1.

    That is the number of rows times the chance of drawing this one, column by column.
    """
    n = X.shape[0]
    X = sparse.csc_array(X)[:, np.unique(X.indices)] if sparse.issparse(X) else X
    fill = np.full(n, n / _FULL)
    for columns in slices(X.shape[1], 64):
        for column in dense(X[:, columns]).T:
            _, levels, counts = np.unique(column, return_inverse=True, return_counts=True)
            fill *= counts[levels] / n * _discreteness(len(counts))
        if fill.max() < np.finfo(np.float64).eps:
            break
    return np.minimum(fill, 1)


def _discreteness(n_values: int) -> float:
    return min(_LEVELS / n_values, 1) ** 2
