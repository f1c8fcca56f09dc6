"""What `compare` returns."""

import math
from typing import Any

import numpy as np

from .._base.state import Versioned
from .._base.types import Array
from .plots import plot_comparison

METRICS = ("train_loss", "test_loss", "test_score", "fit_time", "gap", "matched_norm")


class Comparison(Versioned):
    """The result of `compare`. It prints as a table.

    Parameters
    ----------
    results : dict of ndarray
        Equal-length columns, like ``cv_results_``, with a row per width and then per bound:
        "model" ("network" or "kernel_class"), "width", "norm_bound", and "mean\\_", "std\\_" and
        "split{i}\\_" of "train_loss", "test_loss", "test_score", "fit_time", "gap" and
        "matched_norm". A cell that does not apply is NaN.
    loss : str
        The name of the loss.
    scoring : str
        The name of the score.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ck import SkeletonNetClassifier, compare
    >>> network = SkeletonNetClassifier(n_steps=100, random_state=0)
    >>> result = compare(network, *load_iris(return_X_y=True), widths=[8, 32], cv=2)
    >>> result.results["mean_matched_norm"][:2] > 0
    array([ True,  True])
    """

    def __init__(self, results: dict[str, Array], loss: str, scoring: str) -> None:
        self.results, self.loss, self.scoring = results, loss, scoring

    def plot(self, ax: Any = None) -> Any:
        """Draw the training loss against the norm, and the test score against the width.

        Parameters
        ----------
        ax : pair of Axes, or one Axes, optional
            Where to draw. A single one is split in two. By default, a new figure.

        Returns
        -------
        ndarray of two Axes
            The two panels.
        """
        return plot_comparison(self.results, self.loss, self.scoring, ax)

    def __repr__(self) -> str:
        header = ["model", "width", "norm", "train loss", "test loss", self.scoring, "fit time"]
        rows = [header, *map(self._cells, range(len(self.results["model"])))]
        sizes = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([row[0].ljust(sizes[0]), *map(str.rjust, row[1:], sizes[1:])]) for row in rows
        ]
        lines.insert(1, "-" * len(lines[0]))
        n_folds = sum(key.startswith("split") for key in self.results) // len(METRICS)
        lines.append(
            f"Means over {n_folds} folds, under {self.loss}. A kernel class's norm is its bound;"
        )
        lines.append("a network's (~) is that of the smallest ball with as low a training loss.")
        return "\n".join(lines)

    def _cells(self, i: int) -> list[str]:
        row = {key: column[i] for key, column in self.results.items()}
        network = row["model"] == "network"
        return [
            "network" if network else "kernel class",
            f"{row['width']:.0f}" if network else "inf",
            f"~{row['mean_matched_norm']:.4g}" if network else f"{row['norm_bound']:g}",
            f"{row['mean_train_loss']:.4f}",
            f"{row['mean_test_loss']:.4f}",
            f"{row['mean_test_score']:.4f} +- {row['std_test_score']:.4f}",
            f"{row['mean_fit_time']:.2f} s",
        ]


def summarise(
    widths: list[int], bounds: list[float], folds: list[list[dict[str, float]]]
) -> dict[str, Array]:
    """Return the columns of `Comparison.results`, from each fold's rows."""
    results = {
        "model": np.array(["network"] * len(widths) + ["kernel_class"] * len(bounds)),
        "width": np.array(widths + [math.nan] * len(bounds)),
        "norm_bound": np.array([math.nan] * len(widths) + bounds),
    }
    for metric in METRICS:
        values = np.array([[row.get(metric, math.nan) for row in rows] for rows in folds])
        with np.errstate(invalid="ignore"):
            mean, std = values.mean(axis=0), values.std(axis=0)
        results[f"mean_{metric}"] = mean
        results[f"std_{metric}"] = np.where(np.isinf(mean), math.inf, std)
        results.update({f"split{i}_{metric}": split for i, split in enumerate(values)})
    return results
