"""The pictures of a comparison."""

from typing import Any

import numpy as np

from .._base.checks import invalid
from .._base.types import Array
from ..theory.axes import CONTRAST_COLOUR, KERNEL_COLOUR, axes_class, new_axes, one_axes
from .verdict import Results, best_ball, has_matched_scores

_MARKERS = "osD^vP*X"

#: A line of small text, as a share of a panel's height.
_TEXT_HEIGHT = 0.045


def plot_comparison(results: Results, loss: str, scoring: str, kernel: str, ax: Any) -> Array:
    """Draw both panels, and return their axes."""
    axes, (networks, balls) = _two_axes(ax), _sides(results)
    _draw_losses(axes[0], networks, balls, loss, kernel)
    _draw_scores(axes[1], networks, balls, scoring, kernel)
    return axes


def plot_training(
    results: Results, curves: dict[str, Results], loss: str, kernel: str, ax: Any
) -> Any:
    """Draw the mean curves over the folds that are still running, and return the axes."""
    ax = one_axes(ax)
    (networks, balls), entries, least = _sides(results), {}, np.inf
    for label, colour in zip(networks["label"], _colours(networks), strict=True):
        steps = curves[label]["steps"]
        train, test = (np.nanmean(curves[label][key], 0) for key in ("train_loss", "test_loss"))
        (entries[label],) = ax.plot(steps, train, color=colour, label=label)
        ax.plot(steps, test, ":", color=colour)
        least = min(least, train.min())
    ax.set_xscale("symlog", linthresh=1, linscale=0.3)
    ax.margins(x=0)
    _scale_losses(ax, loss, least, max(line.get_ydata().max() for line in ax.lines))
    for label, level in zip(balls["label"], balls["mean_train_loss"], strict=True):
        line = ax.axhline(level, color=KERNEL_COLOUR, linewidth=0.8, alpha=0.6, label=label)
    _name_levels(ax, balls["label"], balls["mean_train_loss"])
    (entries["test loss (dotted)"],) = ax.plot([], [], ":", color="grey")
    entries[f"{kernel} kernel's lowest training loss"] = line
    ax.set(xlabel="training steps", title="Loss during training")
    _legend(ax, entries)
    return ax


def _two_axes(ax: Any) -> Array:
    if ax is None:
        return new_axes(2, 11)
    if isinstance(ax, axes_class()):
        ax.set_axis_off()
        return np.array([ax.inset_axes((left, 0, 0.42, 1)) for left in (0, 0.58)])
    axes = np.ravel(np.array(ax, dtype=object))
    if len(axes) != 2 or not all(isinstance(panel, axes_class()) for panel in axes):
        raise invalid("ax", ax, "two matplotlib Axes, one, or None")
    return axes


def _sides(results: Results) -> list[Results]:
    """Return the networks' rows by width, and the balls' by bound."""
    sides = []
    for model, key in (("network", "width"), ("kernel_class", "norm_bound")):
        rows = np.flatnonzero(results["model"] == model)
        rows = rows[np.argsort(results[key][rows], kind="stable")]
        sides.append({name: column[rows] for name, column in results.items()})
    return sides


def _colours(networks: Results) -> list[Any]:
    """Return shades that darken with the width, down to black for infinity."""
    from matplotlib import colormaps

    shades = colormaps["YlOrRd"](np.linspace(0.4, 0.95, np.isfinite(networks["width"]).sum()))
    return [*shades, *["black"] * (len(networks["width"]) - len(shades))]


