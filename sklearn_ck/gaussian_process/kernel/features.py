"""A table's rows as the kernel reads them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..._base.types import Array
from ..._stored.plain import Record
from ...skeleton.activation import Activation
from ...table.groups import Group, Levels, Linear, Steps
from ...table.quantity import Time

#: At the start, the logarithm of the steps' weight over a line's.
STEPS_PRIOR = -1.5


@dataclass(frozen=True)
class Features(Record, tag="features"):
    """Each array has a row for each sample. For the formulas, see `table.groups`."""

    linear: Array
    ranks: Array
    codes: Array
    #: The c of the ranks, and then of the codes.
    centres: Array

    @classmethod
    def of(cls, groups: list[Group], values: Array) -> Features:
        """Encode a table's values."""
        linear, steps, levels = by_type(groups)
        positions = np.empty((2, len(values), len(steps) + len(levels)))
        placed: list[Steps | Levels] = [*steps, *levels]
        for j, group in enumerate(placed):
            positions[:, :, j] = group.positions(values)
        explicit = np.hstack([values[:, :0], *(group.features(values) for group in linear)])
        ranks, codes = np.hsplit(positions[0], [len(steps)])
        return cls(explicit, ranks, codes, positions[1])

    def __len__(self) -> int:
        return len(self.linear)

    def __getitem__(self, rows: Array | slice) -> Features:
        return Features(self.linear[rows], self.ranks[rows], self.codes[rows], self.centres[rows])

    @property
    def squares(self) -> Array:
        """Each feature's inner product of each row with itself."""
        return np.hstack([np.square(self.linear), 2 * self.centres])


@dataclass(frozen=True)
class TrainingRows(Record, tag="training rows"):
    """The distinct training rows. They are stored as values, from which their features follow."""

    groups: list[Group]
    values: Array

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def features(self) -> Features:
        """Their own."""
        return self.encode(self.values)

    def encode(self, values: Array) -> Features:
        """Return the features of any rows."""
        return Features.of(self.groups, values)


@dataclass(frozen=True)
class Layout(Record, tag="layout"):
    """What no term learns: the network's shape, and the groups in the order of their features."""

    depth: int
    activation: Activation
    n_columns: int
    #: Each group's input column, its number of features, and whether it is steps.
    columns: Array
    widths: Array
    is_steps: Array
    #: The logarithm of each group's weight under the prior. With these, the mean S(x, x) is 1.
    log_priors: Array
    #: So many linear features, the first ones, are groups of their own.
    n_lines: int
    #: Which of the ranks are times, and their input columns.
    times: Array = field(default_factory=lambda: np.zeros(0, int))
    time_columns: Array = field(default_factory=lambda: np.zeros(0, int))
    #: The logarithm of a time's trend's weight under the prior.
    trend_prior: float = 0.0

    @classmethod
    def of(
        cls, depth: int, activation: Activation, n_columns: int, groups: list[Group], X: Features
    ) -> Layout:
        """Return that of the `groups`, given the features of some training rows."""
        linear, steps, levels = by_type(groups)
        groups = [*linear, *steps, *levels]
        columns = np.array([group.column for group in groups], int)
        widths = np.array([group.width for group in linear] + [1] * len(steps + levels), int)
        is_steps = np.array([isinstance(group, Steps) for group in groups], bool)
        logs = np.array([group.log_prior for group in groups]) + STEPS_PRIOR * is_steps
        logs -= np.log(X.squares.mean(axis=0) @ np.exp(logs).repeat(widths) or 1)
        n_lines = sum(group.width == 1 for group in linear)
        times = np.flatnonzero([isinstance(group, Time) for group in steps])
        shape = columns, widths, is_steps, logs, n_lines, times, columns[len(linear) + times]
        return cls(depth, activation, n_columns, *shape)

    @cached_property
    def group_of(self) -> Array:
        """Each feature's group."""
        return np.arange(len(self.widths)).repeat(self.widths)

    def by_column(self, parts: Array) -> Array:
        """Sum the features along the last axis into their input columns."""
        return parts @ (self.columns[self.group_of, None] == np.arange(self.n_columns))


def by_type(groups: list[Group]) -> tuple[list[Linear], list[Steps], list[Levels]]:
    """Return the groups in the order of their features."""
    linear = sorted((g for g in groups if isinstance(g, Linear)), key=lambda g: g.width > 1)
    steps = [group for group in groups if isinstance(group, Steps)]
    return linear, steps, [group for group in groups if isinstance(group, Levels)]
