"""Two ways to compute a tile of the Gram matrix: by the recursion, and by a plan of tables."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..skeleton.architecture import Architecture
from .pairs import NEAR, Spheres, exact_inputs, gaps_below
from .plan import Plan, compile_plan, run_plan
from .recursion import evaluate


class Tiles(NamedTuple):
    """A way to the kernel of each pair of two sets of rows, in row-major order."""

    compute: Callable[[Spheres, Spheres], Array]
    #: The pairs in a tile whose temporaries stay in the cache.
    n_pairs: int


def choose_tiles(architecture: Architecture, tangent: bool, n_pairs: int) -> Tiles:
    """Return the faster way for `n_pairs`. No cache has a say, so results are reproducible."""
    wiring = architecture.wiring
    if plan := compile_plan(architecture, tangent, n_pairs):
        size = min(2**18, 2**19 // wiring.most_live_nodes)
        return Tiles(partial(_by_plan, architecture, tangent, plan), size)
    size = min(2**15, 2**18 // wiring.most_live_nodes)
    return Tiles(partial(_by_recursion, architecture, tangent), size)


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
