"""The lock that is held while numba is imported or compiles. A fork waits for it."""

import os
import threading

COMPILING = threading.RLock()

if hasattr(os, "register_at_fork"):  # A child must not inherit that work half done.
    os.register_at_fork(
        before=COMPILING.acquire,
        after_in_parent=COMPILING.release,
        after_in_child=COMPILING.release,
    )
