"""The hot loops, which work on plain arrays."""

from types import ModuleType

from . import plain
from .places import Places

__all__ = ["Loops", "Places", "loops_for"]

#: A module with the functions of `plain`.
Loops = ModuleType


def loops_for(n_entries: int) -> Loops:
    """Return the loops for a job that makes a pass over so many numbers."""
    return plain
