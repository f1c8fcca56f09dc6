"""The fit to classes.

One process fits the coded classes by squared error, with a kernel judged by its leave-one-out log
loss. For two classes a second has the logistic likelihood. The first is better where classes are
crisp, and the second where they overlap, so their logits are blended as held-out events support.
"""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy.special import softmax

from .._base.types import Array
from ..losses import make_loss
from ..tuning.calibration import Calibration, calibrate
from .fitting import Process, Task
from .judges import log_loss_judge
from .learning import Method
from .likelihoods import Gaussian, Logistic
from .model import Model

_EVALUATIONS = 15


def fit_classes(task: Task) -> Model:
    """Return the model whose outputs are calibrated logits."""
    events, judged = task.events, task.judged
    loss = make_loss("log_loss", events.targets.shape[1] > 1)

    def calibrated(outputs: Array) -> Calibration:
        return calibrate(loss, outputs[judged], events.targets[judged], events.masses[judged])

    method = Method(lambda _: log_loss_judge(loss), _EVALUATIONS, neighbours=True)
    variables, crisp = task.cross_fit(method, partial(task.solve, likelihood=Gaussian()))
    sharpness, intercepts, _ = calibrated(_with_lone_classes(task, crisp))
    intercept = sharpness * crisp.mean + intercepts
    if events.targets.shape[1] > 1:
        return Model(task, [variables], [crisp.posterior], [sharpness], intercept)

    logits = sharpness * crisp.outputs + intercepts
    method = task.by_evidence(Logistic(), _EVALUATIONS, neighbours=False)
    solve = partial(task.solve, likelihood=Logistic(), guess=logits[:, 0].clip(-5, 5))
    second, soft = task.cross_fit(method, solve)
    softness, shift, _ = calibrated(_with_lone_classes(task, soft))
    excess = softness * soft.outputs + shift - logits
    shares = np.linspace(0, 1, 9)  # Their mean under the posterior, from a uniform prior.
    share = shares @ softmax([-calibrated(logits + s * excess).loss for s in shares])
    both, intercepts, _ = calibrated(logits + share * excess)
    factors = [both * (1 - share) * sharpness, both * share * softness]
    intercept = (
        both * ((1 - share) * intercept + share * (softness * soft.mean + shift)) + intercepts
    )
    return Model(task, [variables, second], [crisp.posterior, soft.posterior], factors, intercept)


def refit_classes(task: Task, last: Model) -> Model:
    """Condition the last fit's kernels on new events, and keep its calibration.

    Those kernels have seen the events, which therefore cannot calibrate them.
    """
    variables, likelihoods = last.carried(task), (Gaussian(), Logistic())
    fits = [task.solve(*pair) for pair in zip(variables, likelihoods, strict=False)]
    before = [last.task.mean(likelihood) for likelihood in likelihoods[: len(fits)]]
    moves = (f * (fit.mean - mean) for f, fit, mean in zip(last.factors, fits, before, strict=True))
    posteriors = [fit.posterior for fit in fits]
    return Model(task, variables, posteriors, last.factors, last.intercept + sum(moves))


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
