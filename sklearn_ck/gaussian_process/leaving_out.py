"""What goes with an observation when it is held out: nothing, its neighbours, or its group.

A row is first left out whole, with its set. Then its other draws may come back. With the row's
residual r, that one's variance u and its noise N, an observation that is the share ρ of the row and
lies e from the row's mean has the residual

    (u·e + N·r)/((1 − ρ)·u + ρ·N).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..tuning.held_out import SHARED_WORTH, Sets, groups_as_sets, nearest_sets
from ..tuning.observations import Observations
from .kernel.table_kernel import TableKernel
from .laplace import Sites
from .plan import LARGEST_BLOCK, Plan
from .solvers.base import SetsOf
from .solvers.blocks import partition
from .training_set import TrainingSet


class LeaveOut(NamedTuple):
    """A way to hold out observations."""

    sets_of: SetsOf
    #: A row of up to so many draws goes whole. Of one with more, only the observation's own draw.
    whole_up_to: float = np.inf
    worth: float = SHARED_WORTH
    #: Each training row's group, if the sets are groups that the user gave.
    groups: Array | None = None


def one_draw() -> LeaveOut:
    """Return leave-one-out."""
    return LeaveOut(lambda rows: groups_as_sets(np.arange(len(rows))), 0, 1.0)


def own_group(groups: Array) -> LeaveOut:
    """Return the way that leaves out a row's group. `groups` has a number for each of all rows."""
    return LeaveOut(lambda rows: groups_as_sets(groups[rows]), groups=groups)


def neighbours(kernel: TableKernel, data: TrainingSet, plan: Plan) -> LeaveOut:
    """Return the way that leaves out a row's nearest in the `data`, under a `kernel`."""
    X, classes = data.features, data.classes

    def in_block(rows: Array) -> list[Sets]:
        return nearest_sets(kernel.gram(X[rows]), plan.n_neighbours, classes[rows])

    def sets_of(rows: Array) -> list[Sets]:
        blocks = [np.arange(len(rows))]
        if len(rows) > LARGEST_BLOCK * plan.block_rows:  # The search is quadratic in a block.
            rng = np.random.default_rng(plan.options.seed)
            blocks = partition(kernel.inner, X[rows], plan.block_rows, rng)[1]
        return [Sets(b[members], n_own) for b in blocks for members, n_own in in_block(rows[b])]

    return LeaveOut(sets_of)


class HeldOut(NamedTuple):
    """The output for each part of an observation, about the prior's mean, and its variance."""

    outputs: Array
    variances: Array
    #: From a loss's slopes by the outputs to those by the rows' residuals and by their variances.
    pullback: Callable[[Array], tuple[Array, Array]]


def held_out(
    way: LeaveOut, observations: Observations, sites: Sites, residuals: Array, variances: Array
) -> HeldOut:
    """Return that of the parts of `Observations.split`, given the `Residuals` of their rows."""
    sources, _, shares = observations.split()
    rows, row_draws = observations.rows[sources], np.bincount(observations.rows, observations.draws)
    noise, u, r = sites.noise[rows, None], variances[rows, None], residuals[rows]
    whole = row_draws[rows, None] <= way.whole_up_to
    rho = np.where(whole, 1, (shares * sites.precisions[sources])[:, None] * noise)
    offsets = np.where(whole, 0, sites.targets[sources] - sites.means[rows])
    room = np.maximum(1 - rho, 0) * u + rho * noise
    errors = (u * offsets + noise * r) / room

    def pullback(by_outputs: Array) -> tuple[Array, Array]:
        by_r = np.column_stack([np.bincount(rows, g) for g in (-by_outputs * noise / room).T])
        by_u = (by_outputs * ((1 - rho) * errors - offsets) / room).sum(axis=1)
        return by_r, np.bincount(rows, by_u)

    spreads = np.maximum(u - noise, 0) * noise / room
    return HeldOut(sites.means[rows] + offsets - errors, spreads[:, 0], pullback)
