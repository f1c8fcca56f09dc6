"""What a fit read and how well it predicts, as a record that prints as a table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from scipy.special import kl_div

from .._base.types import Array
from .._stored.plain import Record
from ..losses import Softmax
from .conditioning import HeldOutSet
from .fitting import Fit
from .likelihoods.base import Likelihood
from .model import Process
from .training_set import Samples

#: For each `loss`: the name of its usual metric, a standardised target's loss given its prediction,
#: and the map from the mean of those to the metric, given the targets' unit.
_RMSE = "RMSE", lambda y, p: (y - p) ** 2, lambda mean, unit: unit * np.sqrt(mean)
_METRICS: dict[str, tuple[str, Callable[..., Any], Callable[..., Any]]] = {
    "absolute_error": ("mean absolute error", lambda y, p: np.abs(y - p), np.multiply),
    "poisson": ("Poisson deviance", lambda y, p: 2 * kl_div(y, p), np.multiply),
    "gamma": ("gamma deviance", lambda y, p: 2 * kl_div(p, y) / p, lambda mean, unit: mean),
}


@dataclass(frozen=True)
class HeldOutLoss(Record, tag="held-out loss"):
    """The loss on training rows that are predicted without what is `left_out`."""

    left_out: str
    metric: str
    loss: float
    #: That of the best constant prediction, on the same rows.
    constant_loss: float


@dataclass(frozen=True)
class Measurements(Record, tag="measurements"):
    """The part of a summary that needs the training data. None is a figure that is not known."""

    n_rows: int | None
    #: Each column's share of empty cells, and of those that hold something but are read as gaps.
    gaps: list[float | None]
    unreadable: list[float | None]
    held_out: list[HeldOutLoss]

    @classmethod
    def of(cls, fit: Fit, samples: Samples, held_out: list[HeldOutSet]) -> Measurements:
        """Measure a fit, given each of its processes' held-out outputs."""
        shares = samples.weights / samples.weights.sum()
        pairs = zip(fit.encoding.columns, samples.table, strict=True)
        ways = ["each row alone", "each row with its nearest rows"]
        ways = ways if samples.groups is None else ["each row with its group"]
        losses = [
            HeldOutLoss(way, *_losses(fit.model.likelihood, process, held))
            for way, process, held in zip(ways, fit.model.processes, held_out, strict=False)
            if held.masses.any()
        ]
        return cls(
            len(shares),
            [float(shares @ cells.gaps()) for cells in samples.table],
            [float(shares @ column.unreadable(cells)) for column, cells in pairs],
            losses,
        )


@dataclass(frozen=True)
class ColumnSummary:
    """How one column was read, and how much it matters."""

    name: str
    kind: str
    format: str
    gaps: float | None
    unreadable: float | None
    importance: float


@dataclass(frozen=True, repr=False)
class Summary:
    """The result of `summary`."""

    columns: list[ColumnSummary]
    n_rows: int | None
    n_distinct_rows: int
    solver: str
    held_out: list[HeldOutLoss]

    @classmethod
    def of(cls, fit: Fit, measured: Measurements, solver: str) -> Summary:
        """Return that of a fit."""
        columns = zip(
            [column.name for column in fit.encoding.columns],
            fit.encoding.kinds.tolist(),
            [column.format for column in fit.encoding.columns],
            measured.gaps,
            measured.unreadable,
            fit.model.importances.tolist(),
            strict=True,
        )
        lines = [ColumnSummary(*column) for column in columns]
        return cls(lines, measured.n_rows, len(fit.model.rows), solver, measured.held_out)

    def __repr__(self) -> str:
        table = self._table()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        return "\n".join([*lines, "", *self._notes()])

    def _repr_html_(self) -> str:
        head, *body = (
            "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
            for i, row in enumerate(self._table())
            for tag in ["td" if i else "th"]
        )
        notes = "<br/>".join(map(escape, self._notes()))
        # The classes keep a notebook from typesetting what stands between two dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table><thead>{head}</thead>'
            f"<tbody>{''.join(body)}</tbody></table><p>{notes}</p></div>"
        )

    def _table(self) -> list[list[str]]:
        table = [["column", "kind", "format or unit", "gaps", "unreadable", "importance"]]
        for c in self.columns:
            shares = map(_percent, (c.gaps, c.unreadable, c.importance))
            table.append([_printable(c.name), c.kind, _printable(c.format), *shares])
        return table

    def _notes(self) -> list[str]:
        rows = "" if self.n_rows is None else f"{self.n_rows:,}, "
        return [f"Rows: {rows}{self.n_distinct_rows:,} distinct", f"Solver: {self.solver}"] + [
            f"Held-out {h.metric}, leaving out {h.left_out}: {h.loss:.4g} "
            f"(a constant prediction: {h.constant_loss:.4g})"
            for h in self.held_out
        ]


def _losses(likelihood: Likelihood, process: Process, held: HeldOutSet) -> tuple[str, float, float]:
    """Return the metric's name, its value on the held-out outputs, and a constant's."""
    y, outputs, masses = held.observations.targets, process.readout(held.outputs), held.masses
    if y.shape[1] > 1:
        return "log loss", Softmax().mean(outputs, y, masses), Softmax().of_constant(y, masses)
    name, loss, in_units = _METRICS.get(likelihood.loss, _RMSE)

    def metric(f: Array) -> float:
        mean = np.average(loss(y, likelihood.mean(f))[:, 0], weights=masses)
        return float(in_units(mean, likelihood.unit))

    return name, metric(outputs), metric(process.mean)


def _percent(share: float | None) -> str:
    return "" if share is None else "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _printable(text: str) -> str:
    """Spell out line breaks and control characters, which would break the table."""
    return text if text.isprintable() else repr(text)[1:-1]
