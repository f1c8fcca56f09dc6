"""What `compare` returns."""

import math
from collections import Counter
from typing import Any

import numpy as np

from .._base.types import Array
from .._stored.formats import Versioned
from .plots import plot_comparison, plot_training
from .tables import as_html, as_text
from .verdict import Results, fold_scores, has_matched_scores, verdict

METRICS = (
    "train_loss",
    "test_loss",
    "test_score",
    "fit_time",
    "gap",
    "matched_norm",
    "matched_test_score",
)


class Comparison(Versioned):
    """The result of `compare`. It prints as a table, and shows as one in a notebook.

    Under the table stands a verdict: each network's difference, fold by fold, from its matched
    score, and then from the kernel's best. The matched score is that of the kernel model which fits
    the training data equally well. The parameters are kept as attributes of the same names.

    Parameters
    ----------
    results : dict of ndarray
        Equal-length columns, like ``cv_results_``, with a row per width and then per bound:
        "model" ("network" or "kernel_class"), "label" (a distinct text), "width" (the largest),
        "norm_bound", and "mean\\_", "std\\_" and "split{i}\\_" of "train_loss", "test_loss",
        "test_score", "fit_time", "gap", "matched_norm" and "matched_test_score". A cell that does
        not apply is NaN.
    loss : str
        The name of the loss.
    scoring : str
        The name of the score.
    curves : dict, optional
        For each network's label, a dict of "steps", and of "train_loss" and "test_loss" in shape
        (folds, len(steps)). A fold's last number is that of the weights it kept, at the first of
        the steps that is not before its end. NaN follows.
    kernel : {"conjugate", "tangent"}, default="conjugate"
        The name of the kernel.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ck import SkeletonNetClassifier, compare
    >>> network = SkeletonNetClassifier(n_steps=100, random_state=0)
    >>> result = compare(network, *load_iris(return_X_y=True), widths=[8, 32], cv=2)
    >>> result.results["mean_matched_norm"][:2] > 0
    array([ True,  True])
    """

    # Pickles from before there was a choice hold no name.
    kernel = "conjugate"

    def __init__(
        self,
        results: Results,
        loss: str,
        scoring: str,
        *,
        curves: dict[str, Results] | None = None,
        kernel: str = "conjugate",
    ) -> None:
        self.results, self.loss, self.scoring = results, loss, scoring
        self.curves, self.kernel = curves or {}, kernel

    def plot(self, ax: Any = None) -> Any:
        """Draw the losses against the norm, and the test score against the width.

        Parameters
        ----------
        ax : pair of Axes, or one Axes, optional
            Where to draw. A single one is split in two. By default, a new figure.

        Returns
        -------
        ndarray of two Axes
            The two panels.
        """
        return plot_comparison(self.results, self.loss, self.scoring, self.kernel, ax)

    def plot_training(self, ax: Any = None) -> Any:
        """Draw each network's losses against the steps, beside the kernel's.

        Each horizontal line is the lowest training loss that a kernel model of that norm can reach.
        As a network gets wider, its curve approaches that of the infinitely wide network.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        Axes
            The panel.
        """
        if not self.curves:
            raise ValueError("This Comparison holds no curves: run compare again.")
        return plot_training(self.results, self.curves, self.loss, self.kernel, ax)

    def __repr__(self) -> str:
        return as_text(self._cells(), self._paragraphs())

    def _repr_html_(self) -> str:
        return as_html(self._cells(), self._paragraphs())

    def _paragraphs(self) -> list[list[str]]:
        n_folds = fold_scores(self.results).shape[1]
        key = [
            f"Means over {n_folds} fold{'s' * (n_folds > 1)}; +- is the standard deviation. "
            f"The loss is {self.loss}.",
            "A kernel row is the best fit in the kernel class: the functions up to that RKHS norm.",
            "A network's norm (~) is the one at which the kernel reaches its training loss.",
        ]
        if has_matched_scores(self.results):
            key.append(f"Its matched score is the kernel's {self.scoring} at that norm.")
        return [key, *verdict(self.results, self.curves, self.scoring, self.kernel)]

    def _cells(self) -> list[list[str]]:
        cells = [["model", "width", "norm", "train loss", "test loss", self.scoring, "fit time"]]
        for values in zip(*self.results.values(), strict=True):
            row = dict(zip(self.results, values, strict=True))
            network = row["model"] == "network"
            cells.append(
                [
                    "network" if network else f"{self.kernel} kernel",
                    row["label"].removeprefix("width ") if network else "inf",
                    f"~{row['mean_matched_norm']:.4g}" if network else f"{row['norm_bound']:g}",
                    f"{row['mean_train_loss']:.4f}",
                    f"{row['mean_test_loss']:.4f}",
                    f"{row['mean_test_score']:.4f} +- {row['std_test_score']:.4f}",
                    f"{row['mean_fit_time']:.2f} s",
                ]
            )
        if has_matched_scores(self.results):
            scores = self.results["mean_matched_test_score"]
            column = ["matched score", *("" if np.isnan(s) else f"{s:.4f}" for s in scores)]
            for line, cell in zip(cells, column, strict=True):
                line.insert(-1, cell)
        return cells


def summarise(
    widths: list[tuple[Any, ...]], bounds: list[float], folds: list[list[dict[str, float]]]
) -> Results:
    """Return the columns of `Comparison.results`, from each fold's rows."""
    results = {
        "model": np.array(["network"] * len(widths) + ["kernel_class"] * len(bounds)),
        "label": row_labels(widths, bounds),
        "width": np.array([*map(max, widths), *[math.nan] * len(bounds)]),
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


def row_labels(widths: list[tuple[Any, ...]], bounds: list[float]) -> Array:
    """Return a distinct label for each network, and then for each norm bound."""
    return _distinct([*map(_network_label, widths), *(f"norm {bound:g}" for bound in bounds)])


def _network_label(widths: tuple[Any, ...]) -> str:
    return f"width {widths[0]:.0f}" if len(set(widths)) == 1 else f"width {widths}"


def _distinct(labels: list[str]) -> Array:
    """Number the repeats."""
    seen, result = Counter[str](), []
    for label in labels:
        seen[label] += 1
        result.append(label if seen[label] == 1 else f"{label} #{seen[label]}")
    return np.array(result)
