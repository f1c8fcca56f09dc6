"""Three ways to a tile of the Gram matrix: the recursion, a plan of tables, and covariances."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..skeleton.architecture import Architecture
from ..skeleton.embedding import Embedding
from .covariance.tiles import CovarianceTiles
from .pairs import NEAR, Spheres, exact_inputs, gaps_below
from .plan import Plan, compile_plan, run_plan
from .recursion import evaluate


class Tiles(NamedTuple):
    """A way to the kernel of each pair of two sets of rows, in row-major order."""

    #: Returns rows as `compute` takes them. The result can be sliced.
    prepare: Callable[[Matrix], Any]
    compute: Callable[[Any, Any], Array]
    #: The pairs in a tile whose temporaries stay in the cache.
    n_pairs: int
    #: The numbers that a prepared row takes beyond its embedding.
    per_row: int = 0


def choose_tiles(
    architecture: Architecture, tangent: bool, embedding: Embedding, n_pairs: int, dtype: type
) -> Tiles:
    """Return the fastest way for `n_pairs`. No cache has a say, so results are reproducible."""
    if architecture.extensions:
        tiles = CovarianceTiles(architecture, tangent, embedding, n_pairs)
        return Tiles(tiles.prepare, tiles.compute, tiles.n_pairs, tiles.per_row)
    wiring, embed = architecture.wiring, partial(Spheres.embed, embedding, dtype=dtype)
    if plan := compile_plan(architecture, tangent, n_pairs):
        size = min(2**18, 2**19 // wiring.most_live_nodes)
        return Tiles(embed, partial(_by_plan, architecture, tangent, plan), size)
    size = min(2**15, 2**18 // wiring.most_live_nodes)
    return Tiles(embed, partial(_by_recursion, architecture, tangent), size)


def _by_recursion(architecture: Architecture, tangent: bool, x: Spheres, y: Spheres) -> Array:
    return evaluate(architecture, exact_inputs(x, y, gaps_below(x, y, NEAR), tangent))


def _by_plan(
    architecture: Architecture, tangent: bool, plan: Plan, x: Spheres, y: Spheres
) -> Array:
    gaps = gaps_below(x, y, plan.near)
    result, unresolved = run_plan(plan, gaps)
    if unresolved.any():
        pairs = np.flatnonzero(unresolved)
        result[pairs] = evaluate(architecture, exact_inputs(x, y, gaps, tangent, pairs))
    return result
