"""The fit to two classes, which blends the logits of two processes.

The *crisp* one is that of any number of classes. The *soft* one has the logistic likelihood, and is
better where classes overlap. Held-out events decide each one's share.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
from scipy.special import softmax

from .._base.threads import one_blas_thread
from .._base.types import Array
from .classes import EVALUATIONS, calibrated, fit_crisp, own_calibration, with_lone_classes
from .fitting import Process, Task
from .hyperparameters import Space
from .likelihoods import Gaussian, Logistic
from .model import Model
from .propagation import by_propagation
from .rereading import Rereading
from .rows import Rows

#: The blend's likelihood has this power. If both fits are good, a few events decide between them.
_TEMPERED = 0.25

#: The crisp outputs' logit turns into a logarithm within this distance of ±1.
_EDGE = 0.2


@dataclass(frozen=True)
class TwoClassModel(Model):
    """logit = intercept + factors·(the link of mean + the crisp posterior's, the soft one's)."""

    mean: Array
    #: The soft process's hyperparameters.
    second: Space

    @property
    def rereading(self) -> Rereading:
        """How the soft process reads a row."""
        return cast(Rereading, self.second.groups)

    def outputs(self, X: Rows) -> Array:
        (crisp, soft), (first, second) = self.posteriors, self.factors
        with one_blas_thread():
            logits = first * _link(self.mean + crisp.mean(X))
            return self.intercept + logits + second * soft.mean(self.rereading.reread(X))

    def _attributions(self, X: Rows) -> Array:
        """The link multiplies the crisp ones by its mean slope along the path."""
        crisp = self._by_column(self.posteriors[0], self.task.learner.space, X)
        soft = self._by_column(self.posteriors[1], self.second, self.rereading.reread(X))
        end = self.mean + self.posteriors[0].mean(X)
        rise = crisp.sum(axis=2)
        rise = np.where(np.abs(rise) > 1e-6, rise, 1e-6)
        slopes = (_link(end) - _link(end - rise)) / rise
        return self.factors[0] * slopes[..., None] * crisp + self.factors[1] * soft


def fit_two_classes(task: Task) -> TwoClassModel:
    """Return the model whose output is the calibrated logit."""
    first, crisp = fit_crisp(task)
    sharpness, logits = _crisp_logits(task, crisp)
    other = _reread(task)
    guesses = np.zeros(len(task.learner.rows))
    guesses[task.events.places] = logits
    method = other.by_evidence(Logistic(), EVALUATIONS, neighbours=False)
    method = method._replace(batch_judge=partial(by_propagation, guesses))
    second, soft = other.cross_fit(
        method, partial(other.solve, likelihood=Logistic(), guess=logits)
    )
    softness = own_calibration(task, with_lone_classes(other, soft)).sharpness
    outputs = np.dstack([_link(crisp.outputs), soft.outputs])

    def blend(share: float) -> Array:
        """The two weights sum to 1, so that the calibration's prior keeps its meaning."""
        weights = np.array([(1 - share) * sharpness, share * softness])
        return weights / weights.sum()

    shares = np.linspace(0, 1, 9)  # Their mean under the posterior, from a uniform prior.
    losses = np.array([calibrated(task, outputs @ blend(share)).loss for share in shares])
    weights = blend(shares @ softmax(-_TEMPERED * losses))
    both, intercepts, _ = own_calibration(task, outputs @ weights)
    factors, posteriors = list(both * weights), [crisp.posterior, soft.posterior]
    intercept = factors[1] * soft.mean + intercepts
    space = other.learner.space
    return TwoClassModel(task, [first, second], posteriors, factors, intercept, crisp.mean, space)


def refit_two_classes(task: Task, last: Model) -> TwoClassModel:
    """Condition the last fit's kernels on new events, and keep its calibration."""
    if not isinstance(last, TwoClassModel) or task.is_large != last.task.is_large:
        return fit_two_classes(task)  # One Newton step's outputs are not on the mode's scale.
    other = _reread(task)
    first, space = last.carried(task), other.learner.space
    second = space.carried(last.second, last.variables[1])
    crisp = task.solve(first, Gaussian(), leave_out=True)
    soft = other.solve(second, Logistic(), _crisp_logits(task, crisp)[1])
    intercept = last.intercept + last.factors[1] * (soft.mean - last.task.mean(Logistic()))
    posteriors = [crisp.posterior, soft.posterior]
    return TwoClassModel(
        task, [first, second], posteriors, last.factors, intercept, crisp.mean, space
    )


def _link(outputs: Array) -> Array:
    """Return half the logit of the probability (1 + outputs)/2, continued smoothly past 0 and 1."""
    return (np.arcsinh((1 + outputs) / _EDGE) - np.arcsinh((1 - outputs) / _EDGE)) / 2


def _crisp_logits(task: Task, crisp: Process) -> tuple[float, Array]:
    """Return their sharpness, and the held-out logits from which the soft process starts."""
    linked = _link(with_lone_classes(task, crisp))
    sharpness, intercepts, _ = own_calibration(task, linked)
    return sharpness, (sharpness * linked + intercepts)[:, 0].clip(-5, 5)


def _reread(task: Task) -> Task:
    learner, space = task.learner, task.learner.space
    rereading = Rereading(space.groups, learner.rows)
    rows = rereading.reread(learner.rows)
    space = Space.of(
        space.depth, space.activation, rereading, space.n_columns, rows[task.events.places[:10_000]]
    )
    return replace(task, learner=replace(learner, space=space, rows=rows))
