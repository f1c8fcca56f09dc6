"""Every decision of a fit that depends on the size of the table or on the memory budget."""

from __future__ import annotations

import math
from dataclasses import dataclass

from .._base.budget import OF_FREE_MEMORY, Share
from .._base.limits import free_memory
from .._base.memory import MEGABYTE
from .._stored.plain import Record
from ..tuning.folds import N_FOLDS
from ..tuning.held_out import FEWEST_NEIGHBOURS, n_neighbours

#: L-BFGS learns on so many rows. An evaluation is cubic in them, and takes about 50 ms.
SAMPLE_ROWS = 1000

#: Adam learns from any further rows, in batches of so many.
BATCH_ROWS = 500

#: "auto" is exact up to so many distinct rows. Their Gram matrix takes 200 MB.
EXACT_ROWS = 5000

#: The local solver's landmarks, and the rows of a typical block.
BLOCK_ROWS = 1000

#: A block may be this many times as large.
LARGEST_BLOCK = 1.5

#: A block at work holds about so many arrays of its own size.
BLOCK_COPIES = 10


@dataclass(frozen=True)
class Options(Record, tag="options"):
    """The estimators' arguments that say how to compute, checked."""

    solver: str
    #: In bytes.
    budget: float
    n_jobs: int | None
    seed: int
    verbose: bool


@dataclass(frozen=True)
class Plan:
    """How to learn, and how to solve."""

    options: Options
    #: The rows on which L-BFGS learns, and those in a batch of Adam.
    n_sample: int
    n_batch: int
    #: Whether the sharp kernel has more rows to learn from than the sample holds.
    in_batches: bool
    #: Whether the rows are so many that the sharp process tries the likelihood's costlier form.
    is_large: bool
    #: The folds that are held out of learning, one at a time.
    n_folds: int
    #: How many rows the cautious process leaves out together.
    n_neighbours: int
    #: "exact" or "local", and whether the rows are too many for one block of the latter.
    solver: str
    in_blocks: bool
    block_rows: int
    #: The floats that the solver may hold.
    n_numbers: float
    #: Whether to work in float32 where the noise hides its rounding, which halves the time.
    rough: bool

    @property
    def has_cautious(self) -> bool:
        """Whether there are rows enough for the cautious process."""
        return self.n_neighbours >= FEWEST_NEIGHBOURS


def make_plan(n_rows: int, n_classes: int, options: Options, mild: bool) -> Plan:
    """Plan a fit to so many distinct rows. Real targets count as one class.

    A likelihood is `mild` if Newton's targets stay within the digits of float32.
    """
    affordable = math.isqrt(int(Share.EVALUATION_GRAM * options.budget / 8))
    n_sample, labelled = min(SAMPLE_ROWS, affordable), n_classes > 1
    # Classes are learned by held-out outputs, so those of other rows must calibrate them.
    many = n_rows - labelled * (n_rows // N_FOLDS) > n_sample
    n_numbers = min(options.budget, OF_FREE_MEMORY * free_memory()) / 8
    room = math.sqrt(Share.BLOCK_AT_WORK * n_numbers / BLOCK_COPIES) / LARGEST_BLOCK
    block_rows, solver = max(int(min(BLOCK_ROWS, room)), 2), _solver(n_rows, n_numbers, options)
    return Plan(
        options,
        n_sample=n_sample,
        n_batch=min(BATCH_ROWS, affordable),
        in_batches=many,
        is_large=n_rows > EXACT_ROWS,
        n_folds=labelled * (1 if many else N_FOLDS),
        n_neighbours=n_neighbours(n_rows, n_classes),
        solver=solver,
        in_blocks=solver == "local" and n_rows > LARGEST_BLOCK * block_rows,
        block_rows=block_rows,
        n_numbers=n_numbers,
        rough=mild and n_rows > SAMPLE_ROWS,
    )


def _solver(n_rows: int, n_numbers: float, options: Options) -> str:
    """The exact solver holds a factor and its inverse."""
    fits = 2 * n_rows**2 <= Share.WHOLE_GRAM * n_numbers
    if options.solver == "exact" and not fits:
        raise MemoryError(
            f"solver='exact' needs {16 * n_rows**2 / Share.WHOLE_GRAM / MEGABYTE:,.0f} MB for "
            f"{n_rows:,} distinct rows, and can have {8 * n_numbers / MEGABYTE:,.0f}: pass "
            "solver='local', or a larger memory_budget."
        )
    by_size = "exact" if fits and n_rows <= EXACT_ROWS else "local"
    return by_size if options.solver == "auto" else options.solver
