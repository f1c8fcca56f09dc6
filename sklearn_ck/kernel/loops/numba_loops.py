"""The loops that numba compiles. Each fills an array that it is given, without the GIL.

Inner loops run from 0 over contiguous numbers, which is what becomes vector instructions. numba's
cache watches this file alone, so constants from elsewhere are to be changed together with it.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any

import numpy as np
from numba import njit, types
from numpy.polynomial import Chebyshev, Polynomial

from ..._base.types import Array
from ...skeleton.activations.moments import ROUNDING
from .cells import FIRST, LAST, OFFSET, SHIFT
from .lock import COMPILING

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
#: Sums may be taken in any order. Infinities keep their meaning.
_REORDER = {"contract", "reassoc", "nnan", "nsz"}
_helper = njit(**_OPTIONS, **_NO_WRAPPERS)
_inline = njit(inline="always", **_OPTIONS)


def _compiled(*arguments: Any, **more: Any) -> Callable[[Any], Any]:
    """Compile for one signature at the first call, since a program needs few of the loops."""

    def decorate(function: Any) -> Any:
        machine_code = cache(lambda: _compile(function, arguments, _OPTIONS | more))

        @wraps(function)
        def loop(*values: Any) -> Any:
            with COMPILING:
                ready = machine_code()
            return ready(*values)

        return loop

    return decorate


def _compile(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Return the machine code, and keep it on disk if any place is writable."""
    try:
        return njit(arguments, cache=True, **options)(function)
    except Exception:  # There is no such place, or a damaged cache raised nearly anything.
        with suppress(RuntimeError, OSError):
            njit(cache=True, **options)(function).recompile()  # Empties the cache.
            return njit(arguments, cache=True, **options)(function)
        return njit(arguments, **options)(function)


def _in(ndim: int, dtype: Any = types.float64) -> Any:
    return types.Array(dtype, ndim, "C", readonly=True)


def _out(ndim: int) -> Any:
    return types.Array(types.float64, ndim, "C")


#: Gaps are looked up so many at a time: first all their cells, which vectorises, then the cubics.
_CHUNK = 512

_PLACES = [_in(1, types.int64)] * 4
_SPARSE = _in(1, types.int32), _in(1, types.int32), _in(1)


def _series(function: Callable[[Array], Array], n_terms: int) -> tuple[float, ...]:
    """Return a polynomial for a function on [0, 1], the highest power first."""
    fit = Chebyshev.interpolate(function, n_terms - 1, (0, 1))
    return tuple(fit.convert(kind=Polynomial).coef[::-1].tolist())


#: θ/(π·sin θ) by t = 1 − cos θ, good to about 1e-14.
_ANGLE = _series(lambda t: 1 / (np.pi * np.sinc(np.arccos(1 - t) / np.pi)), 18)


@_inline
def _polynomial(coefficients: tuple[float, ...], t: float) -> float:
    """Horner's rule on the odd and the even powers side by side, which halves the wait."""
    square, odd, even = t * t, coefficients[0], coefficients[1]
    for k in range(2, len(coefficients), 2):
        odd, even = odd * square + coefficients[k], even * square + coefficients[k + 1]
    return odd * t + even


@_compiled(*[types.Array(types.float64, 3, "A", readonly=True)] * 2, types.float64, _out(2))
def pixel_gaps(x: Array, y: Array, least: float, gaps: Array) -> None:
    m, a, b = np.uint64(y.shape[1]), np.zeros(4), np.zeros((4, y.shape[1]))  # Up to four channels.
    for node in range(len(x)):
        for j in range(m):
            for c in range(x.shape[2]):
                b[c, j] = y[node, j, c]
        for i in range(x.shape[1]):
            for c in range(x.shape[2]):
                a[c] = x[node, i, c]
            a0, a1, a2, a3, o = a[0], a[1], a[2], a[3], np.uint64(i) * m
            for j in range(m):
                d0, d1, d2, d3 = a0 - b[0, j], a1 - b[1, j], a2 - b[2, j], a3 - b[3, j]
                gap = (d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3) / 2
                gaps[node, o + j] = gap if gap >= least else 0.0


