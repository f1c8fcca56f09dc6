"""The fit to classes.

A process fits the coded classes by squared error, with a kernel judged by its leave-one-out log
loss. Its outputs are calibrated, and each logit then takes a little from the others.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from .._base.types import Array
from ..losses import Loss, make_loss
from ..tuning.calibration import Calibration, calibrate, mix_classes
from ..tuning.sample import N_FOLDS
from .fitting import Process, Task
from .judges import log_loss_judge
from .learning import Method
from .likelihoods import Gaussian
from .model import Model
from .posterior import Posterior

EVALUATIONS = 15


@dataclass(frozen=True)
class ClassModel(Model):
    """A model whose posteriors' outputs have been multiplied by the matrix `mixing`."""

    mixing: Array


def fit_classes(task: Task) -> ClassModel:
    """Return the model whose outputs are calibrated logits."""
    variables, fit = fit_crisp(task)
    sharpness, intercepts, _ = own_calibration(task, with_lone_classes(task, fit))
    mixing, shift = mix_classes(_loss(task), *_judged(task, sharpness * fit.outputs + intercepts))
    intercept = (sharpness * fit.mean + intercepts) @ mixing + shift
    posterior = _mixed(fit.posterior, mixing)
    return ClassModel(task, [variables], [posterior], [sharpness], intercept, mixing)


def refit_classes(task: Task, last: Model) -> ClassModel:
    """Condition the last fit's kernel on new events, and keep its calibration.

    That kernel has seen the events, which therefore cannot calibrate it.
    """
    variables, mixing = last.carried(task), cast(ClassModel, last).mixing
    fit = task.solve(variables, Gaussian())
    intercept = last.intercept + last.factors[0] * (fit.mean - last.task.mean(Gaussian())) @ mixing
    posterior = _mixed(fit.posterior, mixing)
    return ClassModel(task, [variables], [posterior], last.factors, intercept, mixing)


def fit_crisp(task: Task) -> tuple[Array, Process]:
    """Return the variables and the fit under squared error, with held-out outputs."""
    method = Method(lambda _: log_loss_judge(_loss(task)), EVALUATIONS, neighbours=True)
    return task.cross_fit(method, partial(task.solve, likelihood=Gaussian()))


def calibrated(task: Task, outputs: Array) -> Calibration:
    """Calibrate the events' held-out `outputs`."""
    return calibrate(_loss(task), *_judged(task, outputs))


def own_calibration(task: Task, outputs: Array) -> Calibration:
    """Return the calibration to predict with."""
    return calibrated(task, outputs).hedged(task.judged.sum())


def _judged(task: Task, outputs: Array) -> tuple[Array, Array, Array]:
    """Return the outputs, targets and masses of the held-out events, with every class among them.

    A class too rare to be in the held-out fold joins with that fold's share of its mass.
    """
    events, classes = task.events, _classes(task)
    absent = ~np.isin(classes, classes[task.judged])
    chosen, masses = task.judged | absent, events.masses / np.where(absent, N_FOLDS, 1)
    return outputs[chosen], events.targets[chosen], masses[chosen]


def _classes(task: Task) -> Array:
    targets = task.events.targets
    return np.unique(targets @ np.arange(1, targets.shape[1] + 1), return_inverse=True)[1]


def _loss(task: Task) -> Loss:
    return make_loss("log_loss", task.events.targets.shape[1] > 1)


def _mixed(posterior: Posterior, mixing: Array) -> Posterior:
    coef, landmark_coef = posterior.coef @ mixing, posterior.landmark_coef @ mixing
    return replace(posterior, coef=coef, landmark_coef=landmark_coef)


def with_lone_classes(task: Task, process: Process) -> Array:
    """Put a class's only event back in its output: a fit without the class is sure to miss it."""
    classes = _classes(task)
    lone = np.flatnonzero(np.bincount(classes)[classes] == 1)
    if len(lone):
        X = task.learner.rows[task.events.places[lone]]
        process.outputs[lone] = process.mean + process.posterior.mean(X)
    return process.outputs
