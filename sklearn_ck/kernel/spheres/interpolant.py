"""A stand-in for functions of ρ that are too costly to evaluate at every cell of a table.

In x = log((1 − ρ)/(1 + ρ)) both ends recede to infinity, and their fractional powers become
exponentials. So Chebyshev series on equal pieces of x converge fast, at any depth.

A first Gram matrix of 1,000 rows is 4 times as fast with it at depth 100, and 19 times at 1,000.
"""

import numpy as np
from numpy.polynomial import chebyshev

from ..._base.types import Array
from .table import Functions

#: The pieces cover |x| up to this. Between unit vectors a smaller gap than e⁻⁷² is rounding.
_REACH = 72
_WIDTH, _DEGREE = 2, 23

#: How often the functions are evaluated.
N_NODES = 2 * _REACH // _WIDTH * (_DEGREE + 1)


class Interpolant:
    """Equals `functions` within `tolerance` of their size or of their `floors`, or calls them."""

    def __init__(self, functions: Functions, floors: Array, tolerance: float) -> None:
        self._functions, nodes = functions, chebyshev.chebpts1(_DEGREE + 1)
        x = np.arange(-_REACH, _REACH, _WIDTH) + _WIDTH / 2 * (nodes[:, None] + 1)
        below, above = (np.r_[2 / (1 + np.exp(s * x.ravel())), 1 + s, 1 - s] for s in (-1, 1))
        values = functions(below, above)
        self._at_one, self._at_minus_one = values[:, -2:-1], values[:, -1:]
        values = values[:, :-2].reshape(-1, *x.shape)
        # Shape (degree, functions, pieces).
        series = np.tensordot(np.linalg.inv(chebyshev.chebvander(nodes, _DEGREE)), values, (1, 1))
        sizes = np.maximum(np.abs(values).min(axis=1), floors)
        converged = (np.abs(series[-2:]).max(axis=0) <= tolerance * sizes).all(axis=0)
        self._series = np.where(converged, series, np.nan)

    def __call__(self, below: Array, above: Array) -> Array:
        with np.errstate(divide="ignore"):
            place = (np.log(below / above) + _REACH) / _WIDTH
        inside = (place >= 0) & (place < self._series.shape[2])
        piece, local = np.divmod(np.where(inside, place, 0), 1)
        values = chebyshev.chebval(
            2 * local - 1, self._series[..., piece.astype(int)], tensor=False
        )
        values[:, ~inside] = np.nan
        values[:, below == 0], values[:, above == 0] = self._at_one, self._at_minus_one
        if (missed := np.isnan(values[0])).any():
            values[:, missed] = self._functions(below[missed], above[missed])
        return values
