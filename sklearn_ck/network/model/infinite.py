"""The infinitely wide network: Algorithm 1 from a zero prediction layer, in the kernel's space.

    h = Σ aᵢ·κ(xᵢ, ·)        h ← h − η′·meanᵢ ∂ℓᵢ·κ(xᵢ, ·)

So its parameters are the aᵢ, and a step moves those of the batch's rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse

from ..._base.inputs import dense, row_keys
from ..._base.limits import free_memory
from ..._base.memory import MEGABYTE, slices
from ..._base.spectrum import weighted
from ..._base.threads import one_blas_thread
from ..._base.types import Array, Matrix
from ...kernel.cost import warn_if_long
from ...kernel.kernels import ConjugateKernel
from ...kernel.operator import operator_of
from ...skeleton.architecture import Architecture
from .interface import Network
from .parameters import FlatParameters, Gradient, Parameters, Slot

#: Gram matrices are kept up to this size in all, and up to this share of the free memory.
_MOST_KEPT, _KEPT_SHARE = 512 * MEGABYTE, 0.25

#: Rows of the Gram matrix come in blocks of this many numbers, which repay embedding the columns.
_BLOCK = 2**24


@dataclass(frozen=True)
class _Rows:
    """Some training rows: their kernel with every xᵢ, and their own places among the xᵢ."""

    gram: Array
    places: Array

    def __getitem__(self, part: slice) -> _Rows:
        return _Rows(self.gram[part], self.places[part])


class Limit(Network):
    """The xᵢ are `X_fit`: any `earlier` rows, and then those of `X` that are not among them."""

    def __init__(self, kernel: ConjugateKernel, X: Matrix, earlier: Matrix | None) -> None:
        self.architecture, self._operator = Architecture.of(kernel), operator_of(kernel)
        self.widths = (np.inf,) * len(self.architecture.activations)
        self.most_inputs = np.inf
        self.X_fit, self._places = _joined(earlier, X)
        self._room = min(_MOST_KEPT, _KEPT_SHARE * free_memory()) / 8
        self._block = min(_BLOCK, int(self._room / 4))
        self._kept: dict[int, tuple[Matrix, Array]] = {}
        if earlier is None and X.shape[0] ** 2 <= self._room:
            self._keep(X, self._operator.gram(X))  # Symmetry halves the work.
        else:
            warn_if_long(self._operator.seconds(X.shape[0] * self.X_fit.shape[0]), "Each epoch")

    def extend(self, dual_coef: Array) -> FlatParameters:
        """Return the parameters of a function on the earlier rows."""
        n, k = self.X_fit.shape[0], dual_coef.shape[1]
        parameters = FlatParameters([(n, k), (k,)], np.zeros(n * k + k))
        parameters.coefs[0][: len(dual_coef)] = dual_coef
        return parameters

    def slots(self, norm_penalty: float, weight_decay: float) -> list[Slot]:
        return [Slot(0, slice(None), 1.0, 2 * norm_penalty)]

    def penalties(
        self, parameters: Parameters, norm_penalty: float, weight_decay: float
    ) -> tuple[float, float]:
        coef = parameters.coefs[0]
        if not (norm_penalty and coef.any()):
            return 0.0, 0.0
        values = self.scores(parameters, self.X_fit, np.arange(len(coef)))
        return norm_penalty * float(np.vdot(coef, values)), 0.0

    def inputs(self, X: Matrix, rows: Array, dtype: Any) -> _Rows:
        return _Rows(self._gram(X, rows), self._places[rows])

    def forward(self, parameters: Parameters, inputs: _Rows) -> tuple[Array, Array]:
        return inputs.gram @ parameters.coefs[0], inputs.places

    def backward(self, parameters: Parameters, tape: Array, by_score: Array) -> Iterator[Gradient]:
        yield Gradient(0, 1.0, tape, by_score)

    def scores(self, parameters: Parameters, X: Matrix, rows: Array) -> Array:
        coef = parameters.coefs[0]
        if not coef.any():
            return np.zeros((len(rows), coef.shape[1]))
        blocks = slices(len(rows), self.rows_per_block(X))
        return np.concatenate([self._gram(X, rows[part]) @ coef for part in blocks])

    def kernel_spectrum(
        self, parameters: Parameters, X: Matrix, rows: Array, shares: Array
    ) -> Array:
        if id(X) in self._kept:
            gram = self._gram(X, rows)[:, self._places[rows]]
        else:
            gram = self._operator.gram(X[rows])
        with one_blas_thread():
            return linalg.eigvalsh(weighted(gram, shares))

    def curvature(self, squared_norm: float, zero_prediction: bool) -> float:
        return 1.0

    def live_neurons(self, parameters: Parameters, X: Matrix) -> Array:
        return np.array(self.widths)

    def rows_per_block(self, X: Matrix) -> int:
        return max(self._block // self.X_fit.shape[0], 1)

    def threads(self) -> AbstractContextManager[Any]:
        return one_blas_thread() if self._kept else nullcontext()  # A step alone is too small.

    def _gram(self, X: Matrix, rows: Array) -> Array:
        """Return κ(X[rows], X_fit). Training asks about the same few matrices again and again."""
        if id(X) not in self._kept and X.shape[0] * self.X_fit.shape[0] <= self._room:
            self._keep(X, self._operator.gram(X, self.X_fit))
        if id(X) in self._kept:
            return self._kept[id(X)][1][rows]
        return self._operator.gram(X[rows], self.X_fit)

    def _keep(self, X: Matrix, gram: Array) -> None:
        self._kept[id(X)] = X, gram  # Holding X keeps its id its own.
        self._room -= gram.size


def _joined(earlier: Matrix | None, X: Matrix) -> tuple[Matrix, Array]:
    """Return the xᵢ, and the place of each row of `X` among them."""
    if earlier is None:
        return X, np.arange(X.shape[0])
    known, keys = row_keys(earlier), row_keys(X)
    order = np.argsort(known)
    places = order[np.minimum(np.searchsorted(known, keys, sorter=order), len(known) - 1)]
    fresh = np.flatnonzero(known[places] != keys)
    places[fresh] = len(known) + np.arange(len(fresh))
    if sparse.issparse(earlier):
        return sparse.vstack([earlier, sparse.csr_array(X[fresh])], format="csr"), places
    return np.vstack([earlier, dense(X[fresh])]), places
