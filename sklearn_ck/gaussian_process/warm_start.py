"""Starting from the last fit's kernels, in a loop that adds a few rows at a time."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base.types import Array
from .._stored.plain import Record
from .conditioning import Problem
from .kernel.features import Layout
from .kernel.table_kernel import TableKernel
from .learning import by_lbfgs
from .model import Model
from .objectives import marginal_likelihood

#: The kernels are learned anew once this share of the observations was not there when they were.
MAX_NEW_SHARE = 0.2

#: L-BFGS's evaluations from the last sharp kernel.
EVALUATIONS = 3


@dataclass(frozen=True)
class Origin(Record, tag="origin"):
    """What some kernels were learned for, and a hash of each observation that they saw."""

    setting: tuple[Any, ...]
    keys: Array

    @classmethod
    def of(cls, layout: Layout, problem: Problem, grouped: bool, y: Array) -> Origin:
        """Return that of a fit. `y` has each observation's target, as it was given."""
        likelihood, plan, seen = problem.likelihood, problem.plan, problem.data.observations
        setting = (
            *(likelihood.loss, likelihood.steps(None), seen.targets.shape[1]),
            np.unique(seen.targets.argmax(axis=1)).tolist(),
            *(grouped, plan.has_cautious, layout.depth, layout.activation, layout.n_columns),
            np.array([layout.columns, layout.widths, layout.is_steps]).tolist(),
            layout.times.tolist(),
        )
        return cls(
            setting, _hashes(np.c_[_hashes(problem.rows.values)[seen.rows], y.view(np.uint64)])
        )

    def serves(self, other: Origin) -> bool:
        """Return whether these kernels will do for the `other` fit."""
        same = self.setting == other.setting
        return same and bool(np.isin(other.keys, self.keys).mean() > 1 - MAX_NEW_SHARE)


def resumed_kernels(
    last: Model, layout: Layout, problem: Problem, grouped: bool
) -> list[TableKernel]:
    """Return each process's kernel on the new rows. The marginal likelihood's moves a little."""
    old = [process.posterior.kernel for process in last.processes]
    first, *rest = (replace(k, terms=[replace(t, layout=layout) for t in k.terms]) for k in old)
    if not (grouped or problem.likelihood.learns_held_out or problem.plan.in_batches):
        objective = marginal_likelihood(problem.likelihood, problem.mean)
        first = by_lbfgs(first, problem.data, objective, EVALUATIONS, problem.plan)
    return [first, *rest]


def _hashes(table: Array) -> Array:
    bits = np.ascontiguousarray(table).view(np.uint64)
    salts = np.random.default_rng(0).integers(2**64, size=bits.shape[1], dtype=np.uint64) | 1
    return (bits ^ bits >> np.uint64(32)) @ salts
