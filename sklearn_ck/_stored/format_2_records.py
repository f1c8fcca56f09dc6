"""The mechanisms of format 2 that no fit uses today, as far as stored processes predict by them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._base.types import Array
from ..gaussian_process.conditioning import Problem, condition
from ..gaussian_process.intervals import Intervals
from ..gaussian_process.kernel.features import Features, TrainingRows
from ..gaussian_process.leaving_out import one_draw
from ..gaussian_process.model import Process
from ..gaussian_process.noise import Noise
from ..gaussian_process.plan import make_plan
from ..gaussian_process.solvers import choose_solver
from ..gaussian_process.training_set import TrainingSet
from ..table.columns import Category
from ..table.groups import Explicit, Limits, Linear
from ..table.quantity import BEYOND
from ..table.reading import Cells
from ..tuning.observations import Observations
from .plain import Record


@dataclass(frozen=True)
class Range(Record, tag="format 2: range"):
    """Values outside `tame` count as gaps. `seen` has the least and the largest inside it."""

    tame: tuple[float, float]
    seen: tuple[float, float]

    def presence(self, cells: Array) -> Array:
        """Return 1 among the tame values that were seen, falling to 0 at wild ones and in gaps."""
        low, high = self.seen
        with np.errstate(all="ignore"):
            below = (cells - self.tame[0]) / (low - self.tame[0])
            above = (self.tame[1] - cells) / (self.tame[1] - high)
        wildness = 1 - np.minimum(below, above).clip(0, 1)
        return np.fmax(1 - wildness**3, (low <= cells) & (cells <= high))


@dataclass(frozen=True)
class FadingLine(Linear, tag="format 2: line"):
    """3·asinh(z/3) of the standardised value z, and 0 in a gap."""

    range: Range
    mean: float
    spread: float

    def features(self, values: Array) -> Array:
        cells, (low, high) = values[:, self.source, None], self.range.seen
        inside = np.fmin(np.fmax(cells, low - BEYOND * self.spread), high + BEYOND * self.spread)
        return 3 * np.arcsinh((inside - self.mean) / (3 * self.spread)) * self.range.presence(cells)

    def explicit(self, values: Array, limits: Limits) -> Explicit:
        return Explicit([""], self.features(values), spread=1.0)


@dataclass(frozen=True)
class FadingFlag(Linear, tag="format 2: flag"):
    """The indicator of a gap, less its `share` of the training rows."""

    range: Range
    share: float

    def features(self, values: Array) -> Array:
        return 1 - self.range.presence(values[:, self.source, None]) - self.share

    def explicit(self, values: Array, limits: Limits) -> Explicit:
        return Explicit([" missing"], self.features(values))


@dataclass(frozen=True)
class Frequency(Linear, tag="format 2: frequency"):
    """A line of each level's log frequency. The last of the `logs` is for new levels."""

    logs: Array

    def features(self, values: Array) -> Array:
        return self.logs[np.maximum(values[:, self.source, None], -1).astype(int)]

    def explicit(self, values: Array, limits: Limits) -> Explicit:
        return Explicit([" frequency"], self.features(values))


@dataclass(frozen=True)
class EncodedRows(TrainingRows, tag="format 2: encoded rows"):
    """Training rows of which only the features were stored."""

    stored: Features

    @property
    def features(self) -> Features:
        return self.stored


@dataclass(frozen=True)
class PairCounts(Record, tag="format 2: pair counts"):
    """Lines of how many training rows share a row's levels in two categories, but not in all."""

    #: A row's bits times these are a hash of each pair, and last of all its levels.
    salts: Array
    hashes: Array
    counts: Array
    centre: Array
    spread: Array

    def lines(self, codes: Array) -> Array:
        """Return a column for each pair."""
        bits = (codes + np.pi).view(np.uint64)
        hashes = (bits ^ bits >> np.uint64(32)) @ self.salts
        places = np.searchsorted(self.hashes, hashes) % len(self.hashes)
        counts = self.counts[places] * (self.hashes[places] == hashes)
        return (np.log1p(counts[:, :-1] - counts[:, -1:]) - self.centre) / self.spread


@dataclass(frozen=True)
class Rereading(Record, tag="format 2: rereading"):
    """Features with normal scores, and then any pair counts."""

    #: The lines that move towards the normal scores of their ranks, and the share that stays.
    scored: Array
    kept: Array
    #: Each column's ranks are moved by its offset, so that one curve has the scores of all.
    offsets: Array
    curve: tuple[Array, Array]
    pairs: PairCounts | None

    def __call__(self, X: Features) -> Features:
        lines = np.hstack([X.linear, *([self.pairs.lines(X.codes)] if self.pairs else [])])
        if len(self.scored):
            scores = np.interp(X.ranks + self.offsets, *self.curve)
            lines[:, self.scored] = scores + self.kept * (lines[:, self.scored] - scores)
        return replace(X, linear=lines)


@dataclass(frozen=True)
class TwoProcesses(Process, tag="format 2: two processes"):
    """Two classes had the sum of this process and a `second`, which might reread the rows."""

    second: Process
    rereading: Rereading | None
    #: The input columns' shares in those of the second kernel, where each pair is one more.
    owners: Array

    def outputs(self, X: Features) -> tuple[Array, Array]:
        outputs, distances = super().outputs(X)
        return outputs + self.second.outputs(self._reread(X))[0], distances

    def attributions(self, X: Features) -> Array:
        return super().attributions(X) + self.second.attributions(self._reread(X)) @ self.owners

    def _reread(self, X: Features) -> Features:
        return self.rereading(X) if self.rereading else X


@dataclass(kw_only=True)
class IntervalsToHoldOut(Intervals, tag="format 2: intervals"):
    """Those of a fit that held nothing out. That is done when the noise is needed."""

    observations: Observations

    def _learn_noise(self, weighted: bool) -> Noise:
        model = self.fit.model
        process, rows = model.processes[0], model.rows
        data = TrainingSet(rows.features, self.observations, np.arange(len(rows)))
        options = replace(self.fit.options, solver="auto")
        plan = make_plan(len(rows), 1, options, model.likelihood.is_quadratic)
        problem = Problem(model.likelihood, process.mean, rows, data, plan)
        kernel = process.posterior.kernel
        solver_of = choose_solver(plan, kernel, rows)
        self.held_out = [condition(kernel, problem, solver_of, one_draw()).held_out]
        return super()._learn_noise(weighted)


@dataclass(frozen=True)
class LiteralCategory(Category, tag="format 2: literal category"):
    """Bytes and the members of a text enum were levels as they print, such as City.PARIS."""

    def read(self, cells: Cells) -> Array:
        printed = (str(c) if isinstance(c, str | bytes) else c for c in cells.values.tolist())
        is_text = cells.values.dtype.kind in "OS"
        return super().read(
            replace(cells, values=np.fromiter(printed, object)) if is_text else cells
        )
