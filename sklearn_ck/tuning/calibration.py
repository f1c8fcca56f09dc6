"""From held-out outputs to probabilities: one temperature, and an intercept for each class.

    logits = s·outputs + γ·log(the class's odds) + β

γ is nearly free, so that probabilities spread around any base rate. The β are held near zero, since
a free intercept for each of many classes would mostly fit noise.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from .._base.types import Array
from ..losses import Loss, Softmax

#: This share of a row counts as wrong by a full margin, or separable classes would be certain.
_DOUBT = 0.05

#: The deviations of the normal priors on γ and on β.
_COMMON, _OWN = 10.0, 0.3

#: The least s: outputs that tell nothing keep their order.
_FLATTEST = 0.02


class Calibration(NamedTuple):
    """logits = sharpness·outputs + intercepts, and the log loss with the priors that it leaves."""

    sharpness: float
    intercepts: Array
    loss: float


def calibrate(
    loss: Loss, outputs: Array, targets: Array, masses: Array, start: Calibration | None = None
) -> Calibration:
    """Minimise the log loss, in which the `masses` count rows, by Newton's method."""
    exclusive, k = isinstance(loss, Softmax), outputs.shape[1]
    rates = (masses @ (targets > 0) + 0.5) / (masses.sum() + 1)
    odds = np.log(rates) - (np.log(rates).mean() if exclusive else np.log1p(-rates))
    precision = np.zeros((k + 1, k + 1))
    precision[1:, 1:] = np.linalg.inv(_COMMON**2 * np.outer(odds, odds) + _OWN**2 * np.eye(k))

    def objective(v: Array) -> float:
        fit = masses @ loss.value(v[0] * outputs + v[1:], targets)
        return float(fit + _DOUBT * v[0] + v @ precision @ v / 2)

    starts = [np.r_[1.0, odds], *([np.r_[start[:2]]] if start else [])]
    least, v = min(((objective(v), v) for v in starts), key=lambda pair: pair[0])
    for _ in range(100):
        logits = v[0] * outputs + v[1:]
        slopes = masses[:, None] * loss.gradient(logits, targets)
        gradient = np.r_[np.vdot(slopes, outputs) + _DOUBT, slopes.sum(axis=0)] + precision @ v
        hessian = _hessian(logits, outputs, masses, exclusive) + precision
        step = -np.linalg.solve(hessian + 1e-12 * np.eye(k + 1), gradient)
        if v[0] + step[0] < _FLATTEST:
            step[0] = _FLATTEST - v[0]
            step[1:] = -np.linalg.solve(hessian[1:, 1:], gradient[1:] + hessian[1:, 0] * step[0])
        if -step @ gradient < 1e-10:
            v = v + step
            break
        while (value := objective(v + step)) > least:
            step /= 2
        v, least = v + step, value
    return Calibration(float(v[0]), v[1:], objective(v))


def _hessian(logits: Array, outputs: Array, masses: Array, exclusive: bool) -> Array:
    """Return the loss's second derivatives by the sharpness, and then by the intercepts."""
    if exclusive:
        p = softmax(logits, axis=1)
        spread, outputs = masses[:, None] * p, outputs - (p * outputs).sum(axis=1, keepdims=True)
        among = np.diag(spread.sum(axis=0)) - spread.T @ p
    else:
        spread = masses[:, None] * expit(logits) * expit(-logits)
        among = np.diag(spread.sum(axis=0))
    across = (spread * outputs).sum(axis=0)
    return np.block([[np.vdot(spread, outputs**2), across], [across[:, None], among]])
