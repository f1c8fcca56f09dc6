"""Operations: steps with no weights, which act on a group of nodes before anything reads it."""

from dataclasses import dataclass

from .windows import Windows


@dataclass(frozen=True)
class Pool(Windows):
    """The mean over each window. A global pool has one window."""


@dataclass(frozen=True)
class Flatten:
    """One node that holds all those of `grid` side by side, divided by √positions."""

    grid: tuple[int, ...]

    shape = (1,)


@dataclass(frozen=True)
class Normalize:
    """Scales each node to a mean square of 1, and leaves a node of zeros as it is."""

    shape: tuple[int, ...]


Operation = Pool | Flatten | Normalize
