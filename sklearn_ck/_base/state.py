"""An object's state: the format in which it is pickled, and its safety from a failed fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

State = dict[str, Any]

#: The format that this release writes.
FORMAT = 2

_KEY = "_sklearn_ck_format"


def stamp(state: State) -> State:
    """Return a copy of `state` that tells its format."""
    return {**state, _KEY: FORMAT}


def migrate(cls: type, state: State) -> State:
    """Return a stamped `state` of class `cls` in today's format, without its stamp.

    A class whose state changed in format n declares a static method ``_to_format_n``, which edits
    a state of the format before. Those of its base classes run first.
    """
    state = dict(state)
    version = state.pop(_KEY)
    if version > FORMAT:
        raise ValueError(
            f"This {cls.__name__} was pickled in format {version}, and this release reads formats "
            f"up to {FORMAT}: upgrade sklearn-ck."
        )
    for n, owner in product(range(version + 1, FORMAT + 1), reversed(cls.__mro__)):
        if migration := vars(owner).get(f"_to_format_{n}"):
            migration(state)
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
