"""An activation, its derivative and its dual, scaled together."""

from __future__ import annotations

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import check_choice, check_real, invalid, is_sequence
from .._base.types import Array
from .._stored.formats import State, migrate, stamp
from .activations.catalogue import SHAPES, leaky, user_shape
from .activations.duals import Function
from .activations.nonlinearity import Nonlinearity


class Activation:
    """An activation σ(x) = φ(gain·x) / √E φ(gain·Z)², with its dual σ̂.

    The scaling makes E σ(Z)² = 1 for a standard normal Z, and so σ̂(1) = 1. An activation is an
    immutable value.

    Parameters
    ----------
    name : str
        The function φ: "relu", "leaky_relu", "abs", "gelu", "erf", "tanh", "logistic",
        "softplus", "sin", "cos", "exp", "identity" or "step". "step" has no gradient, so it
        serves the conjugate kernel only.
    gain : float, default=1.0
        A positive factor on the argument of φ.
    slope : float, optional
        The slope of "leaky_relu" left of zero; 0.01 if not given.

    Examples
    --------
    >>> from sklearn_ck import Activation
    >>> relu = Activation("relu")
    >>> relu([-1.0, 1.0]).round(4)
    array([0.    , 1.4142])
    >>> relu.dual([-1.0, 0.0, 1.0]).round(4)
    array([0.    , 0.3183, 1.    ])
    """

    def __init__(self, name: str, gain: float = 1.0, slope: float | None = None) -> None:
        check_choice("activation", name, SHAPES)
        if name == "leaky_relu":
            slope = 0.01 if slope is None else check_real("slope", slope, -1e100, 1e100)
        elif slope is not None:
            raise invalid("slope", slope, f"a slope to 'leaky_relu' only, not to {name!r}")
        self._arguments: State = {"name": name, "gain": check_real("gain", gain), "slope": slope}
        self._sigma.require_norm()

    @classmethod
    def from_function(
        cls, f: Function, derivative: Function | None = None, kinks: ArrayLike = ()
    ) -> Activation:
        """Make an activation of your own function.

        Parameters
        ----------
        f : callable
            Maps an array to an array, entry by entry. It is scaled for you. To be pickled it must
            be importable, which a lambda is not.
        derivative : callable, optional
            The derivative of `f`. Networks use central differences without it, and kernels never
            need it.
        kinks : sequence of float, default=()
            The points at which `f` or one of its derivatives jumps.

        Returns
        -------
        Activation
            The scaled function.

        Examples
        --------
        >>> import numpy as np
        >>> from sklearn_ck import Activation
        >>> hard_tanh = Activation.from_function(lambda x: np.clip(x, -1, 1), kinks=[-1, 1])
        >>> hard_tanh.dual([0.5]).round(4)
        array([0.4615])
        """
        _check_elementwise("f", f)
        if derivative is not None:
            _check_elementwise("derivative", derivative)
        given: Any = kinks if is_sequence(kinks) else [kinks]
        points = tuple(sorted({check_real("kinks", point, -math.inf) for point in given}))
        self = cls.__new__(cls)
        self._arguments = {"f": f, "derivative": derivative, "kinks": points}
        self._sigma.require_norm()
        return self

    @property
    def name(self) -> str:
        """The name of φ, or "custom" for a function of your own."""
        return self._arguments.get("name", "custom")

    @property
    def gain(self) -> float:
        """The factor on the argument of φ."""
        return self._arguments.get("gain", 1.0)

    @property
    def slope(self) -> float | None:
        """The slope of "leaky_relu", and None for the others."""
        return self._arguments.get("slope")

    def __call__(self, x: ArrayLike) -> Array:
        """Return σ(x)."""
        return self._sigma(_floats(x))

    def derivative(self, x: ArrayLike) -> Array:
        """Return σ′(x)."""
        shape = self._sigma.shape
        if shape.derivative is None:
            raise invalid("activation", self, "a continuous one: a jump has no derivative")
        z = self.gain * _floats(x)
        slope = shape.derivative(z, shape.function(z))
        return np.full_like(z, self.gain / self._sigma.norm) * slope

    def dual(self, rho: ArrayLike) -> Array:
        """Return σ̂(ρ) = E σ(X)σ(Y), for standard normals with correlation ρ (Definition 3)."""
        return (1 - self._sigma.dual.value(*_gaps(rho))[0]).reshape(np.shape(rho))[()]

    def dual_derivative(self, rho: ArrayLike) -> Array:
        """Return σ̂′(ρ) = E σ′(X)σ′(Y), which is infinite at ±1 where σ jumps."""
        with np.errstate(divide="ignore"):
            return self._sigma.dual.slope(*_gaps(rho)).reshape(np.shape(rho))[()]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Activation) and self._arguments == other._arguments

    def __hash__(self) -> int:
        return hash((self.name, self.gain, self.slope, self._arguments.get("kinks")))

    def __repr__(self) -> str:
        unset = (None, 1.0, ())
        first, *rest = self._arguments.items()
        shown = [f"{k}={_show(v)}" for k, v in rest if v not in unset or (k == "slope" and v)]
        maker = "Activation.from_function" if first[0] == "f" else "Activation"
        return f"{maker}({', '.join([_show(first[1]), *shown])})"

    def __deepcopy__(self, memo: object) -> Activation:
        return self

    def __getstate__(self) -> State:
        return stamp(self._arguments)

    def __setstate__(self, state: State) -> None:
        self._arguments = migrate(type(self), state)

    @cached_property
    def _sigma(self) -> Nonlinearity:
        if "f" in self._arguments:
            shape = user_shape(*(self._arguments[key] for key in ("f", "derivative", "kinks")))
        else:
            shape = SHAPES[self.name] if self.slope is None else leaky(self.slope)
        return Nonlinearity(self, shape, self.gain)


def nonlinearity(activation: Activation) -> Nonlinearity:
    """Return what kernels and networks compute with."""
    return activation._sigma


def amplified(activation: Activation, factor: float) -> Activation:
    """Return an activation with its gain multiplied by `factor`."""
    result = Activation.__new__(type(activation))
    result._arguments = {**activation._arguments, "gain": activation.gain * factor}
    result._sigma.require_norm()
    return result


def as_activation(value: Any) -> Activation:
    """Return the activation that an argument stands for."""
    if isinstance(value, Activation):
        return value
    if callable(value):
        raise invalid("activation", value, "Activation.from_function(f) for a function of your own")
    return _named(check_choice("activation", value, SHAPES))


_named = lru_cache(maxsize=None)(Activation)


def _check_elementwise(name: str, function: Any) -> None:
    wanted = "a function that maps an array of floats to real numbers in the same shape"
    try:
        with np.errstate(all="ignore"):
            result = np.asarray(function(np.linspace(-2, 2, 6).reshape(2, 3)))
    except (TypeError, ValueError) as error:
        raise invalid(name, function, wanted) from error
    if result.shape != (2, 3) or result.dtype.kind not in "fiub":
        raise invalid(name, function, wanted)


def _floats(x: ArrayLike) -> Array:
    x = np.asarray(x)
    return x if x.dtype.kind == "f" else x.astype(np.float64)


def _gaps(rho: ArrayLike) -> tuple[Array, Array]:
    flat = np.ravel(np.asarray(rho, dtype=np.float64))
    if not (np.abs(flat) <= 1 + 1e-9).all():
        raise invalid("rho", rho, "correlations, from -1 to 1")
    return np.clip(1 - flat, 0, 2), np.clip(1 + flat, 0, 2)


def _show(value: object) -> str:
    return getattr(value, "__name__", None) or repr(value)
