"""A second reading of the encoded rows. Two processes that read a table differently err apart.

A skewed number's line becomes the normal score of its rank, which evens it out. Each pair of
the largest categories gets a line of how usual its two levels are together, since a rare class
often consists of unusual combinations of usual levels.
"""

from __future__ import annotations

from itertools import combinations

import numpy as np
from scipy.special import ndtri

from .._base.types import Array
from .._stored.formats import Versioned
from ..table.numbers import Numbers
from .rows import MANY_LEVELS, Groups, Rows

#: So many categories are paired: those with the most levels that occur again.
_PAIRED = 4

#: A line turns halfway into its scores when its squared skew sums to this over the knots. Less is
#: mostly chance. A symmetric column gains nothing for the straight boundaries that scores bend.
_CHANCE = 4


class Rereading(Groups):
    """The groups of the training `rows`, with the pairs' lines after the others."""

    def __init__(self, groups: Groups, rows: Rows) -> None:
        super().__init__(groups.features)
        steps = [(j, f, f.numbers) for j, (f, _) in enumerate(self._marks) if f.numbers]
        self._ranked = np.array([j for j, _, _ in steps], int)
        self._scored = np.array([self.keys.index((f.column, f.part, "line")) for _, f, _ in steps])
        self._kept = np.array([_kept(numbers) for _, _, numbers in steps])
        #: All columns' ranks side by side, so that one interpolation serves.
        self._ranks = np.hstack([[], *(2 * j + numbers.ranks for j, _, numbers in steps)])
        self._scores = np.hstack([[], *(_scores(numbers) for _, _, numbers in steps)])

        p, self._coded = groups.n_lines, np.setdiff1d(np.arange(len(self._marks)), self._ranked)
        codes = rows.marks[:, self._coded]
        sizes = np.array([_n_repeated(column) for column in codes.T])
        large = [j for j in np.argsort(-sizes, kind="stable")[:_PAIRED] if sizes[j] > MANY_LEVELS]
        pairs = np.array(list(combinations(sorted(large), 2)), int).reshape(-1, 2)
        self._pairs = self.columns[p + self._coded[pairs]]
        self._company = Company(codes, pairs) if len(pairs) else None
        self.keys[p:p] = [(first, str(second), "pair") for first, second in self._pairs.tolist()]
        self.names = np.array([name for _, _, name in self.keys], dtype=str)
        self.columns = np.array([column for column, _, _ in self.keys], dtype=int)

    @property
    def n_lines(self) -> int:
        return super().n_lines + len(self._pairs)

    def owners(self, n_columns: int) -> Array:
        owners = super().owners(n_columns)
        owners[self.names == "pair"] = (self._pairs[..., None] == np.arange(n_columns)).mean(axis=1)
        return owners

    def rows(self, values: Array) -> Rows:
        return self.reread(super().rows(values))

    def reread(self, X: Rows) -> Rows:
        """Return these groups' rows, from the plain ones."""
        more = [self._company.lines(X.marks[:, self._coded])] if self._company else []
        lines = np.hstack([X.lines, *more])
        if len(self._ranked):
            ranks = X.marks[:, self._ranked] + 2 * self._ranked
            scores = np.interp(ranks, self._ranks, self._scores)
            lines[:, self._scored] = scores + self._kept * (lines[:, self._scored] - scores)
        return Rows(lines, X.marks, X.centres)


class Company(Versioned):
    """How many training rows have a row's levels in each of the `pairs` of categories.

    They must differ from it in another category. So a training row does not count itself, and is
    read as a new one is.
    """

    def __init__(self, codes: Array, pairs: Array) -> None:
        shape = codes.shape[1], len(pairs) + 1
        #: A row's bits times these are a hash of each pair, and last of all its levels.
        self._salts = np.random.default_rng(0).integers(2**64, size=shape, dtype=np.uint64) | 1
        self._salts[:, :-1] *= (np.arange(shape[0])[:, None, None] == pairs).any(axis=2)
        self._hashes, self._counts = np.unique(self._hashed(codes), return_counts=True)
        logs = np.log1p(self.counts(codes))
        self._centre, self._spread = logs.mean(axis=0), np.maximum(logs.std(axis=0), 1)

    def counts(self, codes: Array) -> Array:
        """Return a column for each pair."""
        hashes = self._hashed(codes)
        places = np.searchsorted(self._hashes, hashes) % len(self._hashes)
        counts = self._counts[places] * (self._hashes[places] == hashes)
        return counts[:, :-1] - counts[:, -1:]

    def lines(self, codes: Array) -> Array:
        """Return their logarithms, standardised but not magnified."""
        return (np.log1p(self.counts(codes)) - self._centre) / self._spread

    def _hashed(self, codes: Array) -> Array:
        bits = (codes + np.pi).view(np.uint64)  # A code of 0 would have none.
        return (bits ^ bits >> 32) @ self._salts


def _scores(numbers: Numbers) -> Array:
    scores = ndtri(np.cumsum(numbers.shares) - numbers.shares / 2)
    return scores - numbers.shares @ scores


def _kept(numbers: Numbers) -> float:
    """Return the share of the line that stays."""
    skew = numbers.shares @ (numbers.line(numbers.knots) * np.square(_scores(numbers)))
    return _CHANCE / (_CHANCE + len(numbers.knots) * skew**2)


def _n_repeated(codes: Array) -> int:
    return int(np.sum(np.bincount(codes.astype(int)) > 1))
