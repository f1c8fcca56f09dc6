"""Fits that are one step of a larger job, which watches them, and which Ctrl-C ends whole."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ..._base.types import Array, Matrix

#: Is told the number of steps taken, and how to get the scores of checked rows. A rollback repeats
#: a number.
Supervisor = Callable[[int, Callable[[Matrix], Array]], None]

SUPERVISOR: ContextVar[Supervisor | None] = ContextVar("supervisor", default=None)


@contextmanager
def supervised(supervisor: Supervisor) -> Iterator[None]:
    """Within this block `fit` reports each step, and passes Ctrl-C on."""
    token = SUPERVISOR.set(supervisor)
    try:
        yield
    finally:
        SUPERVISOR.reset(token)
