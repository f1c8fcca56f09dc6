"""Three ways to a tile of the Gram matrix: the recursion, a plan of tables, and covariances."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..skeleton.architecture import Architecture
from ..skeleton.embedding import Embedding
from .covariance.tiles import CovarianceTiles
from .loops import Loops, loops_for
from .spheres.pairs import NEAR, Spheres, distances, exact_inputs, gaps_below, inner_products
from .spheres.plan import Plan, compile_plan, run_plan
from .spheres.recursion import evaluate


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
    architecture: Architecture, embedding: Embedding, n_pairs: int, dtype: type
) -> Tiles:
    """Return the fastest way for `n_pairs`. No cache has a say, so results are reproducible."""
    if not architecture.on_spheres:
        tiles = CovarianceTiles(architecture, embedding, n_pairs)
        return Tiles(tiles.prepare, tiles.compute, tiles.n_pairs, tiles.per_row)
    wiring, embed = architecture.wiring, partial(Spheres.embed, embedding, dtype=dtype)
    if plan := compile_plan(architecture, n_pairs):
        loops = loops_for(n_pairs * sum(stage.layer.n_nodes for stage in plan.stages))
        size = min(2**18, loops.IN_A_TILE // wiring.most_live_nodes)
        way = _by_one_table if wiring.n_inputs == len(plan.stages) == 1 else _by_plan
        return Tiles(embed, partial(way, architecture, plan, loops), size)
    size = min(2**15, 2**18 // wiring.most_live_nodes)
    return Tiles(embed, partial(_by_recursion, architecture), size)


def _by_recursion(architecture: Architecture, x: Spheres, y: Spheres) -> Array:
    return evaluate(architecture, exact_inputs(x, y, gaps_below(x, y, NEAR)))


def _by_plan(architecture: Architecture, plan: Plan, loops: Loops, x: Spheres, y: Spheres) -> Array:
    gaps = gaps_below(x, y, plan.near, loops)
    result, unresolved = run_plan(plan, gaps, loops)
    if unresolved.any():
        pairs = np.flatnonzero(unresolved)
        result[pairs] = evaluate(architecture, exact_inputs(x, y, gaps, pairs))
    return result


def _by_one_table(
    architecture: Architecture, plan: Plan, loops: Loops, x: Spheres, y: Spheres
) -> Array:
    """`_by_plan` for a chain: one pass from products to values, and care for the few it leaves."""
    cells = plan.stages[0].table.cells
    result, pairs = loops.from_products(cells, inner_products(x, y)[0], plan.near, plan.far)
    if pairs.size:
        near = pairs[result[pairs] < plan.near]
        result[near] = distances(x, y, np.zeros_like(near), near, -1)
        values, far = run_plan(plan, result[None, pairs], loops)
        if far.any():
            values[far] = evaluate(architecture, exact_inputs(x, y, result[None], pairs[far]))
        result[pairs] = values
    return result
