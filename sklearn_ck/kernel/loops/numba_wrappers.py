"""The functions of `numpy_loops`, which documents them, on the machine code of `numba_loops`."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from ..._base.types import Array, Matrix
from ...skeleton.layers import Layer
from . import numba_loops
from .places import Places

IN_A_TILE = 3 * 2**19

_ONE = sparse.csr_array(np.ones((1, 1)))


def pixel_gaps(x: Array, y: Array, least: float) -> Array:
    left, right = (np.asarray(z, np.float64) for z in (x, y))
    gaps = np.empty((len(x), x.shape[1] * y.shape[1]))
    numba_loops.pixel_gaps(left, right, least, gaps)
    return gaps


def layer_mean(layer: Layer, values: Mapping[int, Array]) -> Array:
    if not layer.slides:
        return layer.mean(values)
    A, B = (*layer.axis_means, _ONE)[:2]
    grid = values[layer.sources[0].group].reshape(A.shape[1], B.shape[1], -1)
    return mix(A, B, grid, 1.0).reshape(layer.n_nodes, -1)


def look_up(cells: Array, gaps: Array) -> tuple[Array, bool]:
    values = np.empty((len(cells), len(gaps)))
    return values, numba_loops.look_up(
        cells.view(np.float64), np.require(gaps, None, ["C", "W"]), values
    )


def from_products(cells: Array, rho: Array, near: float, far: float) -> tuple[Array, Array]:
    values, left = np.ascontiguousarray(rho, np.float64), np.empty(len(rho), np.int64)
    return values, left[
        : numba_loops.from_products(*cells[0].view(np.float64), values, near, far, left)
    ]


def pixel_products(x: Array, y: Array, places: Places) -> Array:
    result = np.empty((len(places.p_row), len(places.p_column), x.shape[3]))
    numba_loops.pixel_products(_lines(x), _lines(y), *places, x.shape[3], _lines(result))
    return result


def mix(A: Matrix, B: Matrix, values: Array, weight: float) -> Array:
    if values.shape[2] == 1:
        matrices = A.indptr, A.indices, A.data, B.indptr, B.indices, B.data
        padded = np.empty((A.shape[0] + -A.shape[0] % 8, B.shape[0]))
        numba_loops.mix_one_lane(*matrices, values.ravel(), B.shape[1], weight, padded)
        return padded[: A.shape[0], :, None]
    result = np.empty((A.shape[0], B.shape[0], values.shape[2]))
    every = (np.arange(n, dtype=np.int32) for n in result.shape[:2])
    _mix(A, B, values, weight, False, result, *every)
    return result


def add_mix(A: Matrix, B: Matrix, values: Array, total: Array, rows: Array, columns: Array) -> None:
    _mix(A, B, values, 1.0, True, total, rows, columns)


def bend(state: list[Array], s: Array, t: Array, places: Places, c: float) -> list[Array]:
    result = [np.empty_like(part) for part in state]
    given, found = map(_lines, (state[0], state[-1], s, t)), map(_lines, (result[0], result[-1]))
    numba_loops.bend(*given, *places, s.shape[2], c, len(state) > 1, *found)
    return result


def subtract_distances(x: Array, y: Array, weights: Array, cap: float, out: Array) -> None:
    numba_loops.subtract_distances(*map(np.ascontiguousarray, (x, y, weights)), cap, out)


def distance_sums(x: Array, y: Array, cap: float, factors: Array) -> Array:
    x, y, factors = map(np.ascontiguousarray, (x, y, factors))
    sums = np.empty((x.shape[1], len(x)))
    numba_loops.distance_sums(x, y, cap, factors, sums)
    return sums


def _mix(
    A: Matrix, B: Matrix, values: Array, weight: float, add: bool, out: Array, *where: Array
) -> None:
    matrices, lanes = (A.indptr, A.indices, A.data, B.indptr, B.indices, B.data), out.shape[2]
    sizes = values.shape[1] * lanes, out.shape[1], lanes
    numba_loops.mix(*matrices, values.ravel(), weight, add, out.ravel(), *where, sizes)


def _lines(array: Array) -> Array:
    """Join the last two axes, the columns and the lanes."""
    return array.reshape(*array.shape[:-2], array.shape[-2] * array.shape[-1])
