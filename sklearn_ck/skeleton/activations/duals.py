"""Dual activations, σ̂(ρ) = E σ(X)σ(Y) (Definition 3), in closed form and as power series.

A correlation travels as the pair ``below = 1 − ρ`` and ``above = 1 + ρ``. Each keeps its relative
precision where it is small, which ρ itself cannot, and that is where σ̂ may be infinitely steep.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import Protocol

import numpy as np
from numpy.polynomial.polynomial import polyder

from ..._base.types import Array

Function = Callable[[Array], Array]

#: Gaussian integrals stop here: even the square root of the density is 1e-74.
REACH = 26.0

_MAX_TERMS = 2048


class Dual(Protocol):
    """σ̂ and its first two derivatives, as functions of (1 − ρ, 1 + ρ)."""

    def value(self, below: Array, above: Array) -> tuple[Array, Array]:
        """Return (1 − σ̂, 1 + σ̂)."""

    def slope(self, below: Array, above: Array) -> Array:
        """Return σ̂′."""

    def curvature(self, below: Array, above: Array) -> Array:
        """Return σ̂″, which may be infinite at ±1."""


def arccos(below: Array, above: Array) -> Array:
    """Return θ = arccos ρ."""
    return 2 * np.arctan2(np.sqrt(below), np.sqrt(above))


@dataclass(frozen=True)
class PiecewiseLinearDual:
    """σ̂ = ρ + c·(sin θ − θ·cos θ)/π, where c = (1 − s)²/(1 + s²) for a slope s left of zero."""

    bend: float

    def excess(self, angle: Array, sine: Array, cosine: Array) -> Array:
        """Return σ̂ − ρ."""
        return self.bend / math.pi * (sine - angle * cosine)

    def slope_at(self, angle: Array) -> Array:
        """Return σ̂′."""
        return 1 - self.bend / math.pi * angle

    def value(self, below: Array, above: Array) -> tuple[Array, Array]:
        angle = arccos(below, above)
        excess = self.excess(angle, np.sqrt(below * above), 1 - below)
        small = angle < 0.1
        if small.any():  # The two terms cancel: use Taylor's series.
            t = angle[small]
            taylor = [1 / 3991680, -1 / 45360, 1 / 840, -1 / 30, 1 / 3]
            excess[small] = self.bend / math.pi * t**3 * np.polyval(taylor, t * t)
        return np.maximum(below - excess, 0), above + excess

    def slope(self, below: Array, above: Array) -> Array:
        return self.slope_at(arccos(below, above))

    def curvature(self, below: Array, above: Array) -> Array:
        return self.bend / math.pi / np.sqrt(below * above)


class StepDual:
    """σ̂ = 1 − θ/π."""

    def value(self, below: Array, above: Array) -> tuple[Array, Array]:
        gap = arccos(below, above) / math.pi
        return gap, 2 - gap

    def slope(self, below: Array, above: Array) -> Array:
        return 1 / (math.pi * np.sqrt(below * above))

    def curvature(self, below: Array, above: Array) -> Array:
        return (1 - below) / (math.pi * (below * above) ** 1.5)


class SeriesDual:
    """σ̂ = Σ cᵢρⁱ, where the cᵢ are the squares of σ's Hermite coefficients and sum to 1."""

    def __init__(self, squares: Array) -> None:
        self._odd = not squares[::2].any()
        # 1 − σ̂(ρ) = (1 − ρ)·Σ_j ρʲ·Σ_{i > j} cᵢ, which does not cancel near ρ = 1.
        self._tails = np.cumsum(squares[:0:-1])[::-1]
        self._first = polyder(squares)
        self._second = polyder(squares, 2)

    def value(self, below: Array, above: Array) -> tuple[Array, Array]:
        rho = (above - below) / 2
        if not self._odd:
            gap = np.clip(below * _power_series(self._tails, rho), 0, 2)
            return gap, 2 - gap
        # An odd σ sends −1 to −1, so that end needs the same care.
        gap = np.minimum(below, above) * _power_series(self._tails, np.abs(rho))
        return np.where(rho >= 0, gap, 2 - gap), np.where(rho >= 0, 2 - gap, gap)

    def slope(self, below: Array, above: Array) -> Array:
        return _power_series(self._first, (above - below) / 2)

    def curvature(self, below: Array, above: Array) -> Array:
        return _power_series(self._second, (above - below) / 2)


def hermite_functions() -> tuple[Array, Iterator[Array]]:
    """Return a grid, and on it hᵢ·√density for i = 0, 1, ...: orthonormal by the trapezoid rule."""
    x = np.linspace(-REACH, REACH, 2601)

    def functions(current: Array) -> Iterator[Array]:
        previous = np.zeros_like(x)
        for i in count():
            yield current
            previous, current = current, (x * current - math.sqrt(i) * previous) / math.sqrt(i + 1)

    root_density = np.exp(-x * x / 4)
    return x, functions(root_density / np.linalg.norm(root_density))


def hermite_squares(function: Function) -> Array | None:
    """Return the cᵢ of `SeriesDual`, or None if they decay too slowly."""
    x, basis = hermite_functions()
    root_density = next(basis)
    target = function(x) * root_density
    target /= np.linalg.norm(target)
    squares = np.zeros(_MAX_TERMS)
    for i, current in enumerate(islice(chain([root_density], basis), _MAX_TERMS)):
        squares[i] = (target @ current) ** 2
        if i % 16 == 15 and i * squares[i - 7 : i + 1].sum() < 1e-18 and squares.sum() > 1 - 1e-13:
            squares[squares < 1e-28] = 0  # Rounding noise, which would hide that σ is odd.
            return squares[: max(np.flatnonzero(squares)[-1] + 1, 2)] / squares.sum()
    return None


def _power_series(coefficients: Array, x: Array) -> Array:
    """Return Σ cᵢxⁱ in about 3√n passes over `x`, where Horner's rule takes 2n."""
    size = math.isqrt(len(coefficients)) + 1
    table = np.zeros(size * size)
    table[: len(coefficients)] = coefficients
    flat = x.ravel()
    result = np.empty_like(flat)
    for start in range(0, flat.size, 4096):
        part = flat[start : start + 4096]
        powers = np.ones((size, part.size))
        for i in range(1, size):
            np.multiply(powers[i - 1], part, out=powers[i])
        stride = powers[-1] * part
        *groups, total = table.reshape(size, size) @ powers
        for group in reversed(groups):
            total *= stride
            total += group
        result[start : start + 4096] = total
    return result.reshape(x.shape)
