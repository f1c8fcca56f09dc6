"""Fits that are one step of a larger job, which an interruption must end as a whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

IS_SUPERVISED = ContextVar("is_supervised", default=False)


@contextmanager
def supervised() -> Iterator[None]:
    """Within this block `fit` passes Ctrl-C on, where it would keep the weights so far."""
    token = IS_SUPERVISED.set(True)
    try:
        yield
    finally:
        IS_SUPERVISED.reset(token)
