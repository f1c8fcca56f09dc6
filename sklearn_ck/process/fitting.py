"""What the fits to quantities and to classes share: a process under one likelihood, and folds.

Nothing is calibrated on the events that chose it. A kernel is learned without one fold, and gives
that fold's leave-one-out outputs. With few events each fold has its turn.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from .._stored.formats import Versioned
from ..skeleton.activation import Activation
from ..table.schema import Feature
from ..tuning.sample import N_FOLDS
from .conditioning import Options, conditioning
from .events import Events
from .hyperparameters import Space
from .judges import Evidence
from .learning import SAMPLE, Learner, Method
from .likelihoods import Gaussian, Likelihood, at_mode
from .posterior import Posterior
from .rows import Groups


class Process(NamedTuple):
    """A fit whose outputs are mean + posterior.mean, with the covariance amplitude·posterior's."""

    posterior: Posterior
    mean: Array
    amplitude: float
    #: On request, each event's output without it, the variance of that, and the dispersion.
    outputs: Array
    variances: Array
    dispersions: Array


@dataclass(frozen=True)
class Task(Versioned):
    """The encoded training data."""

    learner: Learner
    events: Events

    @classmethod
    def of(
        cls,
        features: list[Feature],
        values: Array,
        events: Events,
        network: tuple[int, Activation],
        options: Options,
    ) -> Task:
        """Encode the distinct rows' `values`. The `network` is a depth and an activation."""
        groups = Groups(features)
        rows = groups.rows(values)
        space = Space.of(*network, groups, values.shape[1], rows[events.places[:10_000]])
        return cls(Learner(space, rows, options), events)

    @property
    def is_large(self) -> bool:
        """Whether the events outside a fold are more than one sample."""
        return bool(np.sum(self.events.folds != 0) > SAMPLE)

    @property
    def folds(self) -> range:
        """Those that are held out in turn."""
        return range(1 if self.is_large else N_FOLDS)

    @property
    def judged(self) -> Array:
        """Whether each event is in one of them."""
        return self.events.folds < len(self.folds)

    def only(self, part: Array | slice) -> tuple[Task, Array]:
        """Return the task on a `part` of the events, and the indices of the rows that it keeps."""
        events = self.events[part]
        used, places = np.unique(events.places, return_inverse=True)
        learner = replace(self.learner, rows=self.learner.rows[used])
        return Task(learner, replace(events, places=places)), used

    def by_evidence(self, likelihood: Likelihood, n_evaluations: int, neighbours: bool) -> Method:
        """Return the method that maximises the marginal likelihood."""
        mean, n_rows = float(self.mean(likelihood)[0]), len(self.learner.rows)
        judge = partial(Evidence, likelihood, mean, n_rows)
        return Method(judge, n_evaluations, neighbours, isinstance(likelihood, Gaussian))

    def solve(
        self,
        variables: Array,
        likelihood: Likelihood,
        guess: Array | None = None,
        leave_out: bool = False,
    ) -> Process:
        """Condition on all events. Only a Gaussian likelihood takes several outputs.

        Newton's method starts from a `guess` at the outputs. With many events its first step is its
        last: the others would each take as long, and on average they predict no better.
        """
        learner, events, mean = self.learner, self.events, self.mean(likelihood)
        kernel, noise = learner.space.kernel(variables), learner.space.noise(variables)
        y, precisions, targets = events.targets, events.full_weights / noise, events.targets - mean
        with conditioning(
            kernel, learner.rows, events.places, learner.options, noise
        ) as conditioner:
            if guess is not None and self.is_large:
                curvatures, working = likelihood.linearised(guess, y[:, 0])
                precisions, targets = precisions * curvatures, working - mean
            elif not isinstance(likelihood, Gaussian):
                start = (
                    likelihood.link((y[:, 0] + likelihood.mean(mean)) / 2)
                    if guess is None
                    else guess
                )
                precisions, targets = at_mode(
                    likelihood, y[:, 0], precisions, mean[0], conditioner.solve_one, start
                )
            f, coef = conditioner.solve(precisions, targets.reshape(y.shape), leave_out)
            outputs, variances = conditioner.held_out() if leave_out else (f[:0], np.zeros(0))
        deviance = 2 * np.sum(events.weights @ likelihood.value(mean + f, y)) + noise * np.vdot(
            f, coef
        )
        dispersion = likelihood.dispersion(max(deviance, 0) / y.size, y[:, 0], events.weights)
        amplitude, dispersions = dispersion / noise, np.full(len(variances), dispersion)
        return Process(
            conditioner.posterior(),
            mean,
            amplitude,
            mean + outputs,
            amplitude * variances,
            dispersions,
        )

    def cross_fit(self, method: Method, solve: Callable[..., Process]) -> tuple[Array, Process]:
        """Return the folds' mean variables, and their fit with the folds' own held-out outputs."""
        events = self.events
        found = [self.learner.learn(events[events.folds != fold], method) for fold in self.folds]
        variables = np.mean(list(zip_longest(*found, fillvalue=0)), axis=1)  # Some may have a turn.
        process = solve(variables, leave_out=True)
        for fold, own in enumerate(found if len(found) > 1 else ()):
            for kept, honest in zip(process[3:], solve(own, leave_out=True)[3:], strict=True):
                kept[events.folds == fold] = honest[events.folds == fold]
        return variables, process

    def mean(self, likelihood: Likelihood) -> Array:
        """Return the prior's mean of each output."""
        return likelihood.link(np.average(self.events.targets, axis=0, weights=self.events.masses))
