"""Priors on log hyperparameters. Each returns its negated log density, and the gradient."""

import numpy as np

from .._base.types import Array


def student(logs: Array, scale: Array | float) -> tuple[float, Array]:
    """Student's t with 3 degrees of freedom.

    Its narrow middle keeps many weak features from fitting the noise, and its heavy tails let the
    few go far whose evidence is plain.
    """
    width = 3 * np.square(scale)
    return 2 * float(np.log1p(logs**2 / width).sum()), 4 * logs / (width + logs**2)


def normal(logs: Array, deviation: Array | float) -> tuple[float, Array]:
    """The normal distribution about zero."""
    return float(np.square(logs / deviation).sum()) / 2, logs / np.square(deviation)


def joint(*parts: tuple[float, Array]) -> tuple[float, Array]:
    """The product of independent priors, on hyperparameters that lie one after the other."""
    return sum(value for value, _ in parts), np.concatenate([gradient for _, gradient in parts])
