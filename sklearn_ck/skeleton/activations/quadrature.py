"""The dual of an activation with kinks or sharp bends, by quadrature split at those points."""

import math
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev, legendre

from ..._base.types import Array
from .duals import REACH, Function, arccos

_PANELS = np.array([0, 1.5, 3, 4.5, 6.5, 9, 12])
_REACH_OF_D = 9  # Its deviation is at most √½.
_ORDER = 14
_DEGREE = 16
_MAX_PIECES = 64

#: The integrals over m are analytic for τ > −1, so on [0, 1] their series gain a factor 5.8 a term.
_SQUEEZE_DEGREE = 22

#: The smallest angle asked for is about this share of the distance between two of σ's breaks.
_SMALLEST_ANGLE = 2.0**-20

_legendre = cache(legendre.leggauss)


class IrregularFunctionError(ValueError):
    """The quadrature does not converge."""


def gaussian_rule(breaks: Array, order: int = _ORDER) -> tuple[Array, Array]:
    """Return nodes and masses for E f(Z), with Gauss–Legendre between the last axis's `breaks`."""
    breaks = np.sort(breaks, axis=-1)[..., None]
    x, w = _legendre(order)
    half = np.diff(breaks, axis=-2) / 2
    nodes = breaks[..., :-1, :] + half * (x + 1)
    masses = half * w * np.exp(-nodes * nodes / 2) / math.sqrt(2 * math.pi)
    shape = (*breaks.shape[:-2], -1)
    return nodes.reshape(shape), masses.reshape(shape)


def gaussian_norm(function: Function, breaks: Array) -> float:
    """Return √E f(Z)², or NaN if the tails are too heavy to tell."""
    grid = np.linspace(-REACH, REACH, 417)
    x, w = gaussian_rule(np.concatenate([grid, np.clip(breaks, -REACH, REACH)]), 20)
    terms = w * function(x) ** 2
    total = terms.sum()
    return math.sqrt(total) if terms[np.abs(x) > REACH - 1].sum() <= 1e-20 * total else math.nan


