"""What is learned by: each objective's value and gradient, the prior, and Adam."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from sklearn_ck.gaussian_process import laplace, leaving_out
from sklearn_ck.gaussian_process.kernel import table_kernel
from sklearn_ck.gaussian_process.learning import evaluate
from sklearn_ck.gaussian_process.objectives import held_out_loss, marginal_likelihood
from sklearn_ck.tuning.optimisers import REACH, adam

from ..helpers import rows
from .tables import KINDS, kernel_and_problem, problem

pytestmark = pytest.mark.usefixtures("unlearned")


def differences(function, point, step=1e-4):
    moves = step * np.eye(len(point))
    return np.array([function(point + e) - function(point - e) for e in moves]) / (2 * step)


def with_repeats(kind, mixed=False):
    """Some rows have several targets, and the weights make fractions of draws."""
    model, X, y = problem(kind, 75)
    X = X.iloc[np.arange(75) % 60]
    return kernel_and_problem(model, X, y, np.linspace(0.5, 6, 75), mixed)


def assert_gradient(kernel, data, objective):
    on_data = objective(data)
    found = evaluate(kernel, data, on_data)[1]
    expected = differences(lambda t: evaluate(kernel.with_theta(t), data, on_data)[0], kernel.theta)
    assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("kind", "mixed"), [("squared_error", True), *((kind, False) for kind in KINDS[:-2])]
)
def test_the_marginal_likelihoods_gradient(kind, mixed, either_loops, monkeypatch):
    monkeypatch.setattr(laplace, "TOLERANCE", 1e-7)
    monkeypatch.setattr(table_kernel, "TILE", 2**8)
    kernel, fit = with_repeats(kind, mixed)
    assert_gradient(kernel, fit.data, marginal_likelihood(fit.likelihood, fit.mean))


@pytest.mark.parametrize("way", ["one draw", "neighbours", "groups"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_held_out_losss_gradient(kind, way):
    kernel, fit = with_repeats(kind)
    ways = {
        "one draw": leaving_out.one_draw(),
        "neighbours": leaving_out.neighbours(kernel, fit.data, fit.plan),
        "groups": leaving_out.own_group(np.arange(60) ** 2 % 11),
    }
    assert_gradient(kernel, fit.data, held_out_loss(fit.likelihood, fit.mean, ways[way]))


def test_the_priors_gradient_is_that_of_its_value():
    kernel = with_repeats("squared_error", mixed=True)[0]
    expected = differences(lambda theta: kernel.prior(theta)[0], kernel.theta)
    assert_allclose(kernel.prior(kernel.theta)[1], expected, atol=1e-6)


def test_the_gaussian_marginal_likelihood_is_the_density_at_its_best_amplitude():
    model, X, y = problem("squared_error", 30)
    kernel, fit = kernel_and_problem(model, X.iloc[np.arange(30) % 24], y, np.linspace(0.5, 1, 30))
    seen = fit.data.observations
    A = kernel.gram(fit.data.features[seen.rows]) + np.diag(kernel.noise / seen.weights)
    y = seen.targets[:, 0] - np.average(seen.targets[:, 0], weights=seen.weights)
    expected = -multivariate_normal(cov=A * (y @ np.linalg.solve(A, y)) / 30).logpdf(y)
    constant = (np.log(seen.weights).sum() - 30 * np.log(2 * np.pi)) / 2
    found = evaluate(kernel, fit.data, marginal_likelihood(fit.likelihood, fit.mean)(fit.data))[0]
    assert found == pytest.approx(expected + constant)


def test_adam_finds_a_minimum_through_noise_at_any_scale_and_within_reach():
    best, scales, noise = np.array([2, -1, 50]), np.array([1e-3, 1e3, 1]), rows(150, 3)
    steps = []

    def gradient(point, step):
        steps.append(step)
        return scales * (point - best + noise[step] / 2)

    assert_allclose(adam(gradient, np.zeros(3), 150, 0.3), [2, -1, REACH], atol=0.15)
    assert steps == list(range(len(steps))) and len(steps) <= 150


def test_adams_first_steps_have_the_size_of_its_rate():
    points = []
    adam(lambda point, _: points.append(point) or np.array([7.0, -0.01]), np.zeros(2), 30, 0.1)
    assert_allclose(np.diff(points[:4], axis=0), [[-0.1, 0.1]] * 3, rtol=1e-5)


def test_adam_stops_once_it_has_converged_and_not_before():
    noise, counts = rows(200, 2), []
    for best in 0.0, 8.0:
        steps = []

        def gradient(point, step, best=best, steps=steps):
            steps.append(step)
            return point - best + noise[step] / 2

        assert_allclose(adam(gradient, np.zeros(2), 200, 0.1), best, atol=0.2)
        counts.append(len(steps))
    assert counts[0] < 120 < 180 < counts[1]
