"""The infinite network's term, on the weighted inner product S of the groups.

    ρ = (1 + S_xy)/√((1 + S_xx)(1 + S_yy)),        K = (1 − m)·κ(ρ) + m·Θ(ρ)

κ is the conjugate kernel, and Θ the tangent kernel with a diagonal of 1, which is rougher. Theta is
the logit of the roughness m, and then that of S. κ holds a constant already.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import expit, roots_legendre

from ..._base.types import Array
from ...kernel.gradients.derivatives import kernel_and_slope
from ...kernel.kernels import ConjugateKernel, NeuralTangentKernel, resolve
from ...kernel.loops import Loops
from ...kernel.spheres.plan import tabulate
from ...kernel.spheres.recursion import on_equal_rows
from ...kernel.spheres.table import Table
from ...skeleton.activation import Activation
from ...tuning import priors
from .features import Features, Layout
from .inner_product import InnerProduct
from .term import SHARED_PRIOR, Pullback, Term

#: ρ is shrunk by this share. Θ is infinitely steep at 1, where it would magnify the rounding.
SHRINK = 1e-6

#: The nodes of the quadrature in the integrated gradients.
N_NODES = 5


@dataclass(frozen=True)
class Network(Term, tag="network"):
    """K."""

    @classmethod
    def n_hyperparameters(cls, layout: Layout) -> int:
        return 1 + InnerProduct.n_hyperparameters(layout)

    def for_many_rows(self) -> Network:
        return replace(self, theta=np.r_[self.theta[0], self.inner.with_mixing().theta])

    @cached_property
    def inner(self) -> InnerProduct:
        """S."""
        return InnerProduct(self.layout, self.relevance, self.theta[1:])

    @property
    def roughness(self) -> float:
        """m."""
        return float(expit(self.theta[0]))

    def prior(self, theta: Array) -> tuple[float, Array]:
        return priors.joint(priors.normal(theta[:1], SHARED_PRIOR), self.inner.prior(theta[1:]))

    def loadings(self, X: Features, typical: Features) -> Array:
        """K is a power series in S, whose first term is h(r·r′)·S, with h(t) = t·K′(t).

        h is a kernel of the radii r, so it holds its own projection on a typical radius.
        """
        radius = self._radii(typical)
        t = (1 - SHRINK) * radius * np.append(self._radii(X), radius)
        h = t * self._table("by ρ")(1 - t)["by ρ"]
        return h[:-1, None] / np.sqrt(h[-1]) * self.inner.loadings(X, typical)

    def gram(self, X: Features, Y: Features, loops: Loops) -> Array:
        gaps = _gaps(self.inner.gram(X, Y, loops), self._radii(X), self._radii(Y))
        return self._table("K")(gaps, loops)["K"]

    def diag(self, X: Features) -> Array:
        return self._table("K")(np.full(1, SHRINK))["K"].repeat(len(X))

    def gram_and_pullback(self, X: Features, Y: Features, loops: Loops) -> tuple[Array, Pullback]:
        inner, m, left, right = self.inner, self.roughness, self._radii(X), self._radii(Y)
        products, through_inner = inner.gram_and_pullback(X, Y, loops)
        gaps = _gaps(products, left, right)
        gram, by_m, slope = self._table("K", "by m", "by ρ")(gaps, loops).values()

        def pullback(G: Array) -> Array:
            by_rho = G * slope
            along = by_rho * (gaps - 1)  # ρ falls by ρ·r²/2 for each unit of S_xx.
            gradient = inner.diag_gradient(X, along.sum(axis=1) * left**2 / 2)
            gradient += inner.diag_gradient(Y, along.sum(axis=0) * right**2 / 2)
            by_rho *= (1 - SHRINK) * left[:, None]
            by_rho *= right
            gradient += through_inner(by_rho)
            return np.insert(gradient, self.layout.n_columns, m * (1 - m) * np.vdot(G, by_m))

        return gram, pullback

    def attributions(self, X: Features, Y: Features, coef: Array, loops: Loops) -> Array:
        """Along t·x, S_xy becomes t·S_xy. With r_t = 1/√(1 + t²·S_xx), a group adds to K(x, y)

        w_g·∫ K′(ρ_t)·(r_t·r_y·S_g(x, y) − t·r_t²·ρ_t·S_g(x, x)) dt.
        """
        inner, at_start = self.inner, (1 - SHRINK) * self._radii(Y)
        squares, rise = inner.diag(X), inner.gram(X, Y, loops) * at_start
        across, along = np.zeros_like(rise), np.zeros((len(X), coef.shape[1]))
        for t, weight in zip(*_path(squares), strict=True):
            radii = (1 + t**2 * squares) ** -0.5
            rho = radii[:, None] * (t[:, None] * rise + at_start)
            slope = self._table("by ρ")(np.maximum(1 - rho, SHRINK), loops)["by ρ"]
            along += (weight * t * radii**2)[:, None] * (rho * slope @ coef)
            across += (weight * radii)[:, None] * slope
        each = [inner.parts(X, Y, across * (at_start * column), loops) for column in coef.T]
        return np.stack(each, axis=1) - along[:, :, None] * inner.diag_parts(X)[:, None]

    def _radii(self, X: Features) -> Array:
        return (1 + self.inner.diag(X)) ** -0.5

    def _table(self, *names: str) -> Table:
        return _mixed_table(self.layout.depth, self.layout.activation, self.roughness, names)


def _gaps(products: Array, left: Array, right: Array) -> Array:
    """Turn S into 1 − ρ, in place."""
    products += 1
    products *= (SHRINK - 1) * left[:, None]
    products *= right
    products += 1
    return products


def _path(squares: Array) -> tuple[Array, Array]:
    """Return Gauss's nodes and weights for each row, even in the angle that the row turns by."""
    norms = np.sqrt(squares + 1e-12)
    nodes, weights = (each[:, None] for each in roots_legendre(N_NODES))
    angles = np.arctan(norms) * (1 + nodes) / 2
    return np.tan(angles) / norms, weights / 2 * np.arctan(norms) / norms / np.cos(angles) ** 2


@lru_cache(maxsize=8)
def _mixed_table(depth: int, activation: Activation, m: float, names: tuple[str, ...]) -> Table:
    """Return K or its derivatives, as functions of 1 − ρ."""
    mixtures = {"K": [1 - m, m, 0, 0], "by m": [-1, 1, 0, 0], "by ρ": [0, 0, 1 - m, m]}
    slopes, matrix = "by ρ" in names, np.array([mixtures[name] for name in names], np.float64)
    return _table(depth, activation, slopes).mixed(matrix[:, : 2 + 2 * slopes], names)


@lru_cache(maxsize=8)
def _table(depth: int, activation: Activation, slopes: bool) -> Table:
    """Return the table of κ and Θ, and then of their `slopes`."""
    both = [resolve(kind(depth, activation)) for kind in (ConjugateKernel, NeuralTangentKernel)]
    names = ["nngp", "ntk", "nngp_slope", "ntk_slope"][: 2 + 2 * slopes]

    def functions(below: Array, above: Array) -> Array:
        found = [kernel_and_slope(each, below, above) / on_equal_rows(each) for each in both]
        return np.stack(found, axis=1).reshape(4, -1)[: len(names)]

    # A gradient needs few digits, and Θ′ would give no more near ρ = 1.
    return tabulate(functions, names, np.array([[1], [1], [1e7], [1e7]])[: len(names)], depth)
