"""The local solver, which is linear in the rows: the covariance is K in a block, and Q between.

With V and B as in `landmarks`, and M = I + Σ VᵀB⁻¹V over the blocks, Woodbury's identity gives

    u = M⁻¹·Σ VᵀB⁻¹y,        α = B⁻¹(y − V·u),        P = B⁻¹ − B⁻¹V·M⁻¹·VᵀB⁻¹.

This is the partially independent conditional of Snelson and Ghahramani (2007).
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._base.budget import Share
from ..._base.cholesky import restore
from ..._base.memory import slices
from ..._base.parallel import Workers
from ..._base.types import Array
from ...tuning.held_out import Sets, leave_out
from ..kernel.features import Features, TrainingRows
from ..kernel.table_kernel import TableKernel
from ..plan import Plan
from .base import HeldOutRows, SetsOf, Solver
from .blocks import Partition
from .landmarks import Landmarks, blas, inverse_factor, product
from .local_posterior import LocalPosterior, blocks_to_keep
from .noisy_gram import NoisyGram

#: A job has so many blocks, since it returns a landmark-by-landmark sum.
JOB_BLOCKS = 8

#: The blocks of so many first rows are held out, or of one for each class if those are more.
HELD_OUT_BLOCKS = 30


class Block:
    """A block's rows. If it may `keep` them, it holds V and K − Q from one pass to the next."""

    def __init__(self, X: Features, keep: bool) -> None:
        self._X, self._keep = X, keep
        self._kept: tuple[Array, NoisyGram] | None = None

    def matrices(self, landmarks: Landmarks) -> tuple[Array, NoisyGram]:
        """Return Vᵀ, and K − Q."""
        found = self._kept or landmarks.block(self._X)
        self._kept = found if self._keep else None
        return found


class LocalSolver(Solver):
    """Each pass over the blocks is a round of joblib tasks."""

    def __init__(
        self, kernel: TableKernel, X: Features, plan: Plan, dtype: Any, partition: Partition
    ) -> None:
        super().__init__(kernel, plan)
        self._atlas, self._members = partition
        self._landmarks = Landmarks.of(kernel, X[: plan.block_rows], dtype)  # They are shuffled.
        self._workers = self.enter_context(Workers(plan.options.n_jobs, self._landmarks))
        sizes = np.array([len(rows) for rows in self._members])
        room = self._workers.serial * Share.KEPT_BLOCKS * plan.n_numbers * 8 / dtype().itemsize
        self._n_kept = blocks_to_keep(plan.options.budget, sizes.max(), plan.block_rows)
        keeps = np.cumsum(sizes * (sizes + plan.block_rows)) <= room
        self._blocks = [Block(X[rows], k) for rows, k in zip(self._members, keeps, strict=True)]

    def solve(self, noise: Array, targets: Array) -> Array:
        m = len(self._landmarks.X)
        parts = [(noise[rows], targets[rows]) for rows in self._members]
        sums = sum(
            self._run(_sums, dict(enumerate(parts))), np.eye(m + targets.shape[1], order="F")
        )
        restore(sums, sums.diagonal().copy())
        self._noise, self._mixer = noise, inverse_factor(sums[:m, :m].copy(), 0.0)
        u = product(self._mixer, product(self._mixer.T, sums[:m, m:]))
        jobs = self._run(_coefficients, dict(enumerate(parts)), u)
        coef, self._landmark_coef = zip(*(block for job in jobs for block in job), strict=True)
        self._coef = np.empty(targets.shape)
        self._coef[np.concatenate(self._members)] = np.vstack(coef)
        return self._coef

    def held_out(self, sets_of: SetsOf) -> HeldOutRows:
        n_first = max(HELD_OUT_BLOCKS, len(self._coef.T))
        earliest = np.argsort([rows.min() for rows in self._members])[:n_first]
        chosen = {b: self._members[b] for b in np.sort(earliest)}
        parts = {b: (self._noise[r], self._coef[r], sets_of(r)) for b, r in chosen.items()}
        found = [block for job in self._run(_residuals, parts, self._mixer) for block in job]
        rows = np.concatenate(list(chosen.values()))
        return HeldOutRows(rows, *map(np.concatenate, zip(*found, strict=True)))

    def posterior(self, rows: TrainingRows) -> LocalPosterior:
        return LocalPosterior(
            *(self.kernel, rows, self._noise, self._coef),
            self._atlas,
            self._members,
            self._landmarks.X,
            np.array(self._landmark_coef),
            self._mixer,
            self._n_kept,
        )

    def _run(
        self, function: Callable[..., Any], parts: dict[int, Any], *more: Any
    ) -> Iterator[Any]:
        """Yield the result of each job. The `parts` hold the arguments of some blocks."""
        blocks = [(self._blocks[b], *arguments) for b, arguments in parts.items()]
        tasks = [(blocks[job], *more) for job in slices(len(blocks), JOB_BLOCKS)]
        for task, result in zip(tasks, self._workers.run(function, tasks), strict=True):
            self.progress.update(len(task[0]))
            yield result


def _sums(landmarks: Landmarks, job: list[tuple[Block, Array, Array]]) -> Array:
    """Return the upper triangle of Σ [V y]ᵀ·B⁻¹·[V y]."""
    size = len(landmarks.X) + job[0][2].shape[1]
    total = np.zeros((size, size), landmarks.whitener.dtype, order="F")
    for block, noise, targets in job:
        features, rest = block.matrices(landmarks)
        both = np.empty((size, len(noise)), total.dtype, order="F")
        both[: len(features)], both[len(features) :] = features, targets.T
        factor = rest.factor(noise)
        half = blas("trsm", total)(1.0, factor, both, side=1, lower=1, trans_a=1, overwrite_b=1)
        total = blas("syrk", total)(1.0, half, 1.0, total, overwrite_c=1)
    return total


def _coefficients(
    landmarks: Landmarks, job: list[tuple[Block, Array, Array]], u: Array
) -> list[tuple[Array, Array]]:
    """Return each block's α, and the landmarks' coefficients in its mean."""
    results = []
    for block, noise, targets in job:
        features, rest = block.matrices(landmarks)
        coef = rest.solve(noise, targets - product(features, u))
        results.append((coef, product(landmarks.whitener, u - product(features.T, coef))))
    return results


def _residuals(
    landmarks: Landmarks, job: list[tuple[Block, Array, Array, list[Sets]]], mixer: Array
) -> list[tuple[Array, Array]]:
    """Leave sets out of each block, given its part of P."""
    results = []
    for block, noise, coef, sets in job:
        features, rest = block.matrices(landmarks)
        inverse = rest.into_inverse(noise)
        half = blas("symm", inverse)(1.0, inverse, features, side=1)
        half = blas("trmm", inverse)(1.0, mixer, half, lower=1, overwrite_b=1)
        inverse = blas("syrk", inverse)(-1.0, half, 1.0, inverse, trans=1, overwrite_c=1)
        restore(inverse, inverse.diagonal().copy())
        results.append(leave_out(inverse, coef, sets)[:2])
    return results
