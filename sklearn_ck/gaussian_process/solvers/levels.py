"""The levels of large categories, which are too many for the landmarks to carry.

Each level gets an effect b with a standard normal prior, which all blocks share. That splits the
kernel into Φ·Φᵀ and a rest R, where a category's part of Φ(x) is

    z(x)·(its one-hot level − the levels' shares).

The loading z holds what every term of the kernel gives to a level by itself.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import get_blas_funcs

from ..._base.types import Array
from ..._stored.plain import Record
from ..kernel.features import Features, TrainingRows, by_type
from ..kernel.table_kernel import TableKernel

#: The smallest categories stay with the landmarks, for as long as each level has so many.
LANDMARKS_PER_LEVEL = 10


@dataclass(frozen=True)
class Design:
    """Φ for some rows. It is sparse but for the shares, so it is never written out."""

    #: In shape (rows, categories): the number of each level among all, or −1 for a new one, and z.
    places: Array
    loadings: Array
    #: A row for each category, with the shares of its own levels.
    shares: sparse.csr_array

    def __getitem__(self, rows: Array) -> Design:
        return replace(self, places=self.places[rows], loadings=self.loadings[rows])

    @cached_property
    def one_hot(self) -> sparse.csr_array:
        """Φ without the shares."""
        (n, width), seen = self.places.shape, self.places >= 0
        cells = (self.loadings * seen).ravel(), (self.places * seen).ravel(), width * np.r_[: n + 1]
        return sparse.csr_array(cells, shape=(n, self.shares.shape[1]))

    def times(self, effects: Array) -> Array:
        """Return Φ·effects."""
        return self.one_hot @ effects - self.loadings @ (self.shares @ effects)

    def parts(self, effects: Array) -> Array:
        """Return each category's part of that, in shape (rows, outputs, categories)."""
        own = effects[self.places] * (self.places >= 0)[..., None]
        return (self.loadings[..., None] * (own - self.shares @ effects)).swapaxes(1, 2)

    def transposed_times(self, coef: Array) -> Array:
        """Return Φᵀ·coef."""
        return self.one_hot.T @ coef - self.shares.T @ (self.loadings.T @ coef)

    def subtract_gram(self, other: Design, out: Array) -> None:
        """Subtract Φ·Φ′ᵀ from `out`, which is in C order."""
        ours, theirs = (each.one_hot @ self.shares.T for each in (self, other))
        squares = self.shares.power(2).sum(axis=1)
        left = np.c_[ours.toarray() - self.loadings * squares, self.loadings]
        right = np.c_[other.loadings, theirs.toarray()]
        # In place, and by SciPy's BLAS. NumPy's has threads of its own, which would compete.
        get_blas_funcs("gemm", (out,))(1.0, right, left, 1.0, out.T, trans_b=1, overwrite_c=1)
        same = (self.one_hot @ other.one_hot.T).tocoo()
        out[same.row, same.col] -= same.data


@dataclass(frozen=True)
class SplitKernel(Record, tag="split kernel"):
    """A kernel as Φ·Φᵀ + R."""

    whole: TableKernel
    #: The large categories' places among the codes, and the shares of each one's levels.
    categories: Array
    shares: list[Array]
    #: One row of a middling length, on which Φ holds all of the levels' own effects.
    typical: Features

    @classmethod
    def of(cls, kernel: TableKernel, rows: TrainingRows, n_landmarks: int) -> SplitKernel:
        """Split off the categories that so many landmarks cannot carry."""
        shares = [group.shares for group in by_type(rows.groups)[2]]
        sizes, X = np.array([len(each) for each in shares], int), rows.features[:n_landmarks]
        order = np.argsort(sizes, kind="stable")
        large = order[LANDMARKS_PER_LEVEL * np.cumsum(sizes[order]) > n_landmarks]
        typical = X[np.argsort(kernel.inner.diag(X))[[len(X) // 2]]]
        return cls(kernel, large, [shares[g] for g in large], typical)

    @property
    def columns(self) -> Array:
        """The input column of each large category."""
        return self.whole.layout.columns[self.categories - self.typical.codes.shape[1]]

    @property
    def typical_loadings(self) -> Array:
        """Each level's z on the typical row."""
        return self.design(self.typical).loadings[0].repeat(np.diff(self._shares.indptr))

    def design(self, X: Features) -> Design:
        """Return Φ."""
        codes, shares = X.codes[:, self.categories].astype(int), self._shares
        loadings = np.einsum("tig,tg->ig", self._of_terms(X), self._directions)
        return Design(np.where(codes < 0, -1, codes + shares.indptr[:-1]), loadings, shares)

    def rest(self, X: Features, Y: Features | None = None, dtype: Any = np.float64) -> Array:
        """Return R(X, Y). None is `X`."""
        gram = self.whole.gram(X, Y, dtype)
        if self.shares:
            left = self.design(X)
            left.subtract_gram(left if Y is None else self.design(Y), gram)
        return gram

    def rest_diag(self, X: Features) -> Array:
        """Return R(x, x) for each row."""
        design, shares = self.design(X), self._shares
        own = np.append(1 - 2 * shares.data, 0)[design.places] + shares.power(2).sum(axis=1)
        return self.whole.diag(X) - np.sum(design.loadings**2 * own, axis=1)

    def _of_terms(self, X: Features) -> Array:
        each = [term.loadings(X, self.typical) for term in self.whole.terms]
        return np.array(each)[..., self.categories]

    @cached_property
    def _directions(self) -> Array:
        """For each category, the unit vector along which its terms' loadings make one."""
        loadings = self._of_terms(self.typical)[:, 0]
        return loadings / np.linalg.norm(loadings, axis=0)

    @cached_property
    def _shares(self) -> sparse.csr_array:
        bounds, values = np.cumsum([0, *map(len, self.shares)]), np.concatenate([[], *self.shares])
        cells = values, np.arange(len(values)), bounds
        return sparse.csr_array(cells, shape=(len(self.shares), len(values)))