def _draw_losses(ax: Any, networks: Results, balls: Results, loss: str, kernel: str) -> None:
    bounds, mean, std = balls["norm_bound"], balls["mean_train_loss"], balls["std_train_loss"]
    norms, train, test = (
        networks[f"mean_{k}"] for k in ("matched_norm", "train_loss", "test_loss")
    )
    placed, entries = (norms > 0) & np.isfinite(norms), {}
    # A matched norm is solved for, so it is a point of the curve as well.
    x, y = np.r_[bounds, norms[placed]], np.r_[mean, train[placed]]
    (entries[f"{kernel} kernel, training"],) = ax.plot(
        np.sort(x), y[np.argsort(x)], color=KERNEL_COLOUR
    )
    ax.errorbar(bounds, mean, std, fmt=".", color=KERNEL_COLOUR)
    (entries[f"{kernel} kernel, test"],) = ax.plot(
        bounds, balls["mean_test_loss"], ":", color=KERNEL_COLOUR
    )
    for i, (label, colour) in enumerate(zip(networks["label"], _colours(networks), strict=True)):
        style = {"marker": _MARKERS[i % len(_MARKERS)], "color": colour, "zorder": 3}
        if placed[i]:
            spread = networks["std_train_loss"][i], networks["std_matched_norm"][i]
            ax.errorbar(norms[i], train[i], *spread, **style)
            ax.plot(norms[i], test[i], mfc="white", **style)
        name = label if placed[i] else f"{label} (not drawn: norm {norms[i]:g})"
        (entries[name],) = ax.plot([], [], linestyle="none", **style)
    (entries["network, test (hollow)"],) = ax.plot([], [], "o", color="grey", mfc="white")
    ax.set_xscale("log")
    highest = max(mean.max(), train.max(), test.max(), balls["mean_test_loss"].max())
    _scale_losses(ax, loss, min(train.min(), mean.max()), highest)
    ax.set(
        xlabel="size of the kernel model (RKHS norm)",
        title="The norm that matches each network's fit",
    )
    _legend(ax, entries)


def _draw_scores(ax: Any, networks: Results, balls: Results, scoring: str, kernel: str) -> None:
    best = best_ball(balls)
    mean, std = balls["mean_test_score"][best], balls["std_test_score"][best]
    label = f"{kernel} kernel at its best, {balls['label'][best]}"
    entries = {label: ax.axhline(mean, color=KERNEL_COLOUR)}
    ax.axhspan(mean - std, mean + std, color=KERNEL_COLOUR, alpha=0.15, linewidth=0)
    places, scores = np.arange(len(networks["label"])), networks["mean_test_score"]
    entries["network"] = ax.errorbar(
        places, scores, networks["std_test_score"], fmt="o-", color=CONTRAST_COLOUR, capsize=3
    )
    if has_matched_scores(networks):
        (entries["kernel at the network's fit (matched)"],) = ax.plot(
            places, networks["mean_matched_test_score"], "s--", color=KERNEL_COLOUR, mfc="white"
        )
    names = [label.removeprefix("width ").replace(", ", ",\n") for label in networks["label"]]
    ax.set_xticks(places, names, parse_math=False)
    ax.set(xlabel="neurons per layer (width)", title="Test score, ± one standard deviation")
    ax.set_ylabel(scoring, parse_math=False)
    _legend(ax, entries)


def _scale_losses(ax: Any, loss: str, least: float, highest: float) -> None:
    """Logarithmic down to the `least` loss of a network, and linear on to zero, where balls go."""
    floor = 10 ** np.floor(np.log10(max(least, 1e-4)))
    ax.set_yscale("symlog", linthresh=floor, linscale=0.4, subs=range(2, 10))
    ax.set_ylim(0, 1.5 * max(highest, floor))
    ax.set_ylabel(loss.replace("_", " "), parse_math=False)


def _name_levels(ax: Any, labels: Array, levels: Array) -> None:
    """Write the labels in the right margin, but none upon another."""
    heights = (ax.transScale + ax.transLimits).transform(np.c_[np.ones_like(levels), levels])[:, 1]
    free_below, style = 1.0, {"color": KERNEL_COLOUR, "fontsize": "small", "parse_math": False}
    for label, height in zip(labels, heights, strict=True):
        if height <= free_below:
            ax.text(1.01, height, label, transform=ax.transAxes, va="center", **style)
            free_below = height - _TEXT_HEIGHT


def _legend(ax: Any, entries: dict[str, Any]) -> None:
    """Put the legend under the panel, where it covers no data."""
    from matplotlib.transforms import ScaledTranslation

    ax.grid(alpha=0.25)
    lines = max(tick.get_text().count("\n") for tick in ax.get_xticklabels())
    drop = ScaledTranslation(0, -0.45 - 0.16 * lines, ax.figure.dpi_scale_trans)  # In inches.
    place = {
        "loc": "upper center",
        "bbox_to_anchor": (0.5, 0),
        "bbox_transform": ax.transAxes + drop,
    }
    legend = ax.legend(entries.values(), entries, ncols=2, frameon=False, fontsize="small", **place)
    for text in legend.get_texts():
        text.set_parse_math(False)
