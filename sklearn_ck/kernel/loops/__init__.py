"""The hot loops exist twice, in NumPy and compiled by numba. This is the one place that chooses."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

import numpy as np

from ..._base.warn import warn
from . import numpy_loops
from .lock import COMPILING
from .places import Places

__all__ = ["Loops", "Places", "compiles", "loops_for"]

#: A module with the functions of `numpy_loops`.
Loops = ModuleType

#: A job on fewer numbers takes NumPy some hundredths of a second, and importing numba far longer.
LEAST_COMPILED = 2**21


def compiles(n_entries: int) -> bool:
    """Return whether a job on so many numbers is for numba. What ran before has no say."""
    wanted = n_entries >= LEAST_COMPILED and os.environ.get("SKLEARN_CK_COMPILED") != "0"
    return wanted and find_spec("numba") is not None


def loops_for(n_entries: int) -> Loops:
    """Return the loops for a job on so many numbers."""
    if not compiles(n_entries):
        return numpy_loops
    with COMPILING:
        return _compiled()


@cache
def _compiled() -> Loops:
    try:
        if import_module("numba").config.DISABLE_JIT:  # Its loops would be interpreted.
            return numpy_loops
        loops = import_module(".numba_wrappers", __name__)
        loops.look_up(np.zeros((1, 2, 1), complex), np.zeros(0))  # Shows that numba can compile.
        return loops
    except Exception as error:  # A numba that does not suit this NumPy raises nearly anything.
        warn(
            f"numba is installed but does not work ({error!r}), so the kernels run in NumPy, which "
            "is slower: upgrade numba, or set SKLEARN_CK_COMPILED=0."
        )
        return numpy_loops
