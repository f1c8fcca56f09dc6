"""Learning the hyperparameters: by L-BFGS on a sample, and by Adam if there are more events.

A random batch is too thin to show fine structure, so Adam's are neighbours: under the kernel, which
shows interactions, or in one column, which shows what its single values do.
Only Adam learns a turn, whose many entries need more events than a sample has.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from tqdm.auto import tqdm

from .._base.budget import Share
from .._base.threads import one_blas_thread
from .._base.types import Array
from .._stored.formats import Versioned
from ..tuning.optimisers import adam, lbfgs
from .conditioning import LOUD, Options
from .events import Events
from .hyperparameters import Space
from .judges import Judge, noise_factor
from .rows import Rows

#: L-BFGS sees up to so many events. An evaluation is cubic in them.
SAMPLE = 1000

#: The events in a step of Adam, and in the sample that finds its start.
_BATCH = 750

#: Adam's steps and its rate, and at most how many times a batch counts against the prior.
_STEPS, _RATE, _COUNTED = 90, 0.3, 7

#: A judge remembers so many of its batches.
_MEMORY = 3

#: Batches come from at most so many events.
_POOL = 50_000


class Method(NamedTuple):
    """How to learn."""

    #: Makes a judge that remembers so many batches.
    judge: Callable[[int], Judge]
    n_evaluations: int
    #: Whether a batch is the events nearest to a random one. Otherwise they are near in one column.
    neighbours: bool
    #: Whether leave-one-out errors may raise the noise that L-BFGS found.
    checks_noise: bool = False
    #: Adam's judge, if it has its own.
    batch_judge: Judge | None = None


@dataclass(frozen=True)
class Learner(Versioned):
    """Learns on events that lie on the encoded `rows`."""

    space: Space
    rows: Rows
    options: Options

    def learn(self, events: Events, method: Method) -> Array:
        """Return the variables."""
        whole = len(events) <= self._affordable(SAMPLE)
        sample = events if whole else events[: self._affordable(_BATCH)]
        n_evaluations = method.n_evaluations if whole else min(method.n_evaluations, _STEPS // 4)
        found = self.on_sample(sample, method.judge(1), self.space.first(), n_evaluations)
        if method.checks_noise and len(sample) > 2:
            gram = self.space.kernel(found).gram(self.rows[sample.places])
            found = self.space.louder(found, noise_factor(sample, gram, self.space.noise(found)))
        return found if whole else self._on_batches(events[:_POOL], method, found)

    def on_sample(self, sample: Events, judge: Judge, start: Array, n_evaluations: int) -> Array:
        """Run L-BFGS."""

        def objective(variables: Array) -> tuple[float, Array]:
            value, gradient = self.evaluate(variables, sample, judge)
            prior, by_prior = self.space.prior(variables)
            bar.update()
            return (value + prior) / len(sample), (gradient + by_prior) / len(sample)

        with self._progress(n_evaluations) as bar, one_blas_thread():
            return lbfgs(objective, start, n_evaluations) if len(sample) else start

    def evaluate(
        self, variables: Array, batch: Events, judge: Judge, rough: bool = False
    ) -> tuple[float, Array]:
        """Return the judge's value, and its gradient by the variables. Three digits are `rough`."""
        if np.ptp(batch.targets, axis=0).max() < 1e-6:  # There is nothing but rounding to explain.
            return 0.0, np.zeros_like(variables)
        gram, pullback = self.space.kernel(variables).gram_and_pullback(self.rows[batch.places])
        noise = self.space.noise(variables)
        if rough and noise > LOUD * (batch.weights * gram.diagonal()).max():
            gram = gram.astype(np.float32)
        value, by_entry, by_noise = judge(batch, gram, noise)
        return value, self.space.pull(variables, pullback(by_entry.T), by_noise)

    def _on_batches(self, pool: Events, method: Method, start: Array) -> Array:
        size = min(self._affordable(_BATCH), len(pool) - 1)
        rows, counted = self.rows[pool.places], min(_COUNTED, len(pool) / size)
        judge = method.batch_judge or method.judge(_MEMORY)
        rng = np.random.default_rng(self.options.seed)

        def gradient(variables: Array, step: int) -> Array:
            if method.neighbours:  # The events are shuffled, and every class comes early.
                kernel = self.space.kernel(variables)
                inner = kernel.inner(rows[step : step + 1], rows)[0]
                distances = kernel.squares(rows) - 2 * inner
            else:
                distances = 1e-9 * rng.random(len(pool))
                if rows.marks.size:
                    marks = rows.marks[:, step % rows.marks.shape[1]]
                    distances += np.abs(marks - rng.uniform(marks.min(), marks.max()))
            batch = pool[np.sort(np.argpartition(distances, size)[:size])]
            bar.update()
            slope = self.evaluate(variables, batch, judge, rough=True)[1]
            return counted * slope + self.space.prior(variables)[1]

        with self._progress(_STEPS) as bar, one_blas_thread():
            return adam(gradient, self.space.with_turn(start), _STEPS, _RATE)

    def _affordable(self, n_events: int) -> int:
        return min(n_events, math.isqrt(int(Share.EVALUATION_GRAM * self.options.budget / 8)))

    def _progress(self, total: int) -> tqdm:
        return tqdm(desc="Learning the kernel", total=total, disable=not self.options.verbose)
