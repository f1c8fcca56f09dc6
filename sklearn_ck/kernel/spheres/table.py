"""Tables of functions of ρ, which cost the same however costly the function is.

Our functions behave like fractional powers of 1 − ρ and of 1 + ρ. Cubic cells that shrink
geometrically towards an end suit every such power, and floats are spaced just so: the leading bits
of a gap are the number of its cell. The few cells that miss the tolerance hold NaN. Entries that
land there go to the table for the other end, and then to the function itself.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from ..._base.types import Array
from ..loops import Loops, numpy_loops
from ..loops.cells import EDGES

#: Maps (1 − ρ, 1 + ρ) to an array with one row per function.
Functions = Callable[[Array, Array], Array]

_TOLERANCE = 1e-13

#: A call with fewer entries than this is done sooner without building a table.
BREAK_EVEN = 2 * len(EDGES)


class Table:
    """Tabulates `functions` by their `names`, to a share of their size or of their `floors`."""

    def __init__(self, functions: Functions, names: Sequence[str], floors: Array) -> None:
        self._functions, self._names, self._floors = functions, names, floors
        #: The cubics by 1 − ρ.
        self.cells = self._fit(functions)
        self._mixture: tuple[Array, Table] | None = None

    def __call__(self, below: Array, loops: Loops = numpy_loops) -> dict[str, Array]:
        """Return each function at 1 − ρ = `below` ≥ 0."""
        values = self.values(below.ravel(), loops)
        return dict(zip(self._names, values.reshape(-1, *below.shape), strict=True))

    def values(self, gaps: Array, loops: Loops) -> Array:
        """Return the same for a vector of gaps, with a row for each function."""
        values, any_missed = loops.look_up(self.cells, gaps)
        if any_missed:
            missed = np.flatnonzero(np.isnan(values[0]))
            for row, mended in zip(values, self._mend(np.minimum(gaps[missed], 2)), strict=True):
                row[missed] = mended
        return values

    def mixed(self, matrix: Array, names: Sequence[str]) -> Table:
        """Return the table of `matrix` times these functions, without fitting it again."""
        result = copy(self)
        vars(result).pop("_from_minus_one", None)
        result._functions = lambda below, above: matrix @ self._functions(below, above)
        result._names, result._at_one = names, matrix @ self._at_one
        result.cells, result._mixture = _times(matrix, self.cells), (matrix, self)
        return result

    def _mend(self, gaps: Array) -> Array:
        values = np.where(gaps == 0, self._at_one, np.nan)
        far = np.flatnonzero(gaps > 1)
        if far.size:
            values[:, far] = numpy_loops.look_up(self._from_minus_one, 2 - gaps[far])[0]
        rest = np.flatnonzero(np.isnan(values[0]))
        if rest.size:
            values[:, rest] = self._functions(gaps[rest], 2 - gaps[rest])
        return values

    @cached_property
    def _at_one(self) -> Array:
        return self._functions(np.zeros(1), np.full(1, 2.0))

    @cached_property
    def _from_minus_one(self) -> Array:
        if self._mixture:
            matrix, source = self._mixture
            return _times(matrix, source._from_minus_one)
        return self._fit(lambda above, below: self._functions(below, above))

    def _fit(self, functions: Functions) -> Array:
        """Return each function's coefficients as c₃ + c₂i and c₁ + c₀i: one fetch gets two."""
        start, width = EDGES[:-1], np.diff(EDGES)
        gaps = np.append(start[:, None] + width[:, None] * [0, 0.25, 0.5, 0.75], EDGES[-1])
        values = functions(gaps, 2 - gaps)
        # Newton's form through 0, ¼, ¾ and 1 of each cell, which leaves the middle as a check.
        y0, y1, middle, y2, y3 = (values[:, k : k + 4 * len(start) : 4] for k in range(5))
        with np.errstate(over="ignore", invalid="ignore"):
            d01, d12, d23 = 4 * (y1 - y0) / width, 2 * (y2 - y1) / width, 4 * (y3 - y2) / width
            d012, d123 = (d12 - d01) / (0.75 * width), (d23 - d12) / (0.75 * width)
            # Expand in the gap itself, which saves a subtraction at every look-up.
            powers = [(d123 - d012) / width]
            for node, term in ((gaps[3::4], d012), (gaps[1::4], d01), (start, y0)):
                shifted = zip([*powers, term], [0, *powers], strict=True)
                powers = [high - node * low for high, low in shifted]
            cells = np.full((len(values), 2, len(EDGES)), complex(np.nan, np.nan))
            cells.real[..., :-1] = np.stack(powers[0::2], axis=1)
            cells.imag[..., :-1] = np.stack(powers[1::2], axis=1)
            error = np.abs(numpy_loops.look_up(cells, gaps[2::4])[0] - middle)
            good = (error <= _TOLERANCE * np.maximum(np.abs(middle), self._floors)).all(axis=0)
        cells[..., np.flatnonzero(~good)] = np.nan
        return cells


def _times(matrix: Array, cells: Array) -> Array:
    return np.tensordot(matrix, cells.view(np.float64), 1).view(np.complex128)
