"""The local solver, which is linear in the rows.

The covariance is K within a block. Between blocks it is Φ·Φᵀ + V·Vᵀ, with the levels Φ of `levels`
and the landmarks' V of `landmarks`. This is the partially independent conditional of Snelson and
Ghahramani (2007), beside the random effects of a mixed model. With a block's own matrix B,

    α = B⁻¹(y − V·u − Φ·b),        where u = Vᵀα and b = Φᵀα.

For given effects b, Woodbury's identity solves that with M = I + Σ VᵀB⁻¹V:

    u = M⁻¹·Σ VᵀB⁻¹(y − Φ·b),        P = B⁻¹ − B⁻¹V·M⁻¹·VᵀB⁻¹.

Conjugate gradients then move u and b together, in a pass over the blocks for each step. M and
`level_precision` precondition them. Without large categories no step is needed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ..._base.budget import Share
from ..._base.cholesky import restore
from ..._base.memory import slices
from ..._base.parallel import Workers
from ..._base.types import Array
from ..kernel.features import Features, TrainingRows
from ..kernel.table_kernel import TableKernel
from ..plan import Plan
from . import block_jobs
from .base import HeldOutRows, SetsOf, Solver
from .blocks import Partition
from .landmarks import Landmarks, inverse_factor, product
from .level_precision import LevelPrecision
from .levels import SplitKernel
from .local_posterior import LocalPosterior, blocks_to_keep

#: A job has so many blocks, since it returns a landmark-by-landmark sum.
JOB_BLOCKS = 8

#: The blocks of so many first rows are held out, or of one for each class if those are more.
HELD_OUT_BLOCKS = 30

#: The steps end when the squared error that they could still save is this share of the noise's.
TOLERANCE = 2e-3

#: Every step leaves a sound model. After so many, the effects are only a little too cautious.
MAX_STEPS = 30


@dataclass
class Groundwork:
    """What the local solvers of one fit share, whatever their kernels."""

    rows: TrainingRows
    partition: Partition
    #: What each level added to a typical row in the last solve. The next one starts from there.
    effects: Array | float = 0.0


class LocalSolver(Solver):
    """Each pass over the blocks is a round of joblib tasks."""

    def __init__(
        self, kernel: TableKernel, X: Features, plan: Plan, dtype: Any, shared: Groundwork
    ) -> None:
        super().__init__(kernel, plan)
        self._shared, (self._atlas, self._members) = shared, shared.partition
        split = SplitKernel.of(kernel, shared.rows, plan.block_rows)
        self._landmarks = Landmarks.of(split, X[: plan.block_rows], dtype)  # They are shuffled.
        self._design, self._units = split.design(X), split.typical_loadings[:, None]
        self._workers = self.enter_context(Workers(plan.options.n_jobs, self._landmarks))
        sizes = np.array([len(rows) for rows in self._members])
        room = self._workers.serial * Share.KEPT_BLOCKS * plan.n_numbers * 8 / dtype().itemsize
        self._n_kept = blocks_to_keep(plan.options.budget, sizes.max(), plan.block_rows)
        keeps = np.cumsum(sizes * (sizes + plan.block_rows)) <= room
        pairs = zip(self._members, keeps, strict=True)
        self._blocks = [block_jobs.Block(X[rows], keep) for rows, keep in pairs]

    def solve(self, noise: Array, targets: Array) -> Array:
        design, m, self._noise = self._design, len(self._landmarks.X), noise
        effects = np.zeros(targets.shape[1]) + self._shared.effects / self._units
        u = self._factor(left := targets - design.times(effects))
        point, (coef, inner) = np.r_[u, effects], self._pass(left, u)
        direction, before = np.zeros_like(point), np.inf
        for _ in range(MAX_STEPS if len(effects) else 0):
            residual = np.r_[inner.sum(axis=0), design.transposed_times(coef)] - point
            ahead = np.r_[self._mixed(residual[:m]), self._precision.solve(residual[m:])]
            # In these units the noise's variance is about that of an entry of u or b.
            energy, variance = np.vdot(residual, ahead), np.vdot(point, point) / len(point)
            if energy <= TOLERANCE * len(noise) * variance:
                break
            direction, before = ahead + energy / before * direction, energy
            by_coef, by_inner = self._pass(-design.times(direction[m:]), direction[:m])
            image = direction - np.r_[by_inner.sum(axis=0), design.transposed_times(by_coef)]
            step = np.vdot(residual, direction) / np.vdot(image, direction)
            point += step * direction
            coef, inner = coef + step * by_coef, inner + step * by_inner
        self._coef, self._effects, self._beyond_blocks = coef, point[m:], point[:m] - inner
        self._shared.effects = self._units * self._effects
        return coef

    def held_out(self, sets_of: SetsOf) -> HeldOutRows:
        n_first = max(HELD_OUT_BLOCKS, len(self._coef.T))
        earliest = np.argsort([rows.min() for rows in self._members])[:n_first]
        chosen = {b: self._members[b] for b in np.sort(earliest)}
        parts = {
            b: (self._noise[rows], self._coef[rows], sets_of(rows), *self._levels_without(rows))
            for b, rows in chosen.items()
        }
        jobs = self._run(block_jobs.residuals, parts, self._mixer)
        found = zip(*(block for job in jobs for block in job), strict=True)
        return HeldOutRows(np.concatenate(list(chosen.values())), *map(np.concatenate, found))

    def posterior(self, rows: TrainingRows) -> LocalPosterior:
        landmarks = self._landmarks
        return LocalPosterior(
            *(self.kernel, rows, self._noise, self._coef),
            self._atlas,
            self._members,
            landmarks.X,
            np.array([product(landmarks.whitener, u) for u in self._beyond_blocks]),
            self._mixer,
            self._n_kept,
            landmarks.kernel,
            self._effects,
            self._precision.variances(),
        )

    def _factor(self, targets: Array) -> Array:
        """Keep M and the levels' precision, and return u."""
        m, loadings = len(self._landmarks.X), list[Array]()
        sums = np.eye(m + targets.shape[1], order="F")
        for total, each in self._run(block_jobs.sums, self._by_block(targets)):
            sums += total
            loadings += each
        restore(sums, sums.diagonal().copy())
        self._mixer = inverse_factor(sums[:m, :m].copy(), 0.0)
        self._precision = LevelPrecision(replace(self._design, loadings=self._by_row(loadings)))
        return self._mixed(sums[:m, m:])

    def _mixed(self, right: Array) -> Array:
        """Return M⁻¹·right."""
        return product(self._mixer, product(self._mixer.T, right))

    def _pass(self, targets: Array, u: Array) -> tuple[Array, Array]:
        """Return α = B⁻¹(targets − V·u), and each block's Vᵀα."""
        jobs = self._run(block_jobs.coefficients, self._by_block(targets), u)
        coef, inner = zip(*(block for job in jobs for block in job), strict=True)
        return self._by_row(list(coef)), np.array(inner)

    def _levels_without(self, rows: Array) -> tuple[Array, sparse.csr_array]:
        """Return how much the effects fit of some rows' targets, and a root of its covariance."""
        own = self._design[rows]
        moved = self._precision.without(rows).solve(own.transposed_times(self._coef[rows]))
        deviations = np.sqrt(self._precision.variances(without=rows))
        return own.times(moved), sparse.csr_array(own.one_hot * deviations)

    def _by_block(self, targets: Array) -> dict[int, tuple[Array, Array]]:
        return {b: (self._noise[rows], targets[rows]) for b, rows in enumerate(self._members)}

    def _by_row(self, blocks: list[Array]) -> Array:
        result = np.empty((len(self._noise), blocks[0].shape[1]))
        result[np.concatenate(self._members)] = np.vstack(blocks)
        return result

    def _run(
        self, function: Callable[..., Any], parts: dict[int, Any], *more: Any
    ) -> Iterator[Any]:
        """Yield the result of each job. The `parts` hold the arguments of some blocks."""
        blocks = [(self._blocks[b], *arguments) for b, arguments in parts.items()]
        tasks = [(blocks[job], *more) for job in slices(len(blocks), JOB_BLOCKS)]
        for task, result in zip(tasks, self._workers.run(function, tasks), strict=True):
            self.progress.update(len(task[0]))
            yield result
