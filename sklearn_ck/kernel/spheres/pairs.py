"""The input nodes' correlations on a tile of row pairs, to full relative precision near ±1."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from ..._base.inputs import dense, numbers_per_row
from ..._base.memory import slices
from ..._base.types import Array, Matrix
from ...skeleton.embedding import Embedding
from ..loops import Loops, numpy_loops
from .recursion import Gaps

#: A kernel's slope at ρ is at most 1/(1 − |ρ|), so rounding in ρ is harmless farther from ±1.
NEAR = 1e-3

#: The compiled `pixel_gaps` is unrolled for this many channels, and checks no bounds.
_PIXEL_CHANNELS = 4

#: A smaller gap between unit vectors is the embedding's own rounding: the vectors are equal.
_ROUNDING = 1e-30

#: With more input nodes of equal size than this, they are stacked for batched products.
_FEW_NODES = 8


@dataclass(frozen=True)
class Spheres:
    """Embedded rows by input node: a list of matrices, or a stack (nodes, rows, coordinates)."""

    blocks: list[Matrix] | Array

    @staticmethod
    def stacks(embedding: Embedding) -> bool:
        """Return whether rows are stacked, and so made dense, under this embedding."""
        return embedding.sizes.size > _FEW_NODES and np.ptp(embedding.sizes) == 0

    @classmethod
    def embed(cls, embedding: Embedding, X: Matrix, dtype: type = np.float64) -> Spheres:
        """Embed some rows."""
        if cls.stacks(embedding):
            stack = embedding(dense(X)).reshape(X.shape[0], embedding.sizes.size, -1)
            return cls(np.ascontiguousarray(stack.swapaxes(0, 1), dtype=dtype))
        rows = embedding(X).astype(dtype, copy=False)
        if embedding.sizes.size == 1:
            return cls([rows])
        return cls([rows[:, start:stop] for start, stop in pairwise(embedding.offsets)])

    def __len__(self) -> int:
        return self.blocks[0].shape[0]

    def __getitem__(self, rows: slice) -> Spheres:
        if isinstance(self.blocks, list):
            return Spheres([block[rows] for block in self.blocks])
        return Spheres(self.blocks[:, rows])


def inner_products(x: Spheres, y: Spheres) -> Array:
    """Return ⟨x, y⟩ in shape (nodes, pairs)."""
    if isinstance(x.blocks, list):
        products = [dense(a @ b.T) for a, b in zip(x.blocks, y.blocks, strict=True)]
        rho = products[0] if len(products) == 1 else np.stack(products)
    else:
        rho = x.blocks @ np.swapaxes(y.blocks, 1, 2)
    return rho.reshape(len(x.blocks), -1)


def squared_norms(x: Spheres) -> Array:
    """Return ⟨x, x⟩ in shape (nodes, rows)."""
    if isinstance(x.blocks, list):
        return np.array(list(map(_squared_norms, x.blocks)))
    return np.einsum("nij,nij->ni", x.blocks, x.blocks)


def gaps_below(x: Spheres, y: Spheres, near: float, loops: Loops = numpy_loops) -> Array:
    """Return 1 − ρ in shape (nodes, pairs), taken from ‖x − y‖²/2 where it is under `near`."""
    pixels = not isinstance(x.blocks, list) and x.blocks.shape[2] <= _PIXEL_CHANNELS
    if pixels and (near or loops is not numpy_loops):  # Many are equal, and differences are cheap.
        return loops.pixel_gaps(x.blocks, y.blocks, _ROUNDING)
    rho = inner_products(x, y)
    below = np.subtract(1, rho, out=rho if rho.dtype == np.float64 else None, dtype=np.float64)
    if not near:
        return np.abs(below, out=below)
    if below.min() < near:
        nodes, pairs = np.divmod(np.flatnonzero(below < near), below.shape[1])
        below[nodes, pairs] = distances(x, y, nodes, pairs, -1)
    return below


def exact_inputs(x: Spheres, y: Spheres, below: Array, pairs: Array | None = None) -> Gaps:
    """Complete `below` with 1 + ρ, for all pairs or for those listed."""
    below = np.minimum(below if pairs is None else below[:, pairs], 2)
    above = 2 - below
    if above.min() < NEAR:
        nodes, places = np.nonzero(above < NEAR)
        chosen = places if pairs is None else pairs[places]
        above[nodes, places] = distances(x, y, nodes, chosen, +1)
        below[nodes, places] = 2 - above[nodes, places]
    return below, above


def distances(x: Spheres, y: Spheres, nodes: Array, pairs: Array, sign: int) -> Array:
    """Return ‖x + sign·y‖²/2 at the given nodes and pairs."""
    i, j = np.divmod(pairs, len(y))
    result = np.empty(len(pairs))
    if not isinstance(x.blocks, list):
        for part in slices(len(pairs), 2**16 // x.blocks.shape[2]):
            left, right = x.blocks[nodes[part], i[part]], np.asarray(y.blocks)[nodes[part], j[part]]
            result[part] = _squared_norms(left + sign * right)
    else:
        for node in np.unique(nodes):
            a, b, chosen = x.blocks[node], y.blocks[node], np.flatnonzero(nodes == node)
            for part in slices(len(chosen), 2**17 // max(map(numbers_per_row, (a, b)))):
                k = chosen[part]
                result[k] = _squared_norms(a[i[k]] + sign * b[j[k]])
    return np.where(result < 2 * _ROUNDING, 0, result / 2)


def _squared_norms(rows: Matrix) -> Array:
    if sparse.issparse(rows):
        return np.ravel(rows.multiply(rows).sum(axis=1))
    return np.einsum("ij,ij->i", rows, rows)
