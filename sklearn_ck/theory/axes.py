"""Where to draw. matplotlib is optional, so it is imported only when a plot is asked for."""

from typing import Any

from .._base.checks import invalid

KERNEL_COLOUR, CONTRAST_COLOUR = "#0072B2", "#D55E00"  # Distinct under colour blindness too.


def axes_class() -> Any:
    """Return matplotlib's `Axes`, or say how to install it."""
    try:
        from matplotlib.axes import Axes
    except ImportError as error:
        raise ImportError(
            "Plotting needs matplotlib, which is the extra sklearn-ck[plot]: run "
            "'pip install matplotlib'."
        ) from error
    return Axes


def new_axes(count: int, inches: float) -> Any:
    """Return the panels of a new figure of that width."""
    axes_class()
    from matplotlib import pyplot

    return pyplot.subplots(1, count, figsize=(inches, 5), layout="constrained")[1]


def one_axes(ax: Any) -> Any:
    """Return the argument `ax`, or for None a new panel."""
    if ax is None:
        return new_axes(1, 7)
    if not isinstance(ax, axes_class()):
        raise invalid("ax", ax, "one matplotlib Axes, or None")
    return ax
