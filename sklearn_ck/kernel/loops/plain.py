"""The hot loops in NumPy. They are the reference for the compiled ones."""

import math

import numpy as np

from ..._base.types import Array, Matrix
from ...skeleton.moments import correlation
from .places import Places

#: What `mix` and `bend` take for one covariance, on one core.
SECONDS_PER_COVARIANCE = 4e-8


def pixel_products(x: Array, y: Array, places: Places) -> Array:
    """Return ⟨xᵖ, y^q⟩, for images of the shape (height, width, channels, lanes)."""
    return np.einsum("ijcl,ijcl->ijl", *places.pick(x, y))


def mix(A: Matrix, B: Matrix, values: Array, weight: float) -> Array:
    """Return `weight` times the sparse A applied along the first axis and B along the second."""
    (m, i), (n, j), lanes = A.shape, B.shape, values.shape[2]
    half = (A @ values.reshape(i, j * lanes)).reshape(m, j, lanes)
    whole = (B @ half.swapaxes(0, 1).reshape(j, m * lanes)).reshape(n, m, lanes)
    return np.multiply(whole.swapaxes(0, 1), weight, order="C")


def bend(state: list[Array], s: Array, t: Array, places: Places, c: float) -> list[Array]:
    """Return C and N from Z and T, for the σ of `PiecewiseLinearDual` and the deviations s and t.

    σ is homogeneous, so C = s·t·σ̂(ρ) and N = C + T·σ̂′(ρ), where σ̂ = ρ·σ̂′ + c·sin θ/π.
    """
    scale = np.multiply(*places.pick(s, t))
    rho = correlation(state[0], scale)
    slope = 1 - c / math.pi * np.arccos(rho)
    value = scale * (rho * slope + c / math.pi * np.sqrt((1 - rho) * (1 + rho)))
    return [value, *(value + T * slope for T in state[1:])]
