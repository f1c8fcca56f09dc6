"""Checks of arguments. Every error names the argument, the value seen and what to pass instead."""

import math
import reprlib
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def invalid(name: str, value: object, wanted: str) -> ValueError:
    """Return the error for an argument that is not what is `wanted`."""
    return ValueError(f"{name}={reprlib.repr(value)} is not valid: pass {wanted}.")


def check_int(name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    """Return `value` as an int in [low, high]."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        limits = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise invalid(name, value, f"an integer {limits}")
    return int(value)


def check_real(
    name: str, value: Any, low: float = 0.0, high: float = math.inf, *, closed: bool = False
) -> float:
    """Return `value` as a float in (low, high), or in [low, high) if `closed`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if low < number < high or (closed and number == low):
            return number
    raise invalid(name, value, f"a number in {'[' if closed else '('}{low:g}, {high:g})")


def check_real_or_auto(name: str, value: Any, *, closed: bool = False) -> float | None:
    """Return `value` as a positive float (or zero, if `closed`), and None for "auto"."""
    if isinstance(value, str):
        if value != "auto":
            raise invalid(name, value, "'auto' or a positive number")
        return None
    return check_real(name, value, closed=closed)


def check_choice(name: str, value: Any, options: Collection[str]) -> str:
    """Return `value` if it is one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise invalid(name, value, "one of " + ", ".join(map(repr, options)))
    return str(value)


def check_bool(name: str, value: Any) -> bool:
    """Return `value` as a bool."""
    if not isinstance(value, bool | np.bool_):
        raise invalid(name, value, "True or False")
    return bool(value)


def check_verbose(value: Any) -> bool:
    """Return whether to show progress. Levels are accepted, as in scikit-learn."""
    if not isinstance(value, Integral | np.bool_) or int(value) < 0:
        raise invalid("verbose", value, "True or False")
    return bool(value)


def is_auto(value: object) -> bool:
    """Tell "auto" from anything else, arrays included."""
    return isinstance(value, str) and value == "auto"


def is_sequence(value: object) -> bool:
    """Tell several values from one."""
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def one_or_each(
    name: str, value: Any, count: int, unit: str, check: Callable[[Any], T]
) -> tuple[T, ...]:
    """Return `count` checked values from an argument that is one value, or one per `unit`."""
    if not is_sequence(value):
        return (check(value),) * count
    if len(value) != count:
        raise invalid(name, value, f"one value, or one per {unit} ({count}, not {len(value)})")
    return tuple(check(item) for item in value)
