"""The format number in every pickle, and the steps that bring an older state up to date."""

from collections.abc import Callable
from itertools import product
from typing import Any

State = dict[str, Any]
Migration = Callable[[State], None]

#: The format that this release writes.
FORMAT = 3

_KEY = "_sklearn_ck_format"

#: By a class and a format: what edits a state of that format into one of the next.
_MIGRATIONS: dict[tuple[type, int], Migration] = {}


def migrates(cls: type, from_format: int) -> Callable[[Migration], Migration]:
    """Register a migration for a class and its subclasses. Those of base classes run first."""
    return lambda migration: _MIGRATIONS.setdefault((cls, from_format), migration)


def stamp(state: State) -> State:
    """Return a copy of `state` that tells its format."""
    return {**state, _KEY: FORMAT}


def migrate(cls: type, state: State) -> State:
    """Return a stamped `state` of class `cls` in today's format, without its stamp."""
    state = dict(state)
    version = state.pop(_KEY)
    if version > FORMAT:
        raise ValueError(
            f"This {cls.__name__} was pickled in format {version}, and this release reads formats "
            f"up to {FORMAT}: upgrade sklearn-ck."
        )
    for n, owner in product(range(version, FORMAT), reversed(cls.__mro__)):
        if migration := _MIGRATIONS.get((owner, n)):
            migration(state)
    return state


class Versioned:
    """Mixin that pickles an object's attributes with a format version."""

    def __getstate__(self) -> State:
        inherited = getattr(super(), "__getstate__", None)
        return stamp(inherited() if inherited else vars(self))

    def __setstate__(self, state: State) -> None:
        getattr(super(), "__setstate__", vars(self).update)(migrate(type(self), state))
