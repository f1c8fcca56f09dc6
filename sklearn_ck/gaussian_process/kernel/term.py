"""What every term of the kernel does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._base.types import Array
from ..._stored.plain import Record
from ...kernel.loops import Loops
from .features import Features, Layout

#: From G to the gradient of Σ G∘K: by the columns' relevance, and then by theta.
Pullback = Callable[[Array], Array]

#: The deviation of the normal prior on a hyperparameter that serves all columns.
SHARED_PRIOR = 3.0

#: The scale of Student's prior on a hyperparameter of one column or one group.
OWN_PRIOR = 0.6


@dataclass(frozen=True)
class Term(Record, ABC):
    """A positive semidefinite kernel K, for given hyperparameters."""

    layout: Layout
    #: The logarithm of a factor on each column's weights. All terms share it, so that one number
    #: can switch a column off.
    relevance: Array
    #: Its own hyperparameters. Their prior is centred on zero, where learning starts.
    theta: Array

    @classmethod
    @abstractmethod
    def n_hyperparameters(cls, layout: Layout) -> int:
        """Return the length of theta. A term that needs none on this table is left out."""

    def for_many_rows(self) -> Term:
        """Return the same kernel, with any further hyperparameters that only many rows can set."""
        return self

    def loadings(self, X: Features, typical: Features) -> Array:
        """Return an a(x) for each category, such that K − Σ a(x)·a(x′)·S_g is still a kernel.

        That part of K is the levels' own effects. It should be all of them on one `typical` row.
        """
        return np.zeros(X.codes.shape)

    @abstractmethod
    def prior(self, theta: Array) -> tuple[float, Array]:
        """Return the negated log density of a theta, and its gradient."""

    @abstractmethod
    def gram(self, X: Features, Y: Features, loops: Loops) -> Array:
        """Return K(X, Y) in a new array."""

    @abstractmethod
    def diag(self, X: Features) -> Array:
        """Return K(x, x) for each row."""

    @abstractmethod
    def gram_and_pullback(self, X: Features, Y: Features, loops: Loops) -> tuple[Array, Pullback]:
        """Return K(X, Y), and the map to its gradient."""

    @abstractmethod
    def attributions(self, X: Features, Y: Features, coef: Array, loops: Loops) -> Array:
        """Return each column's part of K(X, Y)·coef, in shape (rows, outputs, columns).

        These are the integrated gradients along t·x, from the mean row, whose features are zero.
        """
