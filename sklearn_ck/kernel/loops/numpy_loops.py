"""The hot loops in NumPy. They are the reference for the compiled ones."""

import math
from collections.abc import Iterator, Mapping
from functools import reduce

import numpy as np

from ..._base.memory import slices
from ..._base.types import Array, Matrix
from ...skeleton.activations.duals import PiecewiseLinearDual
from ...skeleton.activations.moments import correlation
from ...skeleton.layers import Layer
from .cells import FIRST, OFFSET, SHIFT
from .places import Places

#: The gaps that a tile holds at once, on all nodes: the size that measures fastest.
IN_A_TILE = 2**19

_CHUNK = 2**16  # Entries looked up at a time: with fewer, threads queue for the interpreter.


def pixel_gaps(x: Array, y: Array, least: float) -> Array:
    """Return ‖x − y‖²/2 for all pairs of two stacks (nodes, rows, channels); 0 under `least`."""
    total = np.zeros((len(x), x.shape[1], y.shape[1]))
    for k in range(x.shape[2]):
        difference = x[:, :, None, k] - np.ascontiguousarray(y[:, None, :, k])
        difference *= difference
        total += difference
    total *= (total >= 2 * least) / 2
    return total.reshape(len(x), -1)


def layer_mean(layer: Layer, values: Mapping[int, Array]) -> Array:
    """Return the mean over each node's predecessors."""
    return layer.mean(values)


def look_up(cells: Array, gaps: Array) -> tuple[Array, bool]:
    """Return each function of a `Table` at the gaps, and whether any met a cell of NaN."""
    values = np.empty((len(cells), len(gaps)))
    size = min(_CHUNK, len(gaps))
    indices, pairs = np.empty(size, dtype=np.int64), np.empty(size, dtype=np.complex128)
    for part in slices(len(gaps), size):
        gap = gaps[part]
        index, pair = indices[: len(gap)], pairs[: len(gap)]
        np.add(gap, OFFSET, out=index.view(np.float64))
        index >>= SHIFT
        index -= FIRST
        for value, (high, low) in zip(values[:, part], cells, strict=True):
            high.take(index, out=pair, mode="wrap")
            np.multiply(pair.real, gap, out=value)
            value += pair.imag
            value *= gap
            low.take(index, out=pair, mode="wrap")
            value += pair.real
            value *= gap
            value += pair.imag
    return values, math.isnan(values[0].min())


def from_products(cells: Array, rho: Array, near: float, far: float) -> tuple[Array, Array]:
    """Return a table's one function at |1 − ρ|, and the entries that are left as that gap.

    Those are under `near`, over `far`, or in a cell of NaN. `rho` may be overwritten.
    """
    gaps = np.subtract(1, rho, out=rho if rho.dtype == np.float64 else None, dtype=np.float64)
    (values,), missed = look_up(cells, gaps)
    if not (missed or gaps.min() < near or (far < 2 and gaps.max() > far)):
        return values, np.empty(0, np.int64)
    left = np.flatnonzero(np.isnan(values) | (gaps < near) | (gaps > far))
    values[left] = np.abs(gaps[left])
    return values, left


def pixel_products(x: Array, y: Array, places: Places) -> Array:
    """Return ⟨xᵖ, y^q⟩, for images of the shape (channels, height, width, lanes)."""
    return reduce(np.add, (np.multiply(*places.pick(a, b)) for a, b in zip(x, y, strict=True)))


def mix(A: Matrix, B: Matrix, values: Array, weight: float) -> Array:
    """Return `weight` times the sparse A applied along the first axis and B along the second."""
    (m, i), (n, j), lanes = A.shape, B.shape, values.shape[2]
    half = (A @ values.reshape(i, j * lanes)).reshape(m, j, lanes)
    whole = (B @ half.swapaxes(0, 1).reshape(j, m * lanes)).reshape(n, m, lanes)
    return np.multiply(whole.swapaxes(0, 1), weight, order="C")


def add_mix(A: Matrix, B: Matrix, values: Array, total: Array, rows: Array, columns: Array) -> None:
    """Add the `mix` to some rows and columns of `total`."""
    total[rows[:, None], columns] += mix(A, B, values, 1.0)


def bend(state: list[Array], s: Array, t: Array, places: Places, c: float) -> list[Array]:
    """Return C and N from Z and T, for the σ of `PiecewiseLinearDual` and the deviations s and t.

    σ is homogeneous, so C = s·t·σ̂(ρ) and N = C + T·σ̂′(ρ).
    """
    scale = np.multiply(*places.pick(s, t))
    rho = correlation(state[0], scale)
    dual, angle = PiecewiseLinearDual(c), np.arccos(rho)
    value = scale * (rho + dual.excess(angle, np.sqrt((1 - rho) * (1 + rho)), rho))
    return [value, *(value + T * dual.slope_at(angle) for T in state[1:])]


def subtract_distances(x: Array, y: Array, weights: Array, cap: float, out: Array) -> None:
    """Take Σ_g weights[g]·min(|x[g, i] − y[g, k]|, cap) from out[i, k]."""
    for rows, distances in _distances(x, y, cap):
        out[rows] -= (weights @ distances.reshape(len(x), -1)).reshape(-1, y.shape[1])


def distance_sums(x: Array, y: Array, cap: float, factors: Array) -> Array:
    """Return Σₖ factors[i, k]·min(|x[g, i] − y[g, k]|, cap), in shape (i, g)."""
    sums = np.zeros((x.shape[1], len(x)))
    for rows, distances in _distances(x, y, cap):
        sums[rows] = (distances.swapaxes(0, 1) @ factors[rows, :, None])[..., 0]
    return sums


def _distances(x: Array, y: Array, cap: float) -> Iterator[tuple[slice, Array]]:
    x, y = np.ascontiguousarray(x), np.ascontiguousarray(y)
    for rows in slices(x.shape[1], _CHUNK // y.size) if y.size else ():
        distances = x[:, rows, None] - y[:, None]
        np.abs(distances, out=distances)
        yield rows, distances if cap == np.inf else np.minimum(distances, cap, out=distances)
