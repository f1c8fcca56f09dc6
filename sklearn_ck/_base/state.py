"""An object's state: the format in which it is pickled, and its safety from a failed fit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

State = dict[str, Any]

#: The one place for migrations. Entry i takes a class and its state in format i + 1, and returns
#: the state in format i + 2, so that appending an entry is what starts a new format.
MIGRATIONS: list[Callable[[type, State], State]] = []

_KEY = "_sklearn_ck_format"


def stamp(state: State) -> State:
    """Return a copy of `state` that tells its format."""
    return {**state, _KEY: len(MIGRATIONS) + 1}


def migrate(cls: type, state: State) -> State:
    """Return a stamped `state` of class `cls` in today's format, without its stamp."""
    state = dict(state)
    version = state.pop(_KEY)
    if version > len(MIGRATIONS) + 1:
        raise ValueError(
            f"This {cls.__name__} was pickled in format {version}, and this release reads formats "
            f"up to {len(MIGRATIONS) + 1}: upgrade sklearn-ck."
        )
    for migration in MIGRATIONS[version - 1 :]:
        state = migration(cls, state)
    return state


class Versioned:
    """Mixin that pickles an object's attributes with a format version."""

    def __getstate__(self) -> State:
        inherited = getattr(super(), "__getstate__", None)
        return stamp(inherited() if inherited else vars(self))

    def __setstate__(self, state: State) -> None:
        getattr(super(), "__setstate__", vars(self).update)(migrate(type(self), state))


@contextmanager
def all_or_nothing(estimator: object) -> Iterator[None]:
    """Restore the estimator's attributes if the block fails. It must rebind them, not edit them."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise
