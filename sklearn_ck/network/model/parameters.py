"""A network's weights and biases, and gradients with respect to them.

In this package `weights` are always the rows' sample weights; the paper's W is `parameters`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._base.types import Array, Matrix
from .blas import add_outer


class Parameters:
    """The `coefs` of each layer and then its `intercepts`, the prediction layer's last."""

    def __init__(self, coefs: Sequence[Array], intercepts: Sequence[Array]) -> None:
        self.coefs, self.intercepts = list(coefs), list(intercepts)
        self.arrays = [*coefs, *intercepts]

    @property
    def dtype(self) -> Any:
        """The precision in which the network runs."""
        return self.arrays[0].dtype


class FlatParameters(Parameters):
    """Parameters that are views of one `flat` vector, and so quick to copy and to sum."""

    def __init__(self, shapes: Sequence[tuple[int, ...]], flat: Array) -> None:
        self.shapes, self.flat = shapes, flat
        spans = zip(pairwise(accumulate(map(math.prod, shapes), initial=0)), shapes, strict=True)
        views = [flat[start:stop].reshape(shape) for (start, stop), shape in spans]
        super().__init__(views[: len(shapes) // 2], views[len(shapes) // 2 :])

    @classmethod
    def pack(cls, parameters: Parameters) -> FlatParameters:
        """Return a copy of separate arrays."""
        arrays = parameters.arrays
        return cls([a.shape for a in arrays], np.concatenate([a.ravel() for a in arrays]))

    def copy(self) -> FlatParameters:
        """Return an independent copy."""
        return FlatParameters(self.shapes, self.flat.copy())


class Slot(NamedTuple):
    """The parameters that one gradient is for: some rows of one of the `Parameters.arrays`."""

    array: int
    rows: slice
    #: η/η′: one number, or one per position of unshared filters.
    step: Any
    #: The penalties' gradient is this multiple of the parameters.
    decay: float = 0.0

    def of(self, parameters: Parameters) -> Array:
        """Return a view of them."""
        return parameters.arrays[self.array][self.rows]


class Gradient(NamedTuple):
    """scale·inputsᵀ·deltas, kept as its two factors so that using it takes one product."""

    #: The number of its `Slot`.
    slot: int
    scale: float
    #: A row per example, and a stack of such matrices for unshared filters. It is None for a bias,
    #: and a vector of row numbers where each example moves one row of the parameters.
    inputs: Matrix | None
    deltas: Array

    def add_to(self, target: Array, factor: Any) -> None:
        """Add a multiple of this gradient to `target`, in place."""
        _, scale, inputs, deltas = self
        if inputs is None:
            target += factor * scale * deltas.sum(axis=0)
        elif sparse.issparse(inputs):  # Touch the rows of the batch's own features only.
            used, places = np.unique(inputs.indices, return_inverse=True)
            inputs = sparse.csr_array(
                (inputs.data, places, inputs.indptr), (len(deltas), len(used))
            )
            target[used] += inputs.T @ (factor * scale * deltas)
        elif inputs.ndim == 1:
            np.add.at(target, inputs, factor * scale * deltas)
        elif inputs.ndim == 3:
            target += inputs.swapaxes(1, 2) @ np.multiply(
                factor * scale, deltas, dtype=deltas.dtype
            )
        else:
            add_outer(target, factor * scale, inputs, deltas)
