"""E φ(u)φ(v) and E φ′(u)φ′(v), for normal u and v with variances a and b and covariance c.

Each second value is the derivative of the first by c (Price's theorem).
"""

import math
from collections.abc import Callable

import numpy as np

from ..._base.types import Array

ClosedForm = Callable[[Array, Array, Array], tuple[Array, Array]]


def erf(c: Array, a: Array, b: Array) -> tuple[Array, Array]:
    """Return the moments of erf (Williams, 1997)."""
    root = np.sqrt(1 + 2 * (a + b) + 4 * _determinant(c, a, b))
    return 2 / math.pi * np.arctan2(2 * c, root), 4 / math.pi / root


def gelu(c: Array, a: Array, b: Array) -> tuple[Array, Array]:
    """Return the moments of x·Φ(x) (Tsuchida et al., 2021)."""
    square = 1 + a + b + _determinant(c, a, b)
    root, shrink = np.sqrt(square), 1 / (1 + a) + 1 / (1 + b)
    orthant = np.arctan2(root, -c)
    value = c * orthant + (a * b - c * c * (1 - shrink)) / root
    slope = orthant + c * (shrink + 1 / square) / root
    return value / (2 * math.pi), slope / (2 * math.pi)


def sin(c: Array, a: Array, b: Array) -> tuple[Array, Array]:
    """Return e^(−(a + b)/2) times sinh c and cosh c."""
    larger, excess = np.exp(np.abs(c) - (a + b) / 2), np.expm1(-2 * np.abs(c)) / 2
    return -np.sign(c) * larger * excess, larger * (1 + excess)


def cos(c: Array, a: Array, b: Array) -> tuple[Array, Array]:
    """Return those of sin, exchanged."""
    return sin(c, a, b)[::-1]


def exp(c: Array, a: Array, b: Array) -> tuple[Array, Array]:
    """Return e^((a + b)/2 + c), twice."""
    return (np.exp((a + b) / 2 + c),) * 2


def _determinant(c: Array, a: Array, b: Array) -> Array:
    return np.maximum(a * b - c * c, 0)
