"""Likelihoods of one latent value f, and Newton's method for the posterior's mode.

Each of Newton's steps is a weighted ridge solve: an event with the slope g and the curvature h
counts as the target f − g/h with the weight h. That is Laplace's approximation.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit, xlogy
from sklearn.exceptions import ConvergenceWarning

from .._base.types import Array
from .._base.warn import warn

#: No curvature counts as less, so that every target stays finite.
_FLATTEST = 1e-9

#: Newton's method ends when a step moves the outputs by less. The next would by about its square.
_TOLERANCE, _MOST_STEPS = 0.1, 50


class Likelihood(ABC):
    """An exponential family, whose variance is a dispersion φ times a function of its mean."""

    #: The variance grows as this power of the mean.
    power: int

    def mean(self, f: Array) -> Array:
        """Return the mean target."""
        return np.exp(f)

    def link(self, mean: Array) -> Array:
        """Return the f of a mean target."""
        return np.log(mean)

    @abstractmethod
    def value(self, f: Array, y: Array) -> Array:
        """Return half of the deviance."""

    @abstractmethod
    def slopes(self, f: Array, y: Array) -> tuple[Array, Array, Array | float]:
        """Return its first two derivatives by f, and that of the second's logarithm."""

    def dispersion(self, deviance: float, y: Array, weights: Array) -> float:
        """Return φ, given the mean `deviance` with the prior's penalty."""
        return max(deviance, np.finfo(np.float64).tiny)

    def linearised(self, f: Array, y: Array) -> tuple[Array, Array]:
        """Return the weights and the targets of the squared error that touches it at f."""
        slope, curvature, _ = self.slopes(f, y)
        curvature = np.maximum(curvature, _FLATTEST)
        return curvature, f - slope / curvature


class Gaussian(Likelihood):
    """For any y."""

    power = 0

    def mean(self, f: Array) -> Array:
        return f

    def link(self, mean: Array) -> Array:
        return mean

    def value(self, f: Array, y: Array) -> Array:
        return np.square(f - y) / 2

    def slopes(self, f: Array, y: Array) -> tuple[Array, Array, float]:
        return f - y, np.ones_like(f), 0.0


class Poisson(Likelihood):
    """For y ≥ 0."""

    power = 1

    def value(self, f: Array, y: Array) -> Array:
        return np.exp(f) - y * (f + 1) + xlogy(y, y)

    def slopes(self, f: Array, y: Array) -> tuple[Array, Array, float]:
        return np.exp(f) - y, np.exp(f), 1.0

    def dispersion(self, deviance: float, y: Array, weights: Array) -> float:
        """Among many zeros the deviance understates φ, which there is at least one count."""
        count = np.quantile((weights * y)[y > 0], 0.1) if y.any() else 1.0
        return max(super().dispersion(deviance, y, weights), float(np.mean(y == 0) * count))


class Gamma(Likelihood):
    """For y > 0."""

    power = 2

    def value(self, f: Array, y: Array) -> Array:
        return y * np.exp(-f) + f - np.log(y) - 1

    def slopes(self, f: Array, y: Array) -> tuple[Array, Array, float]:
        return 1 - y * np.exp(-f), y * np.exp(-f), -1.0


class Logistic(Likelihood):
    """For y = ±1."""

    def mean(self, f: Array) -> Array:
        return np.tanh(f / 2)

    def link(self, mean: Array) -> Array:
        return logit((1 + mean) / 2)

    def value(self, f: Array, y: Array) -> Array:
        return np.logaddexp(0, -y * f)

    def slopes(self, f: Array, y: Array) -> tuple[Array, Array, Array]:
        return -y * expit(-y * f), expit(f) * expit(-f), -self.mean(f)

    def dispersion(self, deviance: float, y: Array, weights: Array) -> float:
        return 1.0


#: From the events' precisions and targets, about the prior's mean, to their f and K⁻¹f.
Solve = Callable[[Array, Array], tuple[Array, Array]]


def at_mode(
    likelihood: Likelihood,
    y: Array,
    weights: Array,
    mean: float,
    solve: Solve,
    guess: Array,
    quiet: bool = False,
) -> tuple[Array, Array]:
    """Minimise Σ weights·likelihood(mean + f) + fᵀK⁻¹f/2, from a `guess` at mean + f.

    Return the precisions and the targets whose solve gives that f. Unless `quiet`, warn if it
    was not reached.
    """

    def objective(f: Array, coef: Array) -> float:
        with np.errstate(over="ignore"):
            return float(weights @ likelihood.value(mean + f, y) + f @ coef / 2)

    def linearised(f: Array) -> tuple[Array, Array]:
        curvatures, targets = likelihood.linearised(mean + f, y)
        return weights * curvatures, targets - mean

    if isinstance(likelihood, Gaussian):
        return weights, y - mean
    f, coef, at = np.zeros(len(y)), np.zeros(len(y)), guess - mean
    for _ in range(_MOST_STEPS):
        precisions, targets = linearised(at)
        ahead, ahead_coef = solve(precisions, targets)
        least, step = np.inf, 0.0
        for s in 0.5 ** np.arange(60):  # It is convex, so the first rise ends the search.
            value = objective(f + s * (ahead - f), coef + s * (ahead_coef - coef))
            if value > least:
                break
            least, step = value, s
        f, coef = f + step * (ahead - f), coef + step * (ahead_coef - coef)
        # By the weights before and after, so that no event can leave or enter unseen; and by their
        # roots, lest a few heavy events hide the rest.
        masses = np.sqrt(precisions + linearised(f)[0])
        # The whole step counts too: a step that the search cut short says nothing of the mode.
        moves = np.maximum(np.square(f - at), np.square(ahead - at))
        if np.average(moves, weights=masses) < _TOLERANCE**2:
            return linearised(f)
        at = f
    if not quiet:
        warn(
            f"Newton's method did not reach the posterior's mode in {_MOST_STEPS} steps, so the "
            "predictions may be poor: look for extreme targets or weights.",
            ConvergenceWarning,
        )
    return linearised(f)
