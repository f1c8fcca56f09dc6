"""The fit to a quantity, and the quantiles of a new observation of it.

On the scale where the likelihood's noise is even, an observation is a centre plus a deviation times
a residual. `Noise` learns the residuals' law, from predictions that never saw their own targets.

Counts are first spread evenly up to the next count, so the floor of a quantile is theirs (Machado
and Santos Silva, 2005). Otherwise a bound just above 0 would shut out every zero.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from .._stored.formats import State, Versioned
from .counts import Counts
from .echoes import originals
from .fitting import Task
from .learning import SAMPLE, Method
from .likelihoods import Likelihood
from .model import Model
from .noise import Noise

#: L-BFGS's evaluations: from the start, and from the last fit's kernel.
_EVALUATIONS, _FROM_LAST = 50, 3

#: Among rows that look alike, the held-out f is lowest where the target is highest, so `Noise`
#: could read each residual from it. It sees f with a random error of so many of f's deviations.
_BLUR = 0.5


@dataclass(frozen=True)
class Quantity(Versioned):
    """A fit to standardised targets, on the distinct rows' `values`."""

    model: Model
    likelihood: Likelihood
    values: Array
    amplitude: float
    #: The size of one count, or 0 if the targets are not counts.
    step: float

    @classmethod
    def fit(
        cls, task: Task, likelihood: Likelihood, values: Array, step: float, last: Quantity | None
    ) -> Quantity:
        """Learn the kernel, or go on from that of the `last` fit, and condition it."""
        if isinstance(likelihood, Counts):
            likelihood = last.likelihood if last else likelihood.suited_to(task)
        learner, events, method = task.learner, task.events, _method(task, likelihood)
        variables = last.model.carried(task) if last else learner.learn(events, method)
        if last and len(events) <= SAMPLE:
            variables = learner.on_sample(events, method.judge(1), variables, _FROM_LAST)
        process = task.solve(variables, likelihood)
        model = Model(task, [variables], [process.posterior], [1.0], process.mean)
        return cls(model, likelihood, values, process.amplitude, step)

    @property
    def dispersion(self) -> float:
        """φ, which for squared error is the variance of the noise."""
        return self.amplitude * self.model.task.learner.space.noise(self.model.variables[0])

    def moments(self, values: Array) -> tuple[Array, Array]:
        """Return the mean of f and its variance."""
        X = self.model.encode(values)
        return self.model.outputs(X)[:, 0], self.amplitude * self.model.posteriors[0].variance(X)

    def covariance(self, values: Array) -> tuple[Array, Array]:
        """Return the mean of f and its covariance."""
        X = self.model.encode(values)
        return self.model.outputs(X)[:, 0], self.amplitude * self.model.posteriors[0].covariance(X)

    def quantiles(self, values: Array, levels: Array) -> Array:
        """Return those of a new observation, with a column for each level."""
        noise, (f, variances) = self._noise(), self.moments(values)
        centres, deviations = self._steadied(f, variances)
        steps = deviations[:, None] * noise.quantiles(values, f, levels)
        return _scale(self.likelihood).unsteady(centres[:, None] + steps)

    def _noise(self) -> Noise:
        """Learn it at the first call. Other threads wait for that one."""
        state = vars(self)
        with state.setdefault("lock", Lock()):
            if "noise" not in state:
                state["noise"] = self._learn_noise()
        return state["noise"]

    def __getstate__(self) -> State:
        return {key: v for key, v in super().__getstate__().items() if key != "lock"}

    def _learn_noise(self) -> Noise:
        task, likelihood = self.model.task, self.likelihood
        if len(task.events) < 2:
            raise ValueError("One distinct sample tells nothing of the noise: fit on more samples.")
        solve = partial(task.solve, likelihood=likelihood)
        f = task.cross_fit(_method(task, likelihood), solve)[1].outputs[:, 0]
        # The deviations are the final kernel's, as a new row's are: any overconfidence cancels.
        final = solve(self.model.variables[0], guess=f, leave_out=True)
        centres, deviations = self._steadied(f, final.variances)
        rng = np.random.default_rng(task.learner.options.seed)
        y = task.events.targets[:, 0] + self.step * rng.random(len(f))
        residuals = (_scale(likelihood).steady(y) - centres) / deviations
        blur = _BLUR * np.sqrt(final.variances) * rng.standard_normal(len(f))
        sources = originals(final.posterior, task.events.places)
        return Noise.fit(task, self.values, f + blur, residuals, sources)

    def _steadied(self, f: Array, variances: Array) -> tuple[Array, Array]:
        """Return an observation's centre and deviation, on the scale where its noise is even."""
        scale, means = _scale(self.likelihood), self.likelihood.mean(f)
        deviations = np.sqrt(self.dispersion + variances * scale.stretch(means))
        return scale.steady(means + self.step / 2), deviations


class _Scale(NamedTuple):
    """The map to where the noise is even, its inverse, and its squared slope by f at a mean."""

    steady: Callable[[Array], Array]
    unsteady: Callable[[Array], Array]
    stretch: Callable[[Array], Array]


def _scale(likelihood: Likelihood) -> _Scale:
    if isinstance(counts := likelihood, Counts):
        return _Scale(counts.steady, counts.unsteady, lambda m: m**2 / counts.variance(m))
    if likelihood.power:
        return _Scale(np.log, np.exp, np.ones_like)
    return _Scale(np.asarray, np.asarray, np.ones_like)


def _method(task: Task, likelihood: Likelihood) -> Method:
    return task.by_evidence(likelihood, _EVALUATIONS, neighbours=True)
