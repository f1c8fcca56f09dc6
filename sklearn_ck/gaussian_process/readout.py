"""The map from a process's outputs to those that it predicts with, such as calibrated logits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from .._stored.plain import Record


@dataclass(frozen=True)
class Readout(Record, tag="readout"):
    """soft_log(outputs, knee)·matrix + intercepts."""

    knee: float
    matrix: Array
    intercepts: Array

    @classmethod
    def identity(cls, intercept: float = 0.0) -> Readout:
        """Return the one that only adds to a single output."""
        return cls(np.inf, np.eye(1), np.full(1, intercept))

    def __call__(self, outputs: Array) -> Array:
        return soft_log(outputs, self.knee) @ self.matrix + self.intercepts

    def attributions(self, outputs: Array, parts: Array) -> Array:
        """Map the columns' `parts` of the outputs, by the mean slope over the way that they add."""
        rise = parts.sum(axis=2)
        rise = np.where(np.abs(rise) > 1e-6, rise, 1e-6)
        slopes = (soft_log(outputs, self.knee) - soft_log(outputs - rise, self.knee)) / rise
        return self.matrix.T @ (slopes[..., None] * parts)


def soft_log(p: Array, knee: float) -> Array:
    """Return asinh(p/knee), scaled to be 1 at 1: a logarithm above the knee, and straight below.

    Estimates of probabilities become logits by a logarithm, but may be zero or negative.
    """
    return p if knee == np.inf else np.arcsinh(p / knee) / np.arcsinh(1 / knee)
