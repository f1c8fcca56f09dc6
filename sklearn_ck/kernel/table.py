"""Tables of functions of ρ, which cost the same however costly the function is.

Our functions behave like powers of √(1 − ρ) at 1, and of √(1 + ρ) at −1. So a table holds cubic
cells in one of those roots, and the few cells that miss the tolerance hold NaN. Entries that land
there go to the table for the other end, and then to the function itself.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from .._base.memory import slices
from .._base.types import Array

#: Maps (1 − ρ, 1 + ρ) to an array with one row per function.
Functions = Callable[[Array, Array], Array]

_CELLS = 4096
_SCALE = _CELLS**2 / 2  # √(_SCALE·gap) counts cells as the gap runs from 0 to 2.
_CHUNK = 2**15  # Entries looked up at a time: they stay in the cache, and threads seldom collide.

#: A call with fewer entries than this is done sooner without building a table.
BREAK_EVEN = 8 * _CELLS


class Table:
    """Tabulates `functions` to an error of `tolerance`·max(|value|, floor), a floor for each."""

    def __init__(self, functions: Functions, floors: list[float], tolerance: float) -> None:
        self._functions = functions
        self._floors = np.array(floors)[:, None]
        self._tolerance = tolerance
        self._from_one = self._fit(functions)

    def __call__(self, below: Array) -> Array:
        """Return the functions at 1 − ρ = `below` ≥ 0, in shape (functions, *below.shape)."""
        flat = below.ravel()
        values = _look_up(self._from_one, flat)
        if math.isnan(values[0].min()):
            missed = np.flatnonzero(np.isnan(values[0]))
            gaps = np.minimum(flat[missed], 2)
            mended = np.full((len(values), len(missed)), np.nan)
            if (gaps > 1).any():
                mended[:, gaps > 1] = _look_up(self._from_minus_one, 2 - gaps[gaps > 1])
            rest = np.isnan(mended[0])
            if rest.any():
                mended[:, rest] = self._functions(gaps[rest], 2 - gaps[rest])
            values[:, missed] = mended
        return values.reshape(-1, *below.shape)

    @cached_property
    def _from_minus_one(self) -> Array:
        return self._fit(lambda above, below: self._functions(below, above))

    def _fit(self, functions: Functions) -> Array:
        """Return coefficients of shape (functions, 4, cells + 1), highest power first."""
        gaps = np.linspace(0, _CELLS, 4 * _CELLS + 1) ** 2 / _SCALE
        values = functions(gaps, 2 - gaps)
        # Newton's form through 0, ¼, ¾ and 1 of each cell, which leaves the middle as a check.
        y0, y1, middle, y2, y3 = (values[:, k : k + 4 * _CELLS : 4] for k in range(5))
        with np.errstate(over="ignore", invalid="ignore"):
            d01, d12, d23 = 4 * (y1 - y0), 2 * (y2 - y1), 4 * (y3 - y2)
            d012, d123 = (d12 - d01) / 0.75, (d23 - d12) / 0.75
            # Expand in the table's own coordinate, to save a subtraction at every look-up.
            start = np.arange(_CELLS)
            powers = [d123 - d012]
            for node, term in ((start + 0.75, d012), (start + 0.25, d01), (start, y0)):
                shifted = zip([*powers, term], [0, *powers], strict=True)
                powers = [high - node * low for high, low in shifted]
            cells = np.full((len(values), 4, _CELLS + 1), np.nan)
            cells[:, :, :-1] = np.stack(powers, axis=1)
            error = np.abs(_look_up(cells, gaps[2::4]) - middle)
            good = (error <= self._tolerance * np.maximum(np.abs(middle), self._floors)).all(axis=0)
        cells[:, :, np.flatnonzero(~good)] = np.nan
        return cells


def _look_up(cells: Array, gaps: Array) -> Array:
    values = np.empty((len(cells), len(gaps)))
    size = min(_CHUNK, len(gaps))
    roots, terms, indices = np.empty(size), np.empty(size), np.empty(size, dtype=np.intp)
    for part in slices(len(gaps), size):
        n = part.stop - part.start
        root, term, index = roots[:n], terms[:n], indices[:n]
        np.multiply(gaps[part], _SCALE, out=root)
        np.sqrt(root, out=root)
        index[:] = root
        for value, (leading, *others) in zip(values[:, part], cells, strict=True):
            leading.take(index, out=value, mode="clip")
            for coefficients in others:
                value *= root
                value += coefficients.take(index, out=term, mode="clip")
    return values
