"""Conditioning a kernel on events: which solver serves, and what each event looks like left out."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from tqdm.auto import tqdm

from .._base.budget import OF_FREE_MEMORY, Share
from .._base.limits import free_memory
from .._base.memory import MEGABYTE
from .._base.parallel import Workers
from .._base.types import Array
from .._stored.formats import Versioned
from .blocks import LARGEST, Atlas, partition
from .kernel import TableKernel
from .posterior import Posterior
from .rows import Rows
from .solver import Landmarks, Solution, Solver

#: "auto" is exact up to so many distinct rows.
_EXACT_ROWS = 5000

#: The rows of a block, and the landmarks.
_BLOCK, _LANDMARKS = 1000, 1000

#: Above this share of the kernel's variance, the noise hides the rounding of float32.
LOUD = 1e-3

#: A block at work holds about so many arrays of its own size, or of its landmarks'.
_COPIES = 10


@dataclass(frozen=True)
class Options(Versioned):
    """The estimators' arguments that say how to compute, checked."""

    solver: str
    #: In bytes.
    budget: float
    n_jobs: int | None
    seed: int
    verbose: bool
    #: Whether four digits of the outputs are enough, as for classes.
    rough: bool = False

    @property
    def numbers(self) -> float:
        """How many floats may be held at once."""
        return min(self.budget, OF_FREE_MEMORY * free_memory()) / 8

    def solver_for(self, n_rows: int) -> str:
        """Return "exact" or "local". The exact solver holds a factor and its inverse."""
        fits = 2 * n_rows**2 <= Share.WHOLE_GRAM * self.numbers
        if self.solver == "exact" and not fits:
            raise MemoryError(
                f"solver='exact' needs {16 * n_rows**2 / Share.WHOLE_GRAM / MEGABYTE:,.0f} MB for "
                f"{n_rows:,} distinct rows, and can have {8 * self.numbers / MEGABYTE:,.0f}: pass "
                "solver='local', or a larger memory_budget."
            )
        by_size = "exact" if fits and n_rows <= _EXACT_ROWS else "local"
        return by_size if self.solver == "auto" else self.solver


#: The first fields of a `Posterior`.
Layout = tuple[TableKernel, Rows, Atlas | None, Rows, Array, Array]


class HeldOut(NamedTuple):
    """The posterior of each event's f, given all the others."""

    means: Array
    variances: Array


class Conditioner:
    """Solves for the events on `places`, again and again. Events on one row merge."""

    def __init__(self, solver: Solver, places: Array, layout: Layout, n_kept: float) -> None:
        self._solver, self._layout, self._n_kept = solver, layout, n_kept
        self._positions = np.argsort(layout[4])[places]

    def solve(
        self, precisions: Array, targets: Array, leave_out: bool = False
    ) -> tuple[Array, Array]:
        """Return each event's f, and its part of α. The targets have a column for each output."""
        at = self._positions
        total = np.bincount(at, precisions)
        means = np.column_stack([np.bincount(at, precisions * y) / total for y in targets.T])
        self._solution: Solution = self._solver.solve(1 / total, means, leave_out)
        self._last = precisions, targets, total, means
        coef = self._solution.coef
        return (means - coef / total[:, None])[at], coef[at] * (precisions / total[at])[:, None]

    def solve_one(self, precisions: Array, targets: Array) -> tuple[Array, Array]:
        """Do the same for one output."""
        f, coef = self.solve(precisions, targets[:, None])
        return f[:, 0], coef[:, 0]

    def held_out(self) -> HeldOut:
        """Leave each row out of the last solve, and then put its other events back."""
        (precisions, targets, total, means), at = self._last, self._positions
        diagonal, coef = self._solution.diagonal, self._solution.coef
        centres = (means - coef / diagonal[:, None])[at]
        variances = np.maximum(1 / diagonal - 1 / total, 0)[at]
        others = np.maximum(total[at] - precisions, 0)
        variances = variances / (1 + variances * others)
        pull = total[at, None] * (means[at] - centres) - precisions[:, None] * (targets - centres)
        return HeldOut(centres + (variances * (others > 0))[:, None] * pull, variances)

    def posterior(self) -> Posterior:
        """Return that of the last solve."""
        return Posterior(*self._layout, 1 / self._last[2], *self._solution[:3], self._n_kept)


@contextmanager
def conditioning(
    kernel: TableKernel, rows: Rows, places: Array, options: Options, noise: float = 0.0
) -> Iterator[Conditioner]:
    """Lay out the blocks and the landmarks, and keep the workers for as long as they are needed."""
    n, numbers, rng = len(rows), options.numbers, np.random.default_rng(options.seed)
    room = math.sqrt(Share.BLOCK_AT_WORK * numbers / _COPIES) / LARGEST
    size, n_landmarks = (max(int(min(most, room)), 2) for most in (_BLOCK, _LANDMARKS))
    atlas: Atlas | None = None
    blocks, chosen = [np.arange(n)], rows[:0]
    if options.solver_for(n) == "local" and n > LARGEST * size:
        atlas, blocks = partition(kernel, rows, size, rng)
        chosen = rows[places[np.sort(np.unique(places, return_index=True)[1])[:n_landmarks]]]
        numbers *= Share.KEPT_BLOCKS
    order, bounds = np.concatenate(blocks), np.cumsum([0, *map(len, blocks)])
    rough = options.rough and n > _BLOCK and noise > LOUD * kernel.diag(rows[:size]).mean()
    landmarks = Landmarks.of(kernel, chosen, np.float32 if rough else np.float64)
    parts = [slice(*pair) for pair in pairwise(bounds)]
    n_jobs = options.n_jobs if atlas else 1
    row_bytes = sum(each.nbytes for each in kernel.prepare(rows[:1]).as_columns())
    n_kept = Share.PREPARED_BLOCKS * options.budget / row_bytes
    bar = tqdm(desc="Solving", unit=" blocks", disable=not options.verbose)
    with bar, Workers(n_jobs, landmarks) as workers:
        solver = Solver(landmarks, rows[order], parts, workers, numbers * (1 + rough), bar.update)
        yield Conditioner(solver, places, (kernel, chosen, atlas, rows, order, bounds), n_kept)
