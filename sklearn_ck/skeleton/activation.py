"""An activation, its derivative and its dual, scaled together."""

from __future__ import annotations

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import check_choice, check_real, invalid, is_sequence
from .._base.state import State, migrate, stamp
from .._base.types import Array
from .catalogue import SHAPES, Shape, leaky, user_shape
from .duals import Dual, Function, SeriesDual, hermite_weights
from .quadrature import IrregularFunctionError, QuadratureDual, gaussian_norm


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
        self._check_norm()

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
        self._check_norm()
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
        return self._shape.function(self.gain * _floats(x)) / self._norm

    def derivative(self, x: ArrayLike) -> Array:
        """Return σ′(x)."""
        if self._shape.derivative is None:
            raise invalid("activation", self, "a continuous one: a jump has no derivative")
        z = self.gain * _floats(x)
        slope = self._shape.derivative(z, self._shape.function(z))
        return np.full_like(z, self.gain / self._norm) * slope

    def dual(self, rho: ArrayLike) -> Array:
        """Return σ̂(ρ) = E σ(X)σ(Y), for standard normals with correlation ρ (Definition 3)."""
        return (1 - self._dual.value(*_gaps(rho))[0]).reshape(np.shape(rho))[()]

    def dual_derivative(self, rho: ArrayLike) -> Array:
        """Return σ̂′(ρ) = E σ′(X)σ′(Y), which is infinite at ±1 where σ jumps."""
        with np.errstate(divide="ignore"):
            return self._dual.slope(*_gaps(rho)).reshape(np.shape(rho))[()]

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

    # What follows is derived on demand, for the other modules of this package.

    @cached_property
    def _shape(self) -> Shape:
        if "f" in self._arguments:
            return user_shape(*(self._arguments[key] for key in ("f", "derivative", "kinks")))
        return SHAPES[self.name] if self.slope is None else leaky(self.slope)

    @property
    def _differentiable(self) -> bool:
        return self._shape.derivative is not None

    @property
    def _kinks(self) -> Array:
        return np.array(self._shape.kinks) / self.gain

    @cached_property
    def _bends(self) -> Array:
        """Where to split integrals: a high gain squeezes φ's shape into a sliver around zero."""
        points = 2.0 ** np.arange(-1, 6) / self.gain
        points = points[points < 3]
        return np.concatenate([-points, points])

    @cached_property
    def _norm(self) -> float:
        """√E φ(gain·Z)²."""
        breaks = np.concatenate([self._kinks, self._bends])
        with np.errstate(all="ignore"):
            return gaussian_norm(lambda x: self._shape.function(self.gain * x), breaks)

    @cached_property
    def _dual(self) -> Dual:
        return self._shape.dual or _numerical_dual(self)

    @cached_property
    def _steepness(self) -> float:
        """σ̂′(1), the most by which this activation magnifies an error in ρ."""
        return float(self.dual_derivative(1.0))

    def _amplified(self, factor: float) -> Activation:
        """Return this activation with its gain multiplied by `factor`."""
        result = type(self).__new__(type(self))
        result._arguments = {**self._arguments, "gain": self.gain * factor}
        result._check_norm()
        return result

    def _check_norm(self) -> None:
        if not 0 < self._norm < math.inf:
            raise ValueError(
                f"{self!r} cannot be scaled, because E σ(Z)² is zero, infinite or undefined: pass "
                "a moderate gain, and a non-zero function that is finite on the whole line."
            )


def as_activation(value: Any) -> Activation:
    """Return the activation that an argument stands for."""
    if isinstance(value, Activation):
        return value
    if callable(value):
        raise invalid("activation", value, "Activation.from_function(f) for a function of your own")
    return _named(check_choice("activation", value, SHAPES))


_named = lru_cache(maxsize=None)(Activation)


@lru_cache(maxsize=128)
def _numerical_dual(activation: Activation) -> Dual:
    kinks = activation._kinks
    weights = None if kinks.size else hermite_weights(activation)
    if weights is not None:
        return SeriesDual(weights)
    try:
        return QuadratureDual(activation, kinks, activation._bends, activation._differentiable)
    except IrregularFunctionError:
        raise ValueError(
            f"The dual of {activation!r} cannot be computed to full precision: list in `kinks` "
            "every point where the function is not smooth, or lower the gain."
        ) from None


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
