"""Which pairs of positions each step needs, cut into blocks that stay in the cache.

Above the last pool only p = q is needed. Below it a convolution never mixes offsets q − p, so the
pairs on an axis fall into bands that can go from one pool to the next each on its own. A block is a
band of the rows with a band of the columns. On an axis of n positions a pair has the number
((q − p) mod n)·n + p, so two offsets that differ by n fill one line, in the order of p.
"""

import math
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._base.memory import require_memory
from ..._base.types import Array, Matrix
from ...skeleton.layers import INPUTS
from ...skeleton.wiring import Wiring
from .steps import Step, Term, as_rectangle, identity, list_steps

#: The pairs of positions in a block.
BLOCK = 1024

#: What a weight of a map takes, with the arrays that it is built from.
_BYTES_PER_WEIGHT = 40

_NO_PAIRS = np.empty(0, dtype=np.int64)

FEATURES_REMEDY = (
    "SkeletonFeatures on the same skeleton approaches this kernel at a cost linear in the rows."
)


class Band(NamedTuple):
    """Some pairs on one axis, on their way through a segment."""

    #: p and q at the segment's source and at each of its steps.
    pairs: dict[int, tuple[Array, Array]]
    #: For each step, the matrix of each of its terms.
    maps: dict[int, list[Matrix]]
    #: Where the source's pairs stand in the result of the segment before.
    reads: Array
    #: The band's share of the closing pool, and where that is added to the segment's result.
    pool: Matrix
    writes: Array


class Segment(NamedTuple):
    """The steps from one pool to the next. The last segment closes with the identity."""

    source: int
    steps: dict[int, Step]
    #: For each step, those whose values no later one reads.
    frees: dict[int, list[int]]
    #: For each axis, its bands.
    bands: list[list[Band]]
    #: For each axis, the band that holds p = q at every step; or none.
    diagonal: list[Band]
    #: The pairs per axis in the result.
    shape: tuple[int, ...]

    def count(self, step: int) -> int:
        """Return the number of pairs that a step computes."""
        return math.prod(sum(len(b.pairs[step][0]) for b in axis) for axis in self.bands)


