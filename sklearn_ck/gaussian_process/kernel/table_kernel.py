"""The sum of the terms, and the noise. The amplitude of both is left to the likelihood."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.memory import keep_freed_pages, slices
from ..._base.threads import run_in_threads
from ..._base.types import Array
from ..._stored.plain import Record
from ...kernel.gram import Tile, cut_into_tiles, store
from ...kernel.loops import Loops, loops_for
from ...tuning import priors
from .additive import Additive
from .features import Features, Layout
from .inner_product import InnerProduct
from .network import Network
from .term import OWN_PRIOR, SHARED_PRIOR, Pullback, Term
from .trend import Trend

#: The network comes first, since its inner product says which rows are near.
TERMS: list[type[Term]] = [Network, Additive, Trend]

#: The logarithm of the noise at the start, beside the network's variance of 1.
START_NOISE = -3.5

#: The pairs of rows in a tile whose temporaries stay in the cache.
TILE = 2**16

#: A job that comes once mostly comes so often, which decides whether compiled loops pay.
EXPECTED_CALLS = 25


@dataclass(frozen=True)
class TableKernel(Record, tag="kernel"):
    """Its theta is `log_noise`, the columns' relevance, and each term's theta."""

    terms: list[Term]
    log_noise: float
    #: The centre of its prior.
    expected_log_noise: float = 0.0

    @classmethod
    def at_start(cls, layout: Layout, relevance: Array) -> TableKernel:
        """Return the kernel from which learning begins."""
        sizes = {kind: kind.n_hyperparameters(layout) for kind in TERMS}
        return cls([kind(layout, relevance, np.zeros(n)) for kind, n in sizes.items() if n], 0.0)

    @property
    def layout(self) -> Layout:
        """That of every term."""
        return self.terms[0].layout

    @property
    def noise(self) -> float:
        """The variance of an observation of weight 1."""
        return float(np.exp(START_NOISE + self.log_noise))

    @property
    def inner(self) -> InnerProduct:
        """The network's inner product."""
        return self.terms[0].inner  # type: ignore[attr-defined]

    @property
    def theta(self) -> Array:
        """All hyperparameters."""
        return np.hstack([self.log_noise, self.terms[0].relevance, *(t.theta for t in self.terms)])

    def with_theta(self, theta: Array) -> TableKernel:
        """Return the kernel with other hyperparameters."""
        log_noise, relevance, *own = self._split(theta)
        pairs = zip(self.terms, own, strict=True)
        terms = [replace(term, relevance=relevance, theta=part) for term, part in pairs]
        return replace(self, terms=terms, log_noise=float(log_noise[0]))

    def louder(self, factor: float) -> TableKernel:
        """Return the kernel with so many times the noise."""
        return replace(self, log_noise=self.log_noise + float(np.log(factor)))

    def expecting(self, noise: float) -> TableKernel:
        """Return the kernel with this noise, on which its prior is centred too."""
        log_noise = float(np.log(noise)) - START_NOISE
        return replace(self, log_noise=log_noise, expected_log_noise=log_noise)

    def without(self, columns: Array) -> TableKernel:
        """Return the kernel that ignores some columns."""
        relevance = self.terms[0].relevance.copy()
        relevance[columns] = -np.inf
        return replace(self, terms=[replace(term, relevance=relevance) for term in self.terms])

    def for_many_rows(self) -> TableKernel:
        """Return the same kernel, with the hyperparameters that only many rows can set."""
        return replace(self, terms=[term.for_many_rows() for term in self.terms])

    def prior(self, theta: Array) -> tuple[float, Array]:
        """Return the negated log density of a theta, and its gradient."""
        log_noise, relevance, *own = self._split(theta)
        return priors.joint(
            priors.normal(log_noise - self.expected_log_noise, SHARED_PRIOR),
            priors.student(relevance, OWN_PRIOR),
            *(term.prior(part) for term, part in zip(self.terms, own, strict=True)),
        )

    @property
    def n_learned(self) -> float:
        """MacKay's count of the hyperparameters that the data set: theta·the prior's pull."""
        return float(self.theta[1:] @ self.prior(self.theta)[1][1:])

    def gram(self, X: Features, Y: Features | None = None, dtype: Any = np.float64) -> Array:
        """Return K(X, Y). None is `X`."""
        other = X if Y is None else Y
        result, loops = np.empty((len(X), len(other)), dtype), loops_between(X, other)

        def fill(tile: Tile) -> None:
            x, y = X[tile[0]], other[tile[1]]
            values = _total([term.gram(x, y, loops) for term in self.terms])
            mirror = result if Y is None else None
            store(result, mirror, tile, values, Y is None and tile[0] == tile[1])

        run_in_threads(fill, cut_into_tiles(len(X), len(other), TILE, upper=Y is None))
        return result

    def diag(self, X: Features) -> Array:
        """Return K(x, x) for each row."""
        return _total([term.diag(X) for term in self.terms])

    def gram_and_pullback(self, X: Features) -> tuple[Array, Pullback]:
        """Return K(X, X), and the map from a symmetric G to the gradient by all but the noise."""
        n, n_columns, loops = len(X), self.layout.n_columns, loops_between(X, X)
        gram, kept = np.empty((n, n)), []
        for rows in slices(n, max(TILE // n, 32)):  # Strips of the upper triangle.
            rest = slice(rows.start, n)
            found = [term.gram_and_pullback(X[rows], X[rest], loops) for term in self.terms]
            gram[rows, rest] = strip = _total([values for values, _ in found])
            gram[rest, rows] = strip.T
            kept.append((rows, rest, [pullback for _, pullback in found]))

        def pullback(G: Array) -> Array:
            gradient = np.zeros(len(self.theta) - 1)
            for rows, rest, pullbacks in kept:
                strip = G[rows, rest].astype(np.float64)
                strip[:, len(strip) :] *= 2  # It stands for its mirror image too.
                parts = [each(strip) for each in pullbacks]
                gradient[:n_columns] += sum(part[:n_columns] for part in parts)
                gradient[n_columns:] += np.concatenate([part[n_columns:] for part in parts])
            return gradient

        return gram, pullback

    def attributions(self, X: Features, Y: Features, coef: Array) -> Array:
        """Return each column's part of K(X, Y)·coef, in shape (rows, outputs, columns)."""
        result, loops = (
            np.empty((len(X), coef.shape[1], self.layout.n_columns)),
            loops_between(X, Y),
        )

        def fill(rows: slice) -> None:
            result[rows] = sum(term.attributions(X[rows], Y, coef, loops) for term in self.terms)

        run_in_threads(fill, list(slices(len(X), 2 * TILE // len(Y))))
        return result

    def _split(self, theta: Array) -> list[Array]:
        sizes = [1, self.layout.n_columns, *(len(term.theta) for term in self.terms)]
        return np.split(theta, np.cumsum(sizes)[:-1])


def loops_between(X: Features, Y: Features) -> Loops:
    """Return the loops for the pairs of these rows."""
    keep_freed_pages()
    return loops_for(EXPECTED_CALLS * max(len(X), 2) * len(Y) * (1 + X.centres.shape[1]))


def _total(arrays: list[Array]) -> Array:
    """Add the others to the first."""
    for array in arrays[1:]:
        arrays[0] += array
    return arrays[0]