@_helper
def _cubics(high: Array, low: Array, gaps: Array, places: Array, out: Array) -> int:
    """Look a chunk of gaps up, and return how many met a cell of NaN."""
    one, n_missed = np.uint64(1), 0
    for k in range(len(out)):
        cell = (np.float64(gaps[k] + OFFSET).view(np.int64) >> SHIFT) - FIRST
        places[k] = min(np.uint64(cell), np.uint64(LAST - FIRST)) << one
    for k in range(len(out)):
        at, gap = places[k], gaps[k]
        out[k] = ((high[at] * gap + high[at + one]) * gap + low[at]) * gap + low[at + one]
    for k in range(len(out)):
        n_missed += out[k] != out[k]
    return n_missed


@_compiled(_in(3), _out(1), _out(2))
def look_up(cells: Array, gaps: Array, values: Array) -> bool:
    n_missed, places = 0, np.empty(_CHUNK, np.uint64)
    for f in range(len(cells)):
        high, low, row = cells[f, 0], cells[f, 1], values[f]
        for k in range(0, len(gaps), _CHUNK):
            n_missed += _cubics(high, low, gaps[k:], places, row[k : k + _CHUNK])
    return n_missed > 0


@_compiled(_in(1), _in(1), _out(1), types.float64, types.float64, types.int64[::1])
def from_products(
    high: Array, low: Array, values: Array, near: float, far: float, left: Array
) -> int:
    n_left, gaps, places = 0, np.empty(_CHUNK), np.empty(_CHUNK, np.uint64)
    for start in range(0, len(values), _CHUNK):
        part, n_outside = values[start : start + _CHUNK], 0
        for k in range(len(part)):
            gaps[k] = gap = abs(1 - part[k])
            n_outside += (gap < near) | (gap > far)
        if _cubics(high, low, gaps, places, part) + n_outside:
            for k in range(len(part)):
                if part[k] != part[k] or gaps[k] < near or gaps[k] > far:
                    part[k], left[n_left] = gaps[k], start + k
                    n_left += 1
    return n_left


@_helper
def _runs(p: Array, q: Array) -> Array:
    """Return the edges of the stretches in which both rise by one."""
    edges, count = np.zeros(len(p) + 1, np.int64), 0
    for j in range(len(p)):
        count += j == 0 or p[j] != p[j - 1] + 1 or q[j] != q[j - 1] + 1
        edges[count] = j + 1
    return edges[: count + 1]


@_helper
def _multiply(
    x: Array, y: Array, p: Array, q: Array, edges: Array, lanes: int, add: bool, out: Array
) -> None:
    """Set or add out[j] = x[p[j]]·y[q[j]], on flat lines that have so many `lanes` an entry."""
    for r in range(len(edges) - 1):
        j, n = edges[r], np.uint64((edges[r + 1] - edges[r]) * lanes)
        a, b, o = np.uint64(p[j] * lanes), np.uint64(q[j] * lanes), np.uint64(j * lanes)
        if add:
            for k in range(n):
                out[o + k] += x[a + k] * y[b + k]
        else:
            for k in range(n):
                out[o + k] = x[a + k] * y[b + k]


@_compiled(_in(3), _in(3), *_PLACES, types.int64, _out(2))
def pixel_products(
    x: Array,
    y: Array,
    p_row: Array,
    q_row: Array,
    p_column: Array,
    q_column: Array,
    lanes: int,
    out: Array,
) -> None:
    edges = _runs(p_column, q_column)
    for i in range(len(out)):
        for c in range(len(x)):
            _multiply(
                x[c, p_row[i]], y[c, q_row[i]], p_column, q_column, edges, lanes, c > 0, out[i]
            )


