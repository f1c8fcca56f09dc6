"""E σ(u)σ(v) and E σ′(u)σ′(v), for normal u and v with any deviations s and t.

Where nothing shorter is known, σ(s·z) = σ(0) + s·Σ cᵢ(s)·hᵢ(z) in the Hermite polynomials, so that

    E σ(u)σ(v) = (σ(0) + s·c₀(s))·(σ(0) + t·c₀(t)) + s·t·Σ_{i > 0} cᵢ(s)·cᵢ(t)·ρⁱ
    E σ′(u)σ′(v) = Σ_{i > 0} i·cᵢ(s)·cᵢ(t)·ρⁱ⁻¹

The cᵢ are smooth in s, down to s = 0, and are interpolated.
"""

import math
from functools import lru_cache
from itertools import chain, islice

import numpy as np
from numpy.polynomial import chebyshev

from ..._base.memory import slices
from ..._base.threads import checkpoint
from ..._base.types import Array
from .duals import StepDual, hermite_functions
from .nonlinearity import Nonlinearity

#: Rounding leaves equal rows this far from ρ = 1, where a slope may be infinitely steep.
ROUNDING = 2e-15

#: Enough for tanh up to a deviation of 8.
_MAX_TERMS = 8192
_TERMS_AT_A_TIME = 32
_N_NODES = 64


def correlation(Z: Array, scale: Array) -> Array:
    """Return Z / `scale` within [−1, 1], and 0 where `scale` is 0."""
    rho = Z / np.where(scale > 0, scale, np.inf)
    return np.where(np.abs(rho) > 1 - ROUNDING, np.sign(rho), rho)


def moments(sigma: Nonlinearity, Z: Array, s: Array, t: Array) -> tuple[Array, Array]:
    """Return both moments for the covariances `Z`. The arguments broadcast."""
    if sigma.shape.moments is not None:
        square = sigma.gain**2
        value, slope = sigma.shape.moments(square * Z, square * s * s, square * t * t)
        return value / sigma.norm**2, slope * (square / sigma.norm**2)
    scale = s * t
    rho = correlation(Z, scale)
    if isinstance(sigma.shape.dual, StepDual):
        return (scale > 0) * (1 - sigma.dual.value(1 - rho, 1 + rho)[0]), np.zeros_like(rho)
    if max(np.abs(s - 1).max(), np.abs(t - 1).max()) < 1e-13:
        gaps = 1 - rho.ravel(), 1 + rho.ravel()
        value, slope = 1 - sigma.dual.value(*gaps)[0], np.zeros(rho.size)
        slope = sigma.dual.slope(*gaps) if sigma.differentiable else slope
        return value.reshape(rho.shape), slope.reshape(rho.shape)
    return _by_series(sigma, rho, s, t)


def _by_series(sigma: Nonlinearity, rho: Array, s: Array, t: Array) -> tuple[Array, Array]:
    reach = 2 ** (math.ceil(2 * math.log2(max(s.max(), t.max(), 0.5))) / 2)
    table = _coefficients(sigma, reach)
    left, right = (chebyshev.chebvander(2 * d.ravel() / reach - 1, _N_NODES - 1).T for d in (s, t))
    total, derivative = np.zeros((2, *rho.shape))
    for part in reversed(list(slices(len(table), _TERMS_AT_A_TIME, start=1))):
        checkpoint()
        for a, b in zip((table[part] @ left)[::-1], (table[part] @ right)[::-1], strict=True):
            derivative *= rho
            derivative += total
            total *= rho
            total += a.reshape(s.shape) * b.reshape(t.shape)
    at_zero = sigma(np.zeros(1))
    means = [at_zero + d * (table[0] @ c).reshape(d.shape) for d, c in ((s, left), (t, right))]
    return means[0] * means[1] + s * t * rho * total, total + rho * derivative


@lru_cache(maxsize=32)
def _coefficients(sigma: Nonlinearity, reach: float) -> Array:
    """Return a row for each cᵢ that matters: its Chebyshev series on [0, `reach`]."""
    if sigma.shape.kinks or not sigma.differentiable:
        raise ValueError(
            f"activation={sigma.activation!r} has kinks, so its kernel is known only where every "
            "variance is 1: with pools, padding='zeros' or embedding='raw', pass a named "
            "activation or a smooth function."
        )
    nodes = chebyshev.chebpts1(_N_NODES)
    s, (z, basis) = reach * (nodes[:, None] + 1) / 2, hermite_functions()
    root_density = next(basis)
    target = (sigma(s * z) - sigma(np.zeros(1))) / s * root_density
    size, basis = (target[-1] ** 2).sum(), chain([root_density], basis)
    terms: list[Array] = []
    while len(terms) * _TERMS_AT_A_TIME < _MAX_TERMS:
        terms.append(np.array(list(islice(basis, _TERMS_AT_A_TIME))) @ target.T)
        if len(terms) * (terms[-1] ** 2).sum(axis=0).max() <= 1e-14 * size:
            found = np.vstack(terms)
            if (found[:, -1] ** 2).sum() >= (1 - 1e-11) * size:
                return chebyshev.chebfit(nodes, found.T, _N_NODES - 1).T
    raise ValueError(
        f"activation={sigma.activation!r} meets pre-activations with a deviation near {reach:.3g}, "
        "too wide for its series: scale the rows down or raise length_scale, or pass 'erf', "
        "'gelu' or 'relu', which work at any scale."
    )
