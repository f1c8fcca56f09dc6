"""Derivatives by central differences, for the kernels whose variances are not all 1."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..._base.types import Array, Matrix
from ...skeleton.architecture import Architecture
from ..gram import compute_gram
from .derivatives import BiasGroups

#: The step in a logarithm. Its square, and rounding over it, both leave an error near 1e-10.
_STEP = 1e-5


def by_differences(
    architecture: Architecture, X: Matrix, bias_groups: BiasGroups, n_scales: int
) -> Iterator[Array]:
    """Yield ∂K(X, X) by the log of each group of biases, and then of each length scale."""

    def moved(name: str, entries: tuple[int, ...], step: float) -> Array:
        values = list(getattr(architecture, name))
        for i in entries:
            values[i] *= math.exp(step)
        change: Any = {name: tuple(values)}
        return compute_gram(replace(architecture, **change), X, None)

    moves = [("biases", group) for group in bias_groups]
    for name, entries in moves + [("length_scale", (j,)) for j in range(n_scales)]:
        yield (moved(name, entries, _STEP) - moved(name, entries, -_STEP)) / (2 * _STEP)
