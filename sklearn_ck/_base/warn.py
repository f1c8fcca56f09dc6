"""Warnings that point at the user's own line."""

import inspect
import warnings

#: The packages whose frames may stand between a user's call and our warning.
_BETWEEN = {"sklearn_ck", "sklearn", "joblib", "scipy", "contextlib", "functools"}


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the innermost caller outside those packages."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in _BETWEEN:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
