"""The picture of a comparison."""

from typing import Any

import numpy as np

from .._base.checks import invalid
from .._base.types import Array

Columns = dict[str, Array]

_KERNEL, _NETWORK = "#0072B2", "#D55E00"  # Distinct under colour blindness too.
_MARKERS = "osD^vP*X"


def plot_comparison(results: Columns, loss: str, scoring: str, ax: Any) -> Array:
    """Draw both panels, and return their axes."""
    axes = _two_axes(ax)
    networks, balls = (
        _rows(results, "network", "width"),
        _rows(results, "kernel_class", "norm_bound"),
    )
    _draw_losses(axes[0], networks, balls, loss)
    _draw_scores(axes[1], networks, balls, scoring)
    for panel in axes:
        panel.grid(alpha=0.25)
        panel.legend(frameon=False, fontsize="small")
    return axes


def _two_axes(ax: Any) -> Array:
    try:
        from matplotlib.axes import Axes
    except ImportError as error:
        raise ImportError(
            "Plotting needs matplotlib, which is the extra sklearn-ck[plot]: run "
            "'pip install matplotlib'."
        ) from error
    if ax is None:
        from matplotlib import pyplot

        return pyplot.subplots(1, 2, figsize=(10, 4), layout="constrained")[1]
    if isinstance(ax, Axes):
        ax.set_axis_off()
        return np.array([ax.inset_axes((left, 0, 0.42, 1)) for left in (0, 0.58)])
    axes = np.ravel(np.array(ax, dtype=object))
    if len(axes) != 2 or not all(isinstance(panel, Axes) for panel in axes):
        raise invalid("ax", ax, "two matplotlib Axes, one, or None")
    return axes


def _rows(results: Columns, model: str, key: str) -> Columns:
    rows = np.flatnonzero(results["model"] == model)
    rows = rows[np.argsort(results[key][rows])]
    return {name: column[rows] for name, column in results.items()}


def _draw_losses(ax: Any, networks: Columns, balls: Columns, loss: str) -> None:
    bounds, mean, std = balls["norm_bound"], balls["mean_train_loss"], balls["std_train_loss"]
    norms, losses = networks["mean_matched_norm"], networks["mean_train_loss"]
    placed = (norms > 0) & np.isfinite(norms)
    # A matched norm is solved for, so it is a point of the curve as well.
    x, y = np.r_[bounds, norms[placed]], np.r_[mean, losses[placed]]
    ax.plot(np.sort(x), y[np.argsort(x)], color=_KERNEL, label="kernel class: training loss")
    ax.errorbar(bounds, mean, std, fmt=".", color=_KERNEL)
    ax.plot(bounds, balls["mean_test_loss"], ":", color=_KERNEL, label="kernel class: test loss")
    for i, width in enumerate(networks["width"]):
        label = f"network of width {width:.0f}"
        style = {"marker": _MARKERS[i % len(_MARKERS)], "color": _NETWORK, "linestyle": "none"}
        if placed[i]:
            spread = {
                "xerr": networks["std_matched_norm"][i],
                "yerr": networks["std_train_loss"][i],
            }
            ax.errorbar(norms[i], losses[i], **spread, **style, label=label, zorder=3, mfc="white")
        else:
            ax.plot([], [], **style, label=f"{label} (matched norm {norms[i]:g})")
    ax.set_xscale("log")
    # Logarithmic where the networks are, and linear near zero, which a large ball reaches.
    floor = 10 ** np.floor(np.log10(max(min(losses.min(), mean.max()), 1e-4)))
    ax.set_yscale("symlog", linthresh=floor, linscale=0.4)
    ax.set_ylim(0, 1.5 * max(mean.max(), losses.max(), balls["mean_test_loss"].max(), floor))
    ax.set(xlabel="norm bound M", title="Each network on its kernel's curve")
    ax.set_ylabel(loss.replace("_", " "))


def _draw_scores(ax: Any, networks: Columns, balls: Columns, scoring: str) -> None:
    best = balls["mean_test_score"].argmax()
    mean, std = balls["mean_test_score"][best], balls["std_test_score"][best]
    label = f"kernel class at its best bound, M = {balls['norm_bound'][best]:g}"
    ax.axhline(mean, color=_KERNEL, label=label)
    ax.axhspan(mean - std, mean + std, color=_KERNEL, alpha=0.15, linewidth=0)
    widths, scores = networks["width"], (networks["mean_test_score"], networks["std_test_score"])
    ax.errorbar(widths, *scores, fmt="o-", color=_NETWORK, capsize=3, label="network")
    ax.set_xscale("log", base=2)
    ax.set_xticks(widths, [f"{width:.0f}" for width in widths])
    ax.minorticks_off()
    ax.set(xlabel="width r", title="Test score, ± one deviation over the folds")
    ax.set_ylabel(scoring, parse_math=False)
