"""How far each parameter moves in a step, which decides what a network does as it grows wide.

With r the last layer's width, and v the variance with which a hidden weight or bias was drawn:

                  hidden step/η′    prediction step/η′    a random prediction layer's variance
    paper         1/max width       1/max width           1/r
    tangent       v                 1/r                   1/r
    mean_field    v·r               1/r                   1/r²
"""

from collections.abc import Callable
from typing import Any, NamedTuple


class Parametrization(NamedTuple):
    """A row of that table."""

    hidden_step: Callable[[Any], Any]
    prediction_step: float
    prediction_variance: float


#: Each takes r and the largest width.
PARAMETRIZATIONS: dict[str, Callable[[int, int], Parametrization]] = {
    "paper": lambda r, widest: Parametrization(lambda v: 1 / widest, 1 / widest, 1 / r),
    "tangent": lambda r, widest: Parametrization(lambda v: v, 1 / r, 1 / r),
    "mean_field": lambda r, widest: Parametrization(lambda v: v * r, 1 / r, 1 / r**2),
}
