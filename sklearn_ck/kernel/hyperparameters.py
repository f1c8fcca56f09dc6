"""Which of a kernel's arguments a Gaussian process may tune, and within which bounds."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import Hyperparameter

from .._base.checks import invalid, is_sequence
from .._base.types import Array
from ..skeleton.architecture import Architecture


class Tunable(NamedTuple):
    """An argument's entries, the positions of the free ones, and a row of bounds for each."""

    name: str
    values: Array
    free: Array
    bounds: Array

    @property
    def specification(self) -> Hyperparameter:
        """The description that scikit-learn reads."""
        if self.free.size == 0:  # Sums and products of kernels keep "fixed" but drop fixed=True.
            return Hyperparameter(self.name, "numeric", "fixed", self.values.size)
        return Hyperparameter(self.name, "numeric", self.bounds, self.free.size)


def tunables(kernel: Any, architecture: Architecture) -> tuple[Tunable, Tunable]:
    """Return the bias fractions and the length scales, in the order of `theta`."""
    biases = architecture.biases if is_sequence(kernel.bias_fraction) else architecture.biases[:1]
    smooth = architecture.differentiable and not architecture.wiring.pooled  # That is too costly.
    scaled = architecture.embedding != "none"
    return (
        _tunable("bias_fraction", biases, kernel.bias_fraction_bounds, 1, smooth),
        _tunable(
            "length_scale",
            architecture.length_scale,
            kernel.length_scale_bounds,
            np.inf,
            smooth and scaled,
        ),
    )


def _tunable(
    name: str, entries: tuple[float, ...], bounds: Any, limit: float, has_gradient: bool
) -> Tunable:
    values = np.array(entries)
    if isinstance(bounds, str) and bounds == "fixed":
        return Tunable(name, values, np.empty(0, dtype=int), np.empty((0, 2)))
    try:
        pairs = np.asarray(bounds, dtype=np.float64)
        low, high = np.broadcast_to(pairs, (values.size, 2)).T
        valid = pairs.shape[-1:] == (2,) and ((low >= 0) & (low <= high)).all()
    except (TypeError, ValueError):
        valid = False
    if not valid or (limit < np.inf and high.max() >= limit):
        wanted = f"'fixed', or (low, high) with 0 <= low <= high < {limit}, once or for each entry"
        raise invalid(f"{name}_bounds", bounds, wanted)
    free = np.flatnonzero((values > 0) & has_gradient)  # log 0 would stick at its bound.
    return Tunable(name, values, free, np.column_stack([low, high])[free])
