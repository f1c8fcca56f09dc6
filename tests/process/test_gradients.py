"""What is learned by: each judge's value and gradient, the prior, and Adam."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from sklearn_ck.losses import make_loss
from sklearn_ck.process import kernel, likelihoods
from sklearn_ck.process.judges import log_loss_judge
from sklearn_ck.process.likelihoods import Gamma, Gaussian, Logistic, Poisson
from sklearn_ck.tuning.optimisers import REACH, adam

from ..helpers import rows
from .tables import problem, task_and_variables

pytestmark = pytest.mark.usefixtures("unlearned")

LIKELIHOODS = {
    "squared_error": Gaussian(),
    "poisson": Poisson(),
    "gamma": Gamma(),
    "two": Logistic(),
}


def differences(function, point, step=1e-4):
    moves = step * np.eye(len(point))
    return np.array([function(point + e) - function(point - e) for e in moves]) / (2 * step)


@pytest.mark.parametrize(
    ("kind", "by_evidence", "turned"),
    [
        *((kind, True, False) for kind in LIKELIHOODS),
        *((kind, False, False) for kind in ("two", "three")),
        ("squared_error", True, True),
    ],
)
def test_a_judges_gradient_is_that_of_its_value(
    kind, by_evidence, turned, either_loops, monkeypatch
):
    monkeypatch.setattr(likelihoods, "_TOLERANCE", 1e-5)
    monkeypatch.setattr(kernel, "TILE", 2**8)
    task, variables = task_and_variables(*problem(kind, 45), np.linspace(0.5, 2, 45), turned)

    def evaluate(point):
        if by_evidence:
            judge = task.by_evidence(LIKELIHOODS[kind], 1, False).judge(1)
        else:
            judge = log_loss_judge(make_loss("log_loss", kind == "three"))
        return task.learner.evaluate(point, task.events, judge)

    expected = differences(lambda point: evaluate(point)[0], variables)
    assert_allclose(evaluate(variables)[1], expected, atol=1e-5 * np.abs(expected).max())


def test_the_priors_gradient_is_that_of_its_value():
    task, variables = task_and_variables(*problem("squared_error", 20), turned=True)
    prior = task.learner.space.prior
    assert_allclose(prior(variables)[1], differences(lambda v: prior(v)[0], variables), atol=1e-6)


def test_the_gaussian_evidence_is_the_density_at_its_best_amplitude():
    task, variables = task_and_variables(*problem("squared_error", 30), np.linspace(0.5, 2, 30))
    learner, events = task.learner, task.events
    A = learner.space.kernel(variables).gram(learner.rows[events.places])
    A += np.diag(learner.space.noise(variables) / events.weights)
    y = events.targets[:, 0] - np.average(events.targets, weights=events.weights[:, None])
    expected = -multivariate_normal(cov=A * (y @ np.linalg.solve(A, y)) / 30).logpdf(y)
    constant = (np.log(events.weights).sum() - 30 * np.log(2 * np.pi)) / 2
    found = learner.evaluate(variables, events, task.by_evidence(Gaussian(), 1, False).judge(1))[0]
    assert found == pytest.approx(expected + constant)


def test_adam_finds_a_minimum_through_noise_at_any_scale_and_within_reach():
    best, scales, noise = np.array([2, -1, 50]), np.array([1e-3, 1e3, 1]), rows(150, 3)
    steps = []

    def gradient(point, step):
        steps.append(step)
        return scales * (point - best + noise[step] / 2)

    assert_allclose(adam(gradient, np.zeros(3), 150, 0.3), [2, -1, REACH], atol=0.15)
    assert steps == list(range(150))


def test_adams_first_steps_have_the_size_of_its_rate():
    points = []
    adam(lambda point, _: points.append(point) or np.array([7.0, -0.01]), np.zeros(2), 30, 0.1)
    assert_allclose(np.diff(points[:4], axis=0), [[-0.1, 0.1]] * 3, rtol=1e-5)
