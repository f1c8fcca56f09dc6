"""The fit to classes.

One process fits the coded classes by squared error, with a kernel judged by its leave-one-out log
loss. For two classes a second has the logistic likelihood. The first is better where classes are
crisp, and the second where they overlap, so their logits are blended as held-out events support.
For more classes, each logit takes a little from the others.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
from scipy.special import softmax

from .._base.types import Array
from ..losses import Loss, make_loss
from ..tuning.calibration import Calibration, calibrate, mix_classes
from .fitting import Process, Task
from .judges import log_loss_judge
from .learning import Method
from .likelihoods import Gaussian, Logistic
from .model import Model
from .posterior import Posterior

_EVALUATIONS = 15

#: The blend's likelihood has this power. If both fits are good, a few events decide between them.
_TEMPERED = 0.25


@dataclass(frozen=True)
class ClassModel(Model):
    """A model whose posteriors' outputs have been multiplied by the matrix `mixing`."""

    mixing: Array


def fit_classes(task: Task) -> ClassModel:
    """Return the model whose outputs are calibrated logits."""
    targets, masses = task.events.targets[task.judged], task.events.masses[task.judged]
    loss, n_draws, calibrated = _loss(task), len(targets), partial(_calibrated, task)
    method = Method(lambda _: log_loss_judge(loss), _EVALUATIONS, neighbours=True)
    variables, crisp = task.cross_fit(method, partial(task.solve, likelihood=Gaussian()))
    sharpness, intercepts, _ = _own_calibration(task, crisp)
    logits = sharpness * crisp.outputs + intercepts
    if targets.shape[1] > 1:
        mixing, shift = mix_classes(loss, logits[task.judged], targets, masses)
        intercept = (sharpness * crisp.mean + intercepts) @ mixing + shift
        posterior = _mixed(crisp.posterior, mixing)
        return ClassModel(task, [variables], [posterior], [sharpness], intercept, mixing)

    method = task.by_evidence(Logistic(), _EVALUATIONS, neighbours=False)
    second, soft = task.cross_fit(method, partial(_solve_soft, task, logits))
    softness = _own_calibration(task, soft).sharpness
    outputs = np.dstack([crisp.outputs, soft.outputs])

    def blend(share: float) -> Array:
        """The two weights sum to 1, so that the calibration's prior keeps its meaning."""
        weights = np.array([(1 - share) * sharpness, share * softness])
        return weights / weights.sum()

    shares = np.linspace(0, 1, 9)  # Their mean under the posterior, from a uniform prior.
    losses = np.array([calibrated(outputs @ blend(share)).loss for share in shares])
    weights = blend(shares @ softmax(-_TEMPERED * losses))
    both, intercepts, _ = calibrated(outputs @ weights).hedged(n_draws)
    factors, posteriors = both * weights, [crisp.posterior, soft.posterior]
    intercept = factors @ [crisp.mean, soft.mean] + intercepts
    return ClassModel(task, [variables, second], posteriors, list(factors), intercept, np.eye(1))


def refit_classes(task: Task, last: Model) -> ClassModel:
    """Condition the last fit's kernels on new events, and keep its calibration.

    Those kernels have seen the events, which therefore cannot calibrate them.
    """
    variables, likelihoods = last.carried(task), (Gaussian(), Logistic())
    fits = [task.solve(variables[0], Gaussian(), leave_out=len(variables) > 1)]
    if len(variables) > 1:
        if (fits[0].posterior.atlas is None) != (last.posteriors[0].atlas is None):
            return fit_classes(task)  # One Newton step's outputs are not on the mode's scale.
        sharpness, intercepts, _ = _own_calibration(task, fits[0])
        fits.append(_solve_soft(task, sharpness * fits[0].outputs + intercepts, variables[1]))
    before = [last.task.mean(likelihood) for likelihood in likelihoods[: len(fits)]]
    moves = (f * (fit.mean - mean) for f, fit, mean in zip(last.factors, fits, before, strict=True))
    mixing = cast(ClassModel, last).mixing
    posteriors = [_mixed(fit.posterior, mixing) for fit in fits]
    intercept = last.intercept + sum(moves) @ mixing
    return ClassModel(task, variables, posteriors, last.factors, intercept, mixing)


def _solve_soft(task: Task, logits: Array, variables: Array, leave_out: bool = False) -> Process:
    """Solve under the logistic likelihood, from the other process's held-out `logits`."""
    return task.solve(variables, Logistic(), logits[:, 0].clip(-5, 5), leave_out)


def _loss(task: Task) -> Loss:
    return make_loss("log_loss", task.events.targets.shape[1] > 1)


def _calibrated(task: Task, outputs: Array) -> Calibration:
    judged, events = task.judged, task.events
    return calibrate(_loss(task), outputs[judged], events.targets[judged], events.masses[judged])


def _own_calibration(task: Task, process: Process) -> Calibration:
    return _calibrated(task, _with_lone_classes(task, process)).hedged(task.judged.sum())


def _mixed(posterior: Posterior, mixing: Array) -> Posterior:
    coef, landmark_coef = posterior.coef @ mixing, posterior.landmark_coef @ mixing
    return replace(posterior, coef=coef, landmark_coef=landmark_coef)


def _with_lone_classes(task: Task, process: Process) -> Array:
    """Put a class's only event back in its output: a fit without the class is sure to miss it."""
    _, classes, sizes = np.unique(
        task.events.targets @ np.arange(1, process.mean.size + 1),
        return_inverse=True,
        return_counts=True,
    )
    lone = np.flatnonzero(sizes[classes] == 1)
    if len(lone):
        X = task.learner.rows[task.events.places[lone]]
        process.outputs[lone] = process.mean + process.posterior.mean(X)
    return process.outputs
