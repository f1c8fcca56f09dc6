"""The convex losses ℓ(ŷ, y) that networks and the kernel class share.

Scores and targets both have shape (rows, outputs). A classifier's targets are ±1 for independent
outputs (two classes, or several labels), and one-hot rows for more classes.
"""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy.special import expit

from ._base.checks import check_choice
from ._base.types import Array

#: The share that stands for a class with no rows, whose logarithm would be infinite.
_RAREST = 1e-9

#: The log loss's prox starts from the last one, and ADMM mends what it leaves. So it takes at most
#: so many Newton steps, and stops where the curvature changes by under this share along one.
_NEWTON_STEPS, _SETTLED = 20, 0.05


class Loss(ABC):
    """A loss, with what SGD needs of it."""

    #: The value of the `loss` argument.
    name: str
    #: The automatic rate times the curvature. The flatter a loss, the longer the step it bears.
    boldness: float

    @abstractmethod
    def value(self, scores: Array, targets: Array) -> Array:
        """Return the loss of each row."""

    @abstractmethod
    def gradient(self, scores: Array, targets: Array) -> Array:
        """Return a subgradient with respect to the scores, in a fresh array."""

    def lipschitz(self, n_outputs: int) -> float:
        """Return L, the largest norm of a gradient."""
        return math.sqrt(n_outputs)

    def mean(self, scores: Array, targets: Array, weights: Array) -> float:
        """Return the weighted mean loss."""
        return float(np.average(self.value(scores, targets), weights=weights))

    def of_constant(self, targets: Array, weights: Array) -> float:
        """Return about the least mean loss of scores that are the same for all rows."""
        scores = self._scores_for(np.average(targets, axis=0, weights=weights))
        return min(self.mean(s + np.zeros_like(targets), targets, weights) for s in (scores, 0))

    def _scores_for(self, mean_target: Array) -> Array:
        return mean_target


class SquaredError(Loss):
    """‖ŷ − y‖²."""

    name, boldness = "squared_error", 0.8

    def value(self, scores: Array, targets: Array) -> Array:
        return np.square(scores - targets).sum(axis=1)

    def gradient(self, scores: Array, targets: Array) -> Array:
        return 2 * (scores - targets)

    def lipschitz(self, n_outputs: int) -> float:
        return math.inf


class ProximalLoss(Loss):
    """A loss whose best function in a ball has no closed form, and so takes ADMM."""

    @abstractmethod
    def prox(self, centre: Array, targets: Array, step: float, guess: Array) -> tuple[Array, Array]:
        """Return z = argmin ℓ(z) + ‖z − centre‖²/(2·step), and a subgradient at z.

        An iterative solution starts from `guess` and may be inexact; the subgradient never is.
        """


class AbsoluteError(ProximalLoss):
    """Σ |ŷ − y|."""

    name, boldness = "absolute_error", 0.8

    def value(self, scores: Array, targets: Array) -> Array:
        return np.abs(scores - targets).sum(axis=1)

    def gradient(self, scores: Array, targets: Array) -> Array:
        return np.sign(scores - targets)

    def prox(self, centre: Array, targets: Array, step: float, guess: Array) -> tuple[Array, Array]:
        slope = np.clip((centre - targets) / step, -1, 1)
        return centre - step * slope, slope


class Hinge(ProximalLoss):
    """Σ max(0, 1 − y·ŷ)."""

    name, boldness = "hinge", 2.0

    def value(self, scores: Array, targets: Array) -> Array:
        return np.maximum(1 - targets * scores, 0).sum(axis=1)

    def gradient(self, scores: Array, targets: Array) -> Array:
        return -targets * (targets * scores < 1)

    def prox(self, centre: Array, targets: Array, step: float, guess: Array) -> tuple[Array, Array]:
        slope = -targets * np.clip((1 - targets * centre) / step, 0, 1)
        return centre - step * slope, slope


class CrammerSinger(ProximalLoss):
    """max_j (ŷ_j + [j ≠ y]) − ŷ_y."""

    name, boldness = Hinge.name, Hinge.boldness

    def value(self, scores: Array, targets: Array) -> Array:
        own = (scores * targets).sum(axis=1, keepdims=True)
        return (scores - own + (1 - targets)).max(axis=1)

    def gradient(self, scores: Array, targets: Array) -> Array:
        slope = -targets
        slope[np.arange(len(scores)), (scores - targets).argmax(axis=1)] += 1
        return slope

    def prox(self, centre: Array, targets: Array, step: float, guess: Array) -> tuple[Array, Array]:
        slope = _onto_simplex((centre - targets) / step + targets) - targets
        return centre - step * slope, slope

    def lipschitz(self, n_outputs: int) -> float:
        return math.sqrt(2)


