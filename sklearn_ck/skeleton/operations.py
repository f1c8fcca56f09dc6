"""Operations: steps with no weights, which act on a group of nodes before anything reads it."""

from dataclasses import dataclass
from typing import Any

from .windows import Windows


class Operation:
    """What the rest of the package may ask of any operation."""

    #: Whether its kernel needs pairs of different positions.
    pools = False
    #: Whether it ends by scaling each node to a mean square of 1.
    normalizes = False
    #: The positions per axis that it leaves.
    shape: Any


@dataclass(frozen=True)
class Pool(Windows, Operation):
    """The mean over each window. A global pool has one window."""

    pools = True


@dataclass(frozen=True)
class Flatten(Operation):
    """One node that holds all those of `grid` side by side, divided by √positions."""

    grid: tuple[int, ...]

    shape = (1,)


@dataclass(frozen=True)
class Normalize(Operation):
    """Scales each node to a mean square of 1, and leaves a node of zeros as it is."""

    shape: tuple[int, ...]

    normalizes = True