@lru_cache(maxsize=4)
def plan_segments(wiring: Wiring, for_variances: bool) -> list[Segment]:
    """Return the way to the output, or else to the variances at all steps that need them."""
    steps = list_steps(wiring)
    grids = {k: as_rectangle(step.shape) for k, step in enumerate(steps)}
    grids[INPUTS] = as_rectangle(wiring.grid)
    pools = [k for k, step in enumerate(steps) if step.pools]
    _require_room(steps[: max(pools, default=-1) + 1])
    wanted = [_NO_PAIRS if for_variances else np.zeros(1, dtype=np.int64)] * 2
    segments = []
    for source, end in zip([INPUTS, *pools][::-1], [*pools, len(steps)][::-1], strict=True):
        own = {k: steps[k] for k in range(source + 1, end)}
        closing = steps[end].terms[0] if end < len(steps) else Term(end - 1, identity)
        axes = [_Axis(axis, grids, source, own) for axis in (0, 1)]
        lengths, shape = grids[end - 1], tuple(map(len, wanted))
        sizes = [BLOCK // min(other, math.isqrt(BLOCK)) for other in lengths[::-1]]
        bands = [
            axis.cut(closing, pairs, grids.get(end, (1, 1))[axis.axis], size)
            for axis, pairs, size in zip(axes, wanted, sizes, strict=True)
        ]
        diagonal = [axis.diagonal() for axis in axes if for_variances]
        wanted = [axis.locate_reads() for axis in axes]
        segments.append(Segment(source, own, _frees(own), bands, diagonal, shape))
    return segments[::-1]


class _Axis:
    """Traces what bands need, backward through a segment."""

    def __init__(
        self, axis: int, grids: dict[int, tuple[int, ...]], source: int, steps: dict[int, Step]
    ) -> None:
        self.axis, self._source, self._steps = axis, source, steps
        self._lengths = {k: grids[k][axis] for k in (source, *steps)}
        self._bands: list[Band] = []

    def cut(self, closing: Term, wanted: Array, length: int, size: int) -> list[Band]:
        """Return bands of about `size` pairs, whose shares add up to the `wanted` pairs."""
        links = self._links(closing, wanted, length)
        needed, n = np.unique(links[1]), self._lengths[closing.reads]
        pool = _matrix(links, len(wanted), needed).tocsc()
        groups = needed // n // max(size // n, 1)
        bands = []
        for chosen in np.split(np.arange(len(needed)), np.flatnonzero(np.diff(groups)) + 1):
            if chosen.size:
                share = pool[:, chosen]
                writes = np.unique(share.indices)
                bands.append(self._band({closing.reads: needed[chosen]}, share[writes], writes))
        return bands

    def diagonal(self) -> Band:
        """Return the band of the variances."""
        needs = {
            k: np.arange(self._lengths[k])
            for k, step in self._steps.items()
            if step.needs_variances
        }
        return self._band(needs, sparse.csr_array((0, 0)), _NO_PAIRS)

    def locate_reads(self) -> Array:
        """Return all pairs that the bands need of the source, and tell each where its own stand."""
        needed = np.unique(np.concatenate([_NO_PAIRS, *(band.reads for band in self._bands)]))
        for band in self._bands:
            band.reads[:] = np.searchsorted(needed, band.reads)
        return needed

    def _band(self, given: dict[int, Array], pool: Matrix, writes: Array) -> Band:
        needs, links = defaultdict(lambda: _NO_PAIRS, given), {}
        for k, step in reversed(self._steps.items()):
            links[k] = [self._links(term, needs[k], self._lengths[k]) for term in step.terms]
            for term, (_, read, _) in zip(step.terms, links[k], strict=True):
                needs[term.reads] = np.union1d(needs[term.reads], read)
        maps = {
            k: [
                _matrix(found, len(needs[k]), needs[term.reads])
                for term, found in zip(step.terms, links[k], strict=True)
            ]
            for k, step in self._steps.items()
        }
        pairs = {k: _positions(needs[k], n) for k, n in self._lengths.items()}
        self._bands.append(Band(pairs, maps, needs[self._source].copy(), pool.tocsr(), writes))
        return self._bands[-1]

    def _links(self, term: Term, pairs: Array, length: int) -> tuple[Array, Array, Array]:
        """Return each non-zero weight of a term: its place in `pairs`, the pair read, itself."""
        p, q, weights = term.map(self.axis, *_positions(pairs, length))
        kept, n = np.nonzero(weights), self._lengths[term.reads]
        return kept[0], (q[kept] - p[kept]) % n * n + p[kept], weights[kept]


def _positions(pairs: Array, n: int) -> tuple[Array, Array]:
    offsets, p = np.divmod(pairs, n)
    return p, (p + offsets) % n


def _matrix(links: tuple[Array, Array, Array], n_rows: int, columns: Array) -> Matrix:
    rows, read, weights = links
    places = rows.astype(np.int32), np.searchsorted(columns, read).astype(np.int32)
    return sparse.csr_array((weights, places), shape=(n_rows, len(columns)))


def _frees(steps: dict[int, Step]) -> dict[int, list[int]]:
    last = {term.reads: k for k, step in steps.items() for term in step.terms}
    frees: dict[int, list[int]] = {k: [] for k in steps}
    for read, k in last.items():
        frees[k].append(read)
    return frees


def _require_room(steps: list[Step]) -> None:
    """Refuse a pooled grid so long that even the maps along one axis cannot be held."""
    n_weights = sum(step.n_weights for step in steps)
    require_memory(_BYTES_PER_WEIGHT * n_weights, "Pooling so long a grid", FEATURES_REMEDY)