class LogLoss(ProximalLoss):
    """The two logistic losses, whose prox takes Newton's method."""

    name, boldness = "log_loss", 4.5

    @abstractmethod
    def _solve(self, slope: Array, targets: Array, step: float, right: Array) -> Array:
        """Return (I + step·Hessian)⁻¹·right, at the point whose gradient is `slope`."""

    def prox(self, centre: Array, targets: Array, step: float, guess: Array) -> tuple[Array, Array]:
        z, slope = guess, self.gradient(guess, targets)
        for _ in range(_NEWTON_STEPS):
            move = self._solve(slope, targets, step, centre - z - step * slope)
            # The curvature changes by at most e^reach along the move, so this damping descends.
            reach = 2 * np.sqrt(np.einsum("ij,ij->i", move, move))[:, None] + 1e-300
            z = z + move * (np.log1p(reach) / reach)
            slope = self.gradient(z, targets)
            if reach.max() < _SETTLED:
                break
        return z, slope


class Logistic(LogLoss):
    """Σ log(1 + exp(−y·ŷ))."""

    def value(self, scores: Array, targets: Array) -> Array:
        return np.logaddexp(0, -targets * scores).sum(axis=1)

    def gradient(self, scores: Array, targets: Array) -> Array:
        flipped = -targets
        return flipped * expit(flipped * scores)

    def _scores_for(self, mean_target: Array) -> Array:
        return 2 * np.arctanh(np.clip(mean_target, _RAREST - 1, 1 - _RAREST))

    def _solve(self, slope: Array, targets: Array, step: float, right: Array) -> Array:
        p = np.abs(slope)
        return right / (1 + step * p * (1 - p))


class Softmax(LogLoss):
    """log Σ_j exp(ŷ_j) − ŷ_y."""

    def value(self, scores: Array, targets: Array) -> Array:
        shifted = scores - scores.max(axis=1, keepdims=True)
        return np.log(np.exp(shifted).sum(axis=1)) - (shifted * targets).sum(axis=1)

    def gradient(self, scores: Array, targets: Array) -> Array:
        p = np.exp(scores - scores.max(axis=1, keepdims=True))
        p /= p.sum(axis=1, keepdims=True)
        p -= targets
        return p

    def _scores_for(self, mean_target: Array) -> Array:
        return np.log(np.maximum(mean_target, _RAREST))

    def lipschitz(self, n_outputs: int) -> float:
        return math.sqrt(2)

    def _solve(self, slope: Array, targets: Array, step: float, right: Array) -> Array:
        p = slope + targets  # The Hessian is diag(p) − ppᵀ: Sherman and Morrison's formula.
        diagonal = 1 + step * p
        q = p / diagonal
        factor = step * np.einsum("ij,ij->i", q, right) / np.einsum("ij->i", q)
        return right / diagonal + q * factor[:, None]


_REGRESSION: tuple[Loss, ...] = SquaredError(), AbsoluteError()
_INDEPENDENT_OUTPUTS = {loss.name: loss for loss in (Logistic(), Hinge(), *_REGRESSION)}
_ONE_HOT = {loss.name: loss for loss in (Softmax(), CrammerSinger(), *_REGRESSION)}

CLASSIFICATION_LOSSES = tuple(_ONE_HOT)
REGRESSION_LOSSES = tuple(loss.name for loss in _REGRESSION)


def make_loss(name: str, multiclass: bool) -> Loss:
    """Return the loss of that name, for one-hot targets if `multiclass`."""
    losses = _ONE_HOT if multiclass else _INDEPENDENT_OUTPUTS
    return losses[check_choice("loss", name, losses)]


def _onto_simplex(points: Array) -> Array:
    """Project each row onto the probability simplex."""
    points = points - points.max(axis=1, keepdims=True)
    sums = np.cumsum(np.sort(points, axis=1)[:, ::-1], axis=1)
    level = ((sums - 1) / np.arange(1, points.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.maximum(points - level, 0)
