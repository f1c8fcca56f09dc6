"""Newton's method, against scikit-learn's classifier and a generic optimiser."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import DotProduct

from sklearn_ck.process import likelihoods
from sklearn_ck.process.likelihoods import Gamma, Logistic, Poisson, at_mode

from .tables import problem, task_and_variables


def root_of_the_prior(task, variables):
    """Return features whose inner product is the prior's covariance at the events."""
    space, X = task.learner.space, task.learner.rows[task.events.places]
    return np.linalg.cholesky(space.kernel(variables).gram(X) / space.noise(variables)), X


@pytest.mark.parametrize(("tolerance", "error"), [(1e-5, 1e-6), (likelihoods._TOLERANCE, 1e-2)])
def test_the_logistic_fit_is_scikit_learns(tolerance, error, unlearned, monkeypatch):
    monkeypatch.setattr(likelihoods, "_TOLERANCE", tolerance)
    model, X, y = problem("two", 120)
    even = np.r_[np.flatnonzero(y)[:40], np.flatnonzero(1 - y)[:40]]  # Its prior mean is zero.
    task, variables = task_and_variables(model, X.iloc[even], y[even])
    root, encoded = root_of_the_prior(task, variables)
    oracle = GaussianProcessClassifier(DotProduct(0, "fixed"), optimizer=None)
    oracle = oracle.fit(root, task.events.targets[:, 0]).base_estimator_
    gram, fit = root @ root.T, task.solve(variables, Logistic())
    assert_allclose(
        fit.posterior.mean(encoded)[:, 0], gram @ (oracle.y_train_ - oracle.pi_), atol=error
    )
    variances = gram - gram @ np.linalg.solve(gram + np.diag(oracle.W_sr_**-2), gram)
    found = fit.amplitude * fit.posterior.variance(encoded)
    assert_allclose(found, variances.diagonal(), rtol=10 * error)
    judge = task.by_evidence(Logistic(), 1, False).judge(1)
    value = task.learner.evaluate(variables, task.events, judge)[0]
    assert value == pytest.approx(-oracle.log_marginal_likelihood_value_, rel=error)


@pytest.mark.parametrize("kind", ["poisson", "gamma"])
@pytest.mark.parametrize(("tolerance", "error"), [(1e-5, 1e-5), (likelihoods._TOLERANCE, 1e-2)])
def test_the_mode_is_a_generic_optimisers(kind, tolerance, error, unlearned, monkeypatch):
    monkeypatch.setattr(likelihoods, "_TOLERANCE", tolerance)
    task, variables = task_and_variables(*problem(kind, 40), np.linspace(0.5, 2, 40))
    root, encoded = root_of_the_prior(task, variables)
    y, weights = task.events.targets[:, 0], task.events.full_weights
    fit = task.solve(variables, Poisson() if kind == "poisson" else Gamma())

    def objective(v):
        f = fit.mean + root @ v
        each = np.exp(f) - y * f if kind == "poisson" else y * np.exp(-f) + f
        return weights @ each + v @ v / 2

    best = minimize(objective, np.zeros(40), jac="3-point", options={"gtol": 1e-8}).x
    assert_allclose(fit.posterior.mean(encoded)[:, 0], root @ best, atol=error)


def independent(variance, precisions, targets):
    coef = targets / (variance + 1 / precisions)
    return variance * coef, coef


@pytest.mark.parametrize("guess", [-8.0, 0.0, 8.0])
@pytest.mark.parametrize("largest", [3.0, 3e3, 1e5])
def test_a_step_that_is_cut_short_is_not_taken_for_the_mode(guess, largest):
    y, solve = np.r_[largest, np.ones(999)], partial(independent, 100.0)
    f, coef = solve(*at_mode(Poisson(), y, np.ones(1000), 0.0, solve, np.full(1000, guess)))
    assert_allclose(np.exp(f) + coef, y, rtol=1e-2)


def test_running_out_of_steps_is_told_once_at_the_users_line(monkeypatch):
    monkeypatch.setattr(likelihoods, "_MOST_STEPS", 1)
    model, X, y = problem("gamma", 40)
    with pytest.warns(ConvergenceWarning, match="Newton") as caught:
        model.fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]