class QuadratureDual:
    """σ̂ as Chebyshev pieces in θ, fitted once to two-dimensional quadratures.

    The duals of σ's even and odd parts add up to σ̂(|ρ|), and their difference is σ̂(−|ρ|), so
    θ ≤ π/2 suffices. Each part f is held as its gap E (f(X) − f(Y))²/2 over the leading power of θ,
    which keeps the relative precision near θ = 0, and as its slope.

    `kinks` are the points where σ is not smooth, and `bends` further points at which to split.
    """

    def __init__(self, function: Function, kinks: Array, bends: Array, continuous: bool) -> None:
        self._function = function
        self._kinks = np.unique(np.concatenate([kinks, -kinks, [0.0]]))
        self._breaks = np.union1d(self._kinks, bends)
        self._power = 2 if continuous else 1
        self._finest = float(np.diff(self._breaks).min(initial=1.0))
        self._even_mass = gaussian_norm(lambda x: self._parts(x)[0], self._breaks) ** 2
        if not self._converges():
            raise IrregularFunctionError
        self._edges, self._series = self._fit()

    def value(self, below: Array, above: Array) -> tuple[Array, Array]:
        angle = _acute(below, above)
        even, odd = self._evaluate(self._series[:, :, :2], angle) * angle**self._power
        gap = np.clip(np.where(below <= above, odd + even, 2 * self._even_mass + odd - even), 0, 2)
        return np.where(below <= above, gap, 2 - gap), np.where(below <= above, 2 - gap, gap)

    def slope(self, below: Array, above: Array) -> Array:
        angle = _acute(below, above)
        even, odd = self._evaluate(self._series[:, :, 2:], angle)
        slope = np.where(below <= above, odd + even, odd - even)
        return slope if self._power == 2 else slope / angle

    def curvature(self, below: Array, above: Array) -> Array:
        series = chebyshev.chebder(self._series[:, :, 2:], axis=1)
        series *= 2 / np.diff(self._edges)[:, None, None]
        even, odd = self._evaluate(series, _acute(below, above))
        return np.where(below <= above, -odd - even, odd - even) / np.sqrt(below * above)

    def _parts(self, x: Array) -> Array:
        right, left = self._function(x), self._function(-x)
        return np.stack([right + left, right - left]) / 2

    def _moments(self, order: int, floor: float, squeezes: Array) -> tuple[Array, Array]:
        """Return nodes d, and the integrals over m that `_integrate` needs at each d and τ.

        With X, Y = m ± d, the difference f(X) − f(Y) knows nothing of θ. Only the densities do:
        m has variance cos²(θ/2) = 1/(1 + τ), and d has the rest. So f is evaluated once for all θ.
        """
        crossings = np.subtract.outer(self._kinks, self._kinks).ravel() / 2
        octaves = 2.0 ** np.arange(math.floor(math.log2(floor)), 0)
        outer = np.concatenate([octaves, np.arange(_REACH_OF_D + 1), crossings, self._kinks])
        d, d_masses = gaussian_rule(np.unique(np.clip(outer, 0, _REACH_OF_D)), order)
        shift = d[:, None]
        breaks = np.abs(self._breaks[self._breaks >= 0] + np.stack([shift, -shift], axis=1))
        inner = np.hstack([np.tile(_PANELS, (len(d), 1)), breaks.reshape(len(d), -1)])
        m, m_masses = gaussian_rule(np.minimum(inner, _PANELS[-1]), order)
        difference = self._parts(m + shift) - self._parts(m - shift)
        # By symmetry m, d > 0 is a quarter of the plane, and the gap is half of the mean square.
        terms = 2 * difference**2 * m_masses * d_masses[:, None]
        squares = m * m
        terms = np.concatenate([terms, terms * squares])
        return d, np.array(
            [np.einsum("fdm,dm->fd", terms, np.exp(-t / 2 * squares)) for t in squeezes]
        )

    def _integrate(self, angle: float, d: Array, moments: Array) -> Array:
        """Return both gaps and both slopes, from the `_moments` at this angle's τ."""
        c, s = math.cos(angle / 2), math.sin(angle / 2)
        plain, by_m_squared = np.split(moments * np.exp(-((d * c / s) ** 2) / 2) / (c * s), 2)
        # Differentiating the density with respect to θ needs no derivative of σ.
        scored = (plain * ((d / s) ** 2 - 1) * c / s - (by_m_squared / c**2 - plain) * s / c) / 2
        slopes = scored.sum(axis=1) / math.sin(angle)
        return np.concatenate([plain.sum(axis=1), slopes * angle**2]) / angle**self._power

    def _converges(self) -> bool:
        angle = 0.7
        squeeze = np.array([math.tan(angle / 2) ** 2])
        results = []
        for order in (_ORDER, _ORDER * 3 // 2):
            d, (moments,) = self._moments(order, self._finest / 4, squeeze)
            results.append(self._integrate(angle, d, moments))
        return np.allclose(results[0], results[1], rtol=0, atol=1e-11)

    def _fit(self) -> tuple[Array, Array]:
        """Halve [0, π/2] until every piece's series has converged."""
        points = chebyshev.chebpts1(_SQUEEZE_DEGREE + 1)
        d, moments = self._moments(_ORDER, _SMALLEST_ANGLE * self._finest, (points + 1) / 2)
        to_series = np.linalg.inv(chebyshev.chebvander(points, _SQUEEZE_DEGREE))
        in_squeeze = to_series @ moments.reshape(len(points), -1)

        def integrate(angles: Array) -> Array:
            at = chebyshev.chebvander(2 * np.tan(angles / 2) ** 2 - 1, _SQUEEZE_DEGREE) @ in_squeeze
            return np.array(
                [self._integrate(a, d, m.reshape(4, -1)) for a, m in zip(angles, at, strict=True)]
            )

        nodes = chebyshev.chebpts1(_DEGREE + 1)
        edges, pieces, pending = [0.0], list[Array](), [math.pi / 2]
        while pending:
            if len(pieces) + len(pending) > _MAX_PIECES:
                raise IrregularFunctionError
            low, high = edges[-1], pending[-1]
            values = integrate(low + (high - low) * (nodes + 1) / 2)
            series = chebyshev.chebfit(nodes, values, _DEGREE)
            noise = 1e-16 / high  # f(X) − f(Y) cancels at small angles.
            if np.abs(series[-2:]).max() < (2e-14 + 10 * noise) * max(1, np.abs(values).max()):
                edges.append(pending.pop())
                pieces.append(series)
            else:
                pending.append((low + high) / 2)
        return np.array(edges), np.array(pieces)

    def _evaluate(self, series: Array, angle: Array) -> Array:
        piece = np.searchsorted(self._edges[1:-1], angle)
        result = np.empty((2, *angle.shape))
        for i in np.unique(piece):
            low, high = self._edges[i : i + 2]
            x = 2 * (angle[piece == i] - low) / (high - low) - 1
            result[:, piece == i] = chebyshev.chebval(x, series[i])
        return result


def _acute(below: Array, above: Array) -> Array:
    return arccos(np.minimum(below, above), np.maximum(below, above))
