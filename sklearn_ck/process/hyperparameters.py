"""The variables that a fit learns, their prior, and the kernel and the noise that they stand for.

log w_g and log v_g are each a start, plus a common term, one for all steps, one for the group's
column, and its own. A column's term is the same for both, so one term can switch a column off.
The variables may go on with the entries of a turn.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .._base.types import Array
from .._stored.formats import Versioned
from ..skeleton.activation import Activation
from ..tuning import priors
from .kernel import TableKernel
from .rows import Groups, Rows

#: The start: steps beside a line, v beside w, and the noise beside the network's variance.
_STEPS, _ADDITIVE, _NOISE = -1.5, -3.0, -3.5

#: The prior of a column that numbers the rows is so much lower: it is mostly an id, and new rows
#: lie beyond it.
_SERIAL = -3.0

#: The scales of the priors on the shared terms, and on those of a column or a group.
_SHARED, _OWN = 3.0, 0.6

#: The shared terms: the noise, m, and for w and v the common one and that of steps.
_N_SHARED = 6

#: A turn's entries are in units of this over √lines, the scale of their prior. So a row's length
#: does not grow with the lines. At twice this, a turn fits the noise of a wide table.
_TURN = 0.5

#: More lines than this get no turn, since its cost grows with their square.
_TURNED = 100


@dataclass(frozen=True)
class Space(Versioned):
    """The hyperparameters of one table. All zeros is the start, where the mean S_xx is 1."""

    depth: int
    activation: Activation
    groups: Groups
    n_columns: int
    #: log w at the start.
    start: Array

    @classmethod
    def of(
        cls, depth: int, activation: Activation, groups: Groups, n_columns: int, rows: Rows
    ) -> Space:
        """Return that of the encoded `rows`."""
        serial = [feature.column for feature in groups.features if feature.serial]
        logs = _STEPS * (groups.names == "steps") + _SERIAL * np.isin(groups.columns, serial)
        total = rows.squares.mean(axis=0) @ np.exp(logs)
        return cls(depth, activation, groups, n_columns, logs - np.log(total or 1))

    def zeros(self) -> Array:
        """Return the start."""
        return np.zeros(self._n_logs)

    def first(self) -> Array:
        """Return where learning begins. From its prior, a column of years would be overlooked."""
        variables = self.zeros()
        variables[[_N_SHARED + f.column for f in self.groups.features if f.serial]] = -_SERIAL
        return variables

    def with_turn(self, variables: Array) -> Array:
        """Return the variables of the same kernel, with those of a turn."""
        p = self.groups.n_lines
        return np.r_[variables, np.zeros(p * p if p <= _TURNED else 0)]

    def carried(self, other: Space, variables: Array) -> Array:
        """Return another fit's `variables` for the same columns. A new group is at its start."""
        shared, columns, own, turn = other._split(variables)
        places = {key: place for place, key in enumerate(other.groups.keys)}
        old = np.array([places.get(key, -1) for key in self.groups.keys], int)
        result = np.r_[shared, columns, np.pad(own, [(0, 0), (0, 1)])[:, old].ravel()]
        if turn.size and (lines := old[: self.groups.n_lines]).size <= _TURNED:
            return np.append(result, np.pad(turn, (0, 1))[np.ix_(lines, lines)])
        return result

    def kernel(self, variables: Array) -> TableKernel:
        """Return the kernel."""
        shared, columns, own, entries = self._split(variables)
        logs = self.start + columns[self.groups.columns] + own + [[0], [_ADDITIVE]]
        logs += shared[2:4, None] + shared[4:, None] * (self.groups.names == "steps")
        turn = np.where(np.eye(len(entries)), 1, self._unit * entries) if entries.size else None
        return TableKernel(self.depth, self.activation, np.exp(logs), float(expit(shared[1])), turn)

    def noise(self, variables: Array) -> float:
        """Return the variance of an event of weight 1."""
        return float(np.exp(_NOISE + variables[0]))

    def louder(self, variables: Array, factor: float) -> Array:
        """Return the variables with so many times the noise."""
        return np.r_[variables[0] + np.log(factor), variables[1:]]

    def pull(self, variables: Array, by_kernel: Array, by_log_noise: float) -> Array:
        """Return the gradient by the variables, from those by the kernel's and the noise's."""
        n, m = 2 * len(self.start), expit(variables[1])
        by_log, by_m, by_turn = by_kernel[:n].reshape(2, -1), by_kernel[n], by_kernel[n + 1 :]
        by_column = np.bincount(self.groups.columns, by_log.sum(axis=0), self.n_columns)
        shared = [by_log_noise, by_m * m * (1 - m)]
        by_steps = by_log @ (self.groups.names == "steps")
        by_turn = self._unit * by_turn * (1 - np.eye(math.isqrt(len(by_turn)))).ravel()
        return np.concatenate([shared, by_log.sum(axis=1), by_steps, by_column, *by_log, by_turn])

    def prior(self, variables: Array) -> tuple[float, Array]:
        """Return the negated log density, and its gradient."""
        shared, by_shared = priors.normal(variables[:_N_SHARED], _SHARED)
        own, by_own = priors.student(variables[_N_SHARED : self._n_logs], _OWN)
        turn, by_turn = priors.student(variables[self._n_logs :], 1)
        return shared + own + turn, np.concatenate([by_shared, by_own, by_turn])

    @property
    def _n_logs(self) -> int:
        """The number of variables before the turn's."""
        return _N_SHARED + self.n_columns + 2 * len(self.start)

    @property
    def _unit(self) -> float:
        return _TURN / math.sqrt(self.groups.n_lines or 1)

    def _split(self, variables: Array) -> tuple[Array, Array, Array, Array]:
        """Return the shared terms, the columns', the groups' in two rows, and the turn's square."""
        first_own, turn = _N_SHARED + self.n_columns, variables[self._n_logs :]
        shared, columns = variables[:_N_SHARED], variables[_N_SHARED:first_own]
        own = variables[first_own : self._n_logs]
        return shared, columns, own.reshape(2, -1), turn.reshape((math.isqrt(len(turn)),) * 2)
