"""Turning ridge's outputs into probabilities: a softmax, or a logistic, at one temperature."""

import math

import numpy as np
from scipy.optimize import brentq

from .._base.types import Array
from ..losses import Loss

#: This share of a row counts as wrong by a full margin, or separable classes would be certain.
DOUBT = 0.05

#: The range of the logarithm of the inverse temperature.
_RANGE = -4.0, 8.0


def fit_sharpness(loss: Loss, scores: Array, targets: Array, weights: Array) -> float:
    """Return the inverse temperature with the least log loss. The `weights` count rows."""

    def slope(log_sharpness: float) -> float:  # The loss is convex in the sharpness.
        by_score = loss.gradient(math.exp(log_sharpness) * scores, targets)
        return float(weights @ np.einsum("ij,ij->i", by_score, scores)) + DOUBT

    low, high = _RANGE
    if slope(low) >= 0 or slope(high) <= 0:
        return math.exp(low if slope(low) >= 0 else high)
    return math.exp(brentq(slope, low, high, xtol=1e-12))
