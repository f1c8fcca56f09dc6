"""How an input node's ρ changes with the length scales.

With (p, s) and (q, t) from `Embedding.homogeneous` for two rows, the scale of column j has

    ∂ρ/∂log ℓⱼ = (pⱼ·t − qⱼ·s)² − (1 − ρ)·(pⱼ² + qⱼ²).
"""

from ..._base.types import Array


def by_scale(p: Array, s: Array | float, q: Array, t: Array | float, below: Array) -> Array:
    """Return that derivative, entry by entry. `below` is 1 − ρ."""
    return (p * t - q * s) ** 2 - below * (p * p + q * q)


def by_common_scale(embedding: str, a: Array, b: Array, below: Array) -> Array:
    """Return its sum over the columns, from the two rows' added coordinates alone."""
    if embedding == "stereographic":
        return below * (a + b)
    return -by_scale(a, 1.0, b, 1.0, below)  # Shrinking all others is growing the added one.


def weighted_sums(M: Array, p: Array, s: Array, q: Array, t: Array, below: Array) -> Array:
    """Return Σᵢₖ Mᵢₖ·`by_scale` for each column: matrix products, once the square is expanded.

    The first axis of each argument is the node.
    """
    N = M * below
    left = M @ t**2 - N.sum(axis=2)[:, :, None]
    right = M.swapaxes(1, 2) @ s**2 - N.sum(axis=1)[:, :, None]
    return (p * (p * left - 2 * s * (M @ (q * t)))).sum(axis=1) + (q * q * right).sum(axis=1)
