"""Tiles of a Gram matrix by the recursion on covariances, and what they cost."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..._base.inputs import dense
from ..._base.memory import require_memory, slices
from ..._base.threads import run_in_threads
from ..._base.types import Array, Matrix
from ...skeleton.architecture import Architecture
from ...skeleton.embedding import Embedding
from ...skeleton.layers import INPUTS
from ..loops import Places, loops_for
from ..spheres.pairs import Spheres, inner_products, squared_norms
from .plan import BLOCK, FEATURES_REMEDY, Band, Segment, plan_segments
from .recursion import Covariances, Deviations, Recursion
from .steps import as_rectangle

#: The numbers in one of a block's arrays, and in all that a thread keeps between blocks.
_IN_A_BLOCK, _KEPT = 36 * BLOCK, 2**23


@dataclass(frozen=True)
class Rows:
    """Embedded rows, with their deviations at every step."""

    nodes: Spheres
    deviations: Deviations

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, rows: slice) -> Rows:
        return Rows(self.nodes[rows], {k: d[..., rows] for k, d in self.deviations.items()})


class CovarianceTiles:
    """Computes `n_pairs` entries of a kernel."""

    def __init__(self, architecture: Architecture, embedding: Embedding, n_pairs: int) -> None:
        self._architecture, self._n_states = architecture, 1 + architecture.tangent
        self._embedding, wiring = embedding, architecture.wiring
        self._grid, self._segments = as_rectangle(wiring.grid), plan_segments(wiring, False)
        steps = [(segment, k) for segment in self._segments for k in segment.steps]
        counts = [segment.count(k) for segment, k in steps]
        self._loops = loops_for(n_pairs * sum(counts))
        #: The numbers that a row's deviations take.
        self.per_row = sum(math.prod(segment.steps[k].shape) for segment, k in steps)
        kept = 2 * self.per_row + 2 * self._embedding.n_outputs * wiring.pooled
        kept += self._n_states * sum(math.prod(segment.shape) for segment in self._segments)
        require_memory(8 * kept, "The kernel of one pair of rows", FEATURES_REMEDY)
        in_a_block = max(wiring.n_inputs, *counts, 1)
        in_a_block = min(in_a_block, BLOCK) if wiring.pooled else in_a_block
        #: The pairs of rows in a tile.
        self.n_pairs = max(min(_IN_A_BLOCK // in_a_block, _KEPT // kept), 1)

    def prepare(self, X: Matrix) -> Rows:
        """Embed some rows, and find their deviations."""
        nodes = Spheres.embed(self._embedding, X)
        segments = plan_segments(self._architecture.wiring, True)
        parts: dict[int, Deviations] = {}

        def work(rows: slice) -> None:
            parts[rows.start] = {}
            self._run(Rows(nodes[rows], parts[rows.start]), None, segments, 1)

        run_in_threads(work, list(slices(len(nodes), self.n_pairs)))
        ordered = [parts[start] for start in sorted(parts)]
        return Rows(nodes, {k: np.concatenate([p[k] for p in ordered], axis=2) for k in parts[0]})

    def compute(self, x: Rows, y: Rows | None) -> Array:
        """Return the kernel of each pair in row-major order, or of each row with itself."""
        values = self._run(x, y, self._segments, self._n_states)[-1].ravel()
        if not np.isfinite(values).all():
            raise ValueError(_OVERFLOW)
        return values

    def diag(self, X: Matrix) -> Array:
        """Return the kernel of each of a panel of rows with itself."""
        rows, result = self.prepare(X), np.empty(X.shape[0])

        def work(part: slice) -> None:
            result[part] = self.compute(rows[part], None)

        run_in_threads(work, list(slices(len(rows), self.n_pairs)))
        return result

    def _run(self, x: Rows, y: Rows | None, segments: list[Segment], n_states: int) -> Covariances:
        lanes, right = (len(x), 1 if y is None else len(y)), None if y is None else y.deviations
        recursion = Recursion(self._architecture, self._loops, lanes, x.deviations, right)
        if pooled := self._architecture.wiring.pooled:
            pixels = recursion.to_lanes(self._pixels(x), self._pixels(x if y is None else y))
        else:  # Only p = q is needed, so BLAS can serve, and sparse rows stay sparse.
            products = squared_norms(x.nodes) if y is None else inner_products(x.nodes, y.nodes)
            products = products.reshape(*self._grid, -1)

        def inputs(rows: Band, columns: Band) -> Covariances:
            at = Places(*rows.pairs[INPUTS], *columns.pairs[INPUTS])
            C = (
                self._loops.pixel_products(*pixels, at)
                if pooled
                else at.pick(products, products)[0]
            )
            return [C] * n_states

        with np.errstate(over="ignore", invalid="ignore"):
            state = recursion.run(segments, inputs, n_states)
        if y is None and not all(np.isfinite(d).all() for d in x.deviations.values()):
            raise ValueError(_OVERFLOW)
        return state

    def _pixels(self, rows: Rows) -> Array:
        """Return the shape (channels, height, width, rows)."""
        blocks = rows.nodes.blocks
        stack = np.stack(list(map(dense, blocks))) if isinstance(blocks, list) else blocks
        return stack.transpose(2, 0, 1).reshape(-1, *self._grid, len(rows))


_OVERFLOW = (
    "The kernel overflows on these rows: scale them down or raise length_scale, or pass a smaller "
    "depth or gain."
)
