"""From held-out outputs to probabilities: one temperature, and an intercept for each class.

    logits = s·outputs + γ·log(the class's odds) + β

γ is nearly free, so that probabilities spread around any base rate. The β are held near zero, since
a free intercept for each of many classes would mostly fit noise.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from .._base.types import Array
from ..losses import Loss, Softmax

#: This share of a row counts as wrong by a full margin, or separable classes would be certain.
_DOUBT = 0.05

#: The deviations of the normal priors on γ and on β.
_COMMON, _OWN = 10.0, 0.3

#: The least s: outputs that tell nothing keep their order.
_FLATTEST = 0.02

#: So many draws earn a calibration half of its say. The rest goes to a mild one. Its sharpness is
#: this, plus what the rarest class's own target needs to draw level with the commonest class.
_FEW, _MILD = 25, 0.45

#: The deviation of the normal prior on how much one class's logit adds to another's.
_MIXED = 0.2


class Calibration(NamedTuple):
    """logits = sharpness·outputs + intercepts, and the log loss with the priors that it leaves."""

    sharpness: float
    intercepts: Array
    loss: float


def calibrate(
    loss: Loss,
    outputs: Array,
    targets: Array,
    masses: Array,
    start: Calibration | None = None,
    expected: float = 0.0,
) -> Calibration:
    """Minimise the log loss, in which the `masses` count rows, by Newton's method.

    If a sharpness is `expected`, it has a normal prior with that mean and that deviation.
    """
    exclusive, k = isinstance(loss, Softmax), outputs.shape[1]
    odds = _odds(loss, targets, masses)
    precision = np.zeros((k + 1, k + 1))
    precision[1:, 1:] = np.linalg.inv(_COMMON**2 * np.outer(odds, odds) + _OWN**2 * np.eye(k))

    precision[0, 0], centre = expected and expected**-2, np.r_[expected, np.zeros(k)]

    def objective(v: Array) -> float:
        fit = masses @ loss.value(v[0] * outputs + v[1:], targets)
        return float(fit + _DOUBT * v[0] + (v - centre) @ precision @ (v - centre) / 2)

    starts = [np.append(1.0, odds), *([np.append(*start[:2])] if start else [])]
    least, v = min(((objective(v), v) for v in starts), key=lambda pair: pair[0])
    for _ in range(100):
        logits = v[0] * outputs + v[1:]
        slopes = masses[:, None] * loss.gradient(logits, targets)
        gradient = np.append(np.vdot(slopes, outputs) + _DOUBT, slopes.sum(axis=0))
        gradient += precision @ (v - centre)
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


def hedged(
    found: Calibration, loss: Loss, targets: Array, masses: Array, n_draws: float
) -> Calibration:
    """Return the calibration to predict with, which for a few draws stays near the base rates.

    A few held-out outputs often separate the classes by chance, or hide a rule that needs every
    row. What was `found` would then be certain, or would always predict the commonest class.
    """
    say, shares = trust(n_draws), masses / masses.sum()
    odds = _odds(loss, targets, n_draws * shares, 1.0)
    mild = _MILD + (np.ptp(odds) if isinstance(loss, Softmax) else np.abs(odds).max() / 2)
    sharpness = say * found.sharpness + (1 - say) * mild
    intercepts = say * found.intercepts + (1 - say) * (odds - mild * shares @ targets)
    return Calibration(sharpness, intercepts, found.loss)


def trust(n_draws: float) -> float:
    """Return how much say a calibration on so many draws has, from 0 to 1."""
    return 1 / (1 + (_FEW / n_draws) ** 4)


def log_loss_once_calibrated(
    loss: Loss, targets: Array, masses: Array
) -> Callable[[Array], tuple[float, Array]]:
    """Return the function from outputs to the loss that `calibrate` leaves, and its slopes."""
    last = None

    def evaluate(outputs: Array) -> tuple[float, Array]:
        nonlocal last
        sharpness, intercepts, value = last = calibrate(loss, outputs, targets, masses, last)
        by_logit = loss.gradient(sharpness * outputs + intercepts, targets)
        return value, sharpness * masses[:, None] * by_logit

    return evaluate


def mix_classes(loss: Loss, logits: Array, targets: Array, masses: Array) -> tuple[Array, Array]:
    """Return the M near the identity and the b near zero under which logits·M + b does best.

    One temperature cannot make some pairs of classes crisp and leave others in doubt. This can.
    """
    k, centre = logits.shape[1], np.average(logits, axis=0, weights=masses)
    inputs = np.c_[_MIXED * (logits - centre), np.full(len(logits), _OWN)]

    def objective(v: Array) -> tuple[float, Array]:
        mixed = logits + inputs @ v.reshape(-1, k)
        slopes = inputs.T @ (masses[:, None] * loss.gradient(mixed, targets))
        return masses @ loss.value(mixed, targets) + v @ v / 2, slopes.ravel() + v

    start, limits = np.zeros((k + 1) * k), {"ftol": 1e-13, "maxfun": 200}
    v = minimize(objective, start, method="L-BFGS-B", jac=True, options=limits).x.reshape(-1, k)
    return np.eye(k) + _MIXED * v[:-1], _OWN * v[-1] - _MIXED * centre @ v[:-1]


def _odds(loss: Loss, targets: Array, masses: Array, prior: float = 0.5) -> Array:
    """Return the logits of the classes' base rates, each with so many `prior` draws."""
    rates = (masses @ (targets > 0) + prior) / (masses.sum() + 2 * prior)
    return np.log(rates) - (np.log(rates).mean() if isinstance(loss, Softmax) else np.log1p(-rates))


def _hessian(logits: Array, outputs: Array, masses: Array, exclusive: bool) -> Array:
    """Return the loss's second derivatives by the sharpness, and then by the intercepts."""
    if exclusive:
        p = softmax(logits, axis=1)
        spread, outputs = masses[:, None] * p, outputs - (p * outputs).sum(axis=1, keepdims=True)
        among = np.diag(spread.sum(axis=0)) - spread.T @ p
    else:
        spread = masses[:, None] * expit(logits) * expit(-logits)
        among = np.diag(spread.sum(axis=0))
    hessian = np.empty((len(among) + 1,) * 2)
    hessian[0, 0], hessian[1:, 1:] = np.vdot(spread, outputs**2), among
    hessian[0, 1:] = hessian[1:, 0] = (spread * outputs).sum(axis=0)
    return hessian
