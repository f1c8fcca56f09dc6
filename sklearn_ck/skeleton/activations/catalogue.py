"""The unscaled functions φ behind activations: the named ones, and users' own."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from ..._base.types import Array
from . import closed_forms
from .duals import Dual, Function, PiecewiseLinearDual, StepDual

_INF = math.inf
_ROOT_2PI = math.sqrt(2 * math.pi)


@dataclass(frozen=True)
class Shape:
    """What is known about an unscaled function φ."""

    function: Function
    #: φ′ from x and φ(x); None if φ jumps.
    derivative: Callable[[Array, Array], Array] | None
    #: The suprema of |φ|, |φ′| and |φ″|.
    suprema: tuple[float, float, float]
    kinks: tuple[float, ...] = ()
    #: A closed form that holds at every gain.
    dual: Dual | None = None
    #: Its moments at any variances.
    moments: closed_forms.ClosedForm | None = None


def leaky(slope: float) -> Shape:
    """Return the shape that is x right of zero and slope·x left of it."""

    def function(x: Array) -> Array:
        return np.maximum(x, 0) + slope * np.minimum(x, 0) if slope else np.maximum(x, 0)

    def derivative(x: Array, _: Array) -> Array:
        return (x > 0) * x.dtype.type(1 - slope) + slope if slope else x > 0

    dual = PiecewiseLinearDual((1 - slope) ** 2 / (1 + slope**2))
    return Shape(function, derivative, (_INF, max(1, abs(slope)), _INF), (0.0,), dual)


SHAPES = {
    "relu": leaky(0.0),
    "leaky_relu": leaky(0.01),
    "abs": leaky(-1.0),
    "gelu": Shape(
        lambda x: x * special.ndtr(x),
        lambda x, _: special.ndtr(x) + x * np.exp(-x * x / 2) / _ROOT_2PI,
        (_INF, (1 + math.erf(1)) / 2 + 1 / (math.e * math.sqrt(math.pi)), 2 / _ROOT_2PI),
        moments=closed_forms.gelu,
    ),
    "erf": Shape(
        special.erf,
        lambda x, _: 2 / math.sqrt(math.pi) * np.exp(-x * x),
        (1, 2 / math.sqrt(math.pi), math.sqrt(8 / (math.pi * math.e))),
        moments=closed_forms.erf,
    ),
    "tanh": Shape(np.tanh, lambda _, y: 1 - y * y, (1, 1, 4 / math.sqrt(27))),
    "logistic": Shape(special.expit, lambda _, y: y * (1 - y), (1, 1 / 4, 1 / math.sqrt(108))),
    "softplus": Shape(lambda x: np.logaddexp(x, 0), lambda x, _: special.expit(x), (_INF, 1, 0.25)),
    "sin": Shape(np.sin, lambda x, _: np.cos(x), (1, 1, 1), moments=closed_forms.sin),
    "cos": Shape(np.cos, lambda x, _: -np.sin(x), (1, 1, 1), moments=closed_forms.cos),
    "exp": Shape(np.exp, lambda _, y: y, (_INF, _INF, _INF), moments=closed_forms.exp),
    "identity": leaky(1.0),
    "step": Shape(lambda x: (x > 0).astype(x.dtype), None, (1, _INF, _INF), (0.0,), StepDual()),
}


def user_shape(f: Function, derivative: Function | None, kinks: tuple[float, ...]) -> Shape:
    """Return the shape of a user's function, with what they did not state found numerically."""

    def function(x: Array) -> Array:
        return np.array(f(x.copy()), dtype=x.dtype)  # Copies: f may work in place.

    def slope(x: Array, _: Array) -> Array:
        if derivative is not None:
            return np.asarray(derivative(x.copy()), dtype=x.dtype)
        wide = x.astype(np.float64)
        step = 1e-6 * np.maximum(1, np.abs(wide))
        return ((function(wide + step) - function(wide - step)) / (2 * step)).astype(x.dtype)

    def suprema(reach: float) -> Array:
        x = np.sinh(np.linspace(-1, 1, 20000) * math.asinh(reach))
        y = function(x)
        first = slope(x, y) + np.zeros_like(x)
        return np.abs([y, first, np.gradient(first, x)]).max(axis=1)

    def jumps(g: Function) -> bool:
        points = np.array([0.0, *kinks])
        wide, narrow = (np.abs(g(points + h) - g(points - h)) for h in (1e-4, 1e-5))
        return bool((narrow > wide / 2 + 1e-8).any())

    with np.errstate(all="ignore"):
        near, far = suprema(1e3), suprema(1e4)
        bounds = np.where(far < 1.01 * near + 1e-6, near, _INF)  # Still growing: unbounded.
        if jumps(function):
            return Shape(function, None, (bounds[0], _INF, _INF), kinks)
        smooth = not jumps(lambda x: slope(x, x) + np.zeros_like(x))
    return Shape(function, slope, (bounds[0], bounds[1], bounds[2] if smooth else _INF), kinks)