@_helper
def _diagonals(starts: Array, columns: Array, data: Array, targets: Array) -> Array:
    """Return the edges of the stretches in which a sparse matrix's row is the last, shifted."""
    edges, count = np.zeros(len(starts), np.int64), 0
    for j in range(len(starts) - 1):
        n = starts[j + 1] - starts[j]
        same = j > 0 and n == starts[j] - starts[j - 1] and targets[j] == targets[j - 1] + 1
        for k in range(starts[j], starts[j + 1] if same else 0):
            same &= columns[k] == columns[k - n] + 1 and data[k] == data[k - n]
        count += not same
        edges[count] = j + 1
    return edges[: count + 1]


@_helper
def _combine(
    line: Array,
    step: int,
    columns: Array,
    data: Array,
    first: int,
    stop: int,
    weight: float,
    add: bool,
    out: Array,
    at: int,
    size: int,
) -> None:
    """Set or add to `size` numbers of `out` a weighted sum of parts of a line, three in a pass."""
    n, o = np.uint64(size), np.uint64(at)  # An unsigned index is not checked for being negative.
    if first == stop and not add:
        for i in range(n):
            out[o + i] = 0
    for k in range(first, stop, 3):
        second, third = min(k + 1, stop - 1), min(k + 2, stop - 1)
        a, b, c = (
            np.uint64(columns[k] * step),
            np.uint64(columns[second] * step),
            np.uint64(columns[third] * step),
        )
        u, v, w = (
            weight * data[k],
            weight * data[second] * (second > k),
            weight * data[third] * (third > second),
        )
        if add or k > first:
            for i in range(n):
                out[o + i] += u * line[a + i] + v * line[b + i] + w * line[c + i]
        else:
            for i in range(n):
                out[o + i] = u * line[a + i] + v * line[b + i] + w * line[c + i]


@_compiled(
    *_SPARSE,
    *_SPARSE,
    _in(1),
    types.float64,
    types.boolean,
    _out(1),
    *_SPARSE[:2],
    types.UniTuple(types.int64, 3),
)
def mix(
    a_starts: Array,
    a_columns: Array,
    a_data: Array,
    b_starts: Array,
    b_columns: Array,
    b_data: Array,
    values: Array,
    weight: float,
    add: bool,
    out: Array,
    rows: Array,
    columns: Array,
    sizes: tuple[int, int, int],
) -> None:
    """Set or `add` to the given `rows` and `columns` of `out`. Both grids come flat."""
    size, out_width, lanes = sizes
    edges = _diagonals(b_starts, b_columns, b_data, columns)
    half = np.empty(size)
    for i in range(len(a_starts) - 1):
        _combine(
            values,
            size,
            a_columns,
            a_data,
            a_starts[i],
            a_starts[i + 1],
            weight,
            False,
            half,
            0,
            size,
        )
        for r in range(len(edges) - 1):
            j = edges[r]
            at = (rows[i] * out_width + columns[j]) * lanes
            _combine(
                half,
                lanes,
                b_columns,
                b_data,
                b_starts[j],
                b_starts[j + 1],
                1.0,
                add,
                out,
                at,
                (edges[r + 1] - j) * lanes,
            )


@_compiled(*_SPARSE, *_SPARSE, _in(1), types.int64, types.float64, _out(2))
def mix_one_lane(
    a_starts: Array,
    a_columns: Array,
    a_data: Array,
    b_starts: Array,
    b_columns: Array,
    b_data: Array,
    values: Array,
    size: int,
    weight: float,
    out: Array,
) -> None:
    """`mix` where B has no lanes to run along: each of its weights serves eight rows instead.

    `out` has a multiple of eight rows, of which those beyond A's are to be dropped.
    """
    half = np.zeros(8 * size)
    h0, h1, h2, h3 = half, half[size:], half[2 * size :], half[3 * size :]
    h4, h5, h6, h7 = half[4 * size :], half[5 * size :], half[6 * size :], half[7 * size :]
    for i in range(0, len(out), 8):
        for r in range(min(8, len(a_starts) - 1 - i)):
            first, stop = a_starts[i + r], a_starts[i + r + 1]
            _combine(
                values, size, a_columns, a_data, first, stop, weight, False, half, r * size, size
            )
        for j in range(np.uint64(out.shape[1])):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = 0.0
            for k in range(np.uint64(b_starts[j]), np.uint64(b_starts[j + np.uint64(1)])):
                w, c = b_data[k], np.uint64(b_columns[k])
                s0, s1, s2, s3 = s0 + w * h0[c], s1 + w * h1[c], s2 + w * h2[c], s3 + w * h3[c]
                s4, s5, s6, s7 = s4 + w * h4[c], s5 + w * h5[c], s6 + w * h6[c], s7 + w * h7[c]
            out[i, j], out[i + 1, j], out[i + 2, j], out[i + 3, j] = s0, s1, s2, s3
            out[i + 4, j], out[i + 5, j], out[i + 6, j], out[i + 7, j] = s4, s5, s6, s7


