"""The weighted inner product S = Σ w_g·S_g of the groups.

log w_g is the layout's prior, plus the column's relevance, plus three parts of theta: one for all
groups, one for all steps, and the group's own.

Theta may go on with the entries of a *mixing matrix*, by which the lines times their √w are
multiplied. A network on S then sees combinations of columns, such as a small difference.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..._base.types import Array
from ...kernel.loops import Loops
from ...tuning import priors
from .features import Features, Layout
from .term import OWN_PRIOR, SHARED_PRIOR, Pullback, Term

#: The mixing matrix's entries are in units of this over √lines, the scale of their prior. So a
#: row's length does not grow with the lines. At twice this, it fits the noise of a wide table.
MIXING_PRIOR = 0.5

#: More lines than this are not mixed, since the cost grows with their square.
MAX_MIXED_LINES = 100


@dataclass(frozen=True)
class InnerProduct(Term, tag="inner product"):
    """S."""

    #: Added to every log weight.
    log_scale: ClassVar[float] = 0.0

    @classmethod
    def n_hyperparameters(cls, layout: Layout) -> int:
        return 2 + len(layout.columns)

    def with_mixing(self) -> InnerProduct:
        """Return the same S, with a mixing matrix that is the identity."""
        n_lines = self.layout.n_lines * (self.layout.n_lines <= MAX_MIXED_LINES)
        return replace(self, theta=np.r_[self.theta[: self._n_logs], np.zeros(n_lines**2)])

    def prior(self, theta: Array) -> tuple[float, Array]:
        shared, own, entries = np.split(theta, [2, self._n_logs])
        return priors.joint(
            priors.normal(shared, SHARED_PRIOR),
            priors.student(own, OWN_PRIOR),
            priors.student(entries, 1),
        )

    @cached_property
    def weights(self) -> Array:
        """Each feature's w."""
        layout, theta = self.layout, self.theta
        logs = self.log_scale + layout.log_priors + self.relevance[layout.columns]
        logs += theta[0] + theta[1] * layout.is_steps + theta[2 : self._n_logs]
        return np.exp(logs)[layout.group_of]

    @cached_property
    def mixing(self) -> Array:
        """The mixing matrix, which may be empty. Its diagonal is 1."""
        n = math.isqrt(len(entries := self.theta[self._n_logs :]))
        return np.where(np.eye(n), 1, self._mixing_unit * entries.reshape(n, n))

    def loadings(self, X: Features, typical: Features) -> Array:
        first = len(self.weights) - X.codes.shape[1]
        return np.broadcast_to(np.sqrt(self.weights[first:]), X.codes.shape)

    def gram(self, X: Features, Y: Features, loops: Loops) -> Array:
        w, n_ranks = self.weights[X.linear.shape[1] :], X.ranks.shape[1]
        # One product gives the linear part and both Σ w·c.
        left = np.column_stack([self._weighted(X.linear), X.centres @ w, np.ones(len(X))])
        products = left @ np.column_stack([Y.linear, np.ones(len(Y)), Y.centres @ w]).T
        loops.subtract_distances(X.ranks.T, Y.ranks.T, w[:n_ranks], np.inf, products)
        loops.subtract_distances(X.codes.T, Y.codes.T, w[n_ranks:], 1.0, products)
        return products

    def diag(self, X: Features) -> Array:
        linear = np.einsum("ij,ij->i", self._weighted(X.linear), X.linear)
        return linear + X.centres @ (2 * self.weights[X.linear.shape[1] :])

    def gram_and_pullback(self, X: Features, Y: Features, loops: Loops) -> tuple[Array, Pullback]:
        def pullback(G: Array) -> Array:
            return self._gradient(X.linear, G @ Y.linear, _centred(X, Y, G, loops).sum(axis=0))

        return self.gram(X, Y, loops), pullback

    def diag_gradient(self, X: Features, g: Array) -> Array:
        """Return the gradient of Σ g·S(x, x)."""
        return self._gradient(X.linear, g[:, None] * X.linear, 2 * g @ X.centres)

    def attributions(self, X: Features, Y: Features, coef: Array, loops: Loops) -> Array:
        each = [self.parts(X, Y, np.tile(column, (len(X), 1)), loops) for column in coef.T]
        return np.stack(each, axis=1)

    def parts(self, X: Features, Y: Features, G: Array, loops: Loops) -> Array:
        """Return each column's part of Σ_y G(x, y)·S(x, y), for each row x."""
        centred = _centred(X, Y, G, loops) * self.weights[X.linear.shape[1] :]
        return self.layout.by_column(np.c_[self._weighted(G @ Y.linear) * X.linear, centred])

    def diag_parts(self, X: Features) -> Array:
        """Return each column's part of S(x, x)."""
        centred = 2 * X.centres * self.weights[X.linear.shape[1] :]
        return self.layout.by_column(np.c_[self._weighted(X.linear) * X.linear, centred])

    def _weighted(self, linear: Array) -> Array:
        """Return what the linear features of another row are multiplied by in S."""
        weighted, n = linear * self.weights[: linear.shape[1]], len(self.mixing)
        weighted[:, :n] = linear[:, :n] @ self._metric
        return weighted

    def _gradient(self, left: Array, right: Array, by_centred: Array) -> Array:
        """Return that of Σ `_weighted(left)`∘`right` + Σ w·`by_centred`."""
        mixing, n = self.mixing, len(self.mixing)
        by_log = np.append(np.einsum("ij,ij->j", left, right), by_centred) * self.weights
        by_metric, roots = left[:, :n].T @ right[:, :n], np.sqrt(self.weights[:n])
        by_mixing = (roots[:, None] * (by_metric + by_metric.T) * roots) @ mixing
        by_log[:n] = (by_mixing * mixing).sum(axis=1) / 2
        return self._by_theta(by_log, (self._mixing_unit * by_mixing * (1 - np.eye(n))).ravel())

    def _by_theta(self, by_log_weights: Array, by_entries: Array) -> Array:
        """Return the gradient, from those by each feature's log w and by the mixing entries."""
        layout = self.layout
        by_group = np.bincount(layout.group_of, by_log_weights, len(layout.columns))
        by_relevance = np.bincount(layout.columns, by_group, layout.n_columns)
        shared = [by_group.sum(), by_group @ layout.is_steps]
        return np.concatenate([by_relevance, shared, by_group, by_entries])

    @cached_property
    def _metric(self) -> Array:
        root = np.sqrt(self.weights[: len(self.mixing), None]) * self.mixing
        return root @ root.T

    @property
    def _n_logs(self) -> int:
        return self.n_hyperparameters(self.layout)

    @property
    def _mixing_unit(self) -> float:
        return MIXING_PRIOR / math.sqrt(self.layout.n_lines or 1)


def _centred(X: Features, Y: Features, G: Array, loops: Loops) -> Array:
    """Return Σ_y G(x, y)·(c + c′ − D) for each row x, and each group of steps or levels."""
    of_ranks = loops.distance_sums(X.ranks.T, Y.ranks.T, np.inf, G)
    of_codes = loops.distance_sums(X.codes.T, Y.codes.T, 1.0, G)
    return (
        G.sum(axis=1, keepdims=True) * X.centres + G @ Y.centres - np.hstack([of_ranks, of_codes])
    )