@_inline
def _bent(z: float, scale: float, c: float) -> tuple[float, float]:
    """Return scale·σ̂(ρ) and θ/π for cos θ = |ρ|. σ̂ is ρ + c·(max(−ρ, 0) + (sin θ − θ·cos θ)/π)."""
    t = 1 - abs(z) / scale
    t = t if t > ROUNDING else 0.0  # Also where the scale is 0.
    sine = math.sqrt(t * (2 - t))
    angle = sine * _polynomial(_ANGLE, t)
    return z + c * (max(-z, 0.0) + scale * sine * (1 / math.pi) - angle * abs(z)), angle


@_compiled(*[_in(2)] * 4, *_PLACES, types.int64, types.float64, types.boolean, _out(2), _out(2))
def bend(
    Z: Array,
    T: Array,
    s: Array,
    t: Array,
    p_row: Array,
    q_row: Array,
    p_column: Array,
    q_column: Array,
    lanes: int,
    c: float,
    tangent: bool,
    C: Array,
    N: Array,
) -> None:
    edges, scale = _runs(p_column, q_column), np.empty(Z.shape[1])
    outer, right = lanes == len(q_row) == len(p_column) == 1, np.empty(len(q_column))
    if outer:  # p goes down the block and q across it, so the scales are an outer product.
        for k in range(len(right)):
            right[k] = t[q_row[0], q_column[k]]
    for i in range(len(Z)):
        if outer:
            left = s[p_row[i], p_column[0]]
            for k in range(len(scale)):
                scale[k] = left * right[k]
        else:
            _multiply(s[p_row[i]], t[q_row[i]], p_column, q_column, edges, lanes, False, scale)
        if not tangent:
            for k in range(len(scale)):
                C[i, k] = _bent(Z[i, k], scale[k], c)[0]
            continue
        for k in range(len(scale)):
            value, angle = _bent(Z[i, k], scale[k], c)
            slope = 1 - c * (angle if Z[i, k] >= 0 else 1 - angle)
            C[i, k], N[i, k] = value, value + T[i, k] * slope


@_compiled(_in(2), _in(2), _in(1), types.float64, _out(2), fastmath=_REORDER)
def subtract_distances(x: Array, y: Array, weights: Array, cap: float, out: Array) -> None:
    for i in range(x.shape[1]):
        row = out[i]
        for g in range(0, len(x), 2):  # Two at a time halves the loads and the stores.
            h = min(g + 1, len(x) - 1)
            a, b, left, right = x[g, i], x[h, i], y[g], y[h]
            w, v = weights[g], weights[h] * (h > g)
            for k in range(len(row)):
                row[k] -= w * min(abs(a - left[k]), cap) + v * min(abs(b - right[k]), cap)


@_compiled(_in(2), _in(2), types.float64, _in(2), _out(2), fastmath=_REORDER)
def distance_sums(x: Array, y: Array, cap: float, factors: Array, sums: Array) -> None:
    for i in range(x.shape[1]):
        row = factors[i]
        for g in range(len(x)):
            a, others, total = x[g, i], y[g], 0.0
            for k in range(len(row)):
                total += row[k] * min(abs(a - others[k]), cap)
            sums[i, g] = total
