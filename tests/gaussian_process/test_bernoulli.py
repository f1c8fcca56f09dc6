"""Two classes on a large table: the Bernoulli likelihood, and when it is chosen."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from sklearn_ck import ConjugateGPClassifier
from sklearn_ck.gaussian_process import fitting, laplace, plan
from sklearn_ck.gaussian_process.conditioning import condition
from sklearn_ck.gaussian_process.likelihoods import bernoulli
from sklearn_ck.gaussian_process.solvers.exact import ExactSolver

from ..helpers import rows
from .tables import kernel_and_problem, problem
from .test_levels import table


def test_the_mode_solves_the_equations_of_kernel_logistic_regression(unlearned, monkeypatch):
    monkeypatch.setattr(laplace, "TOLERANCE", 1e-6)
    kernel, fit = kernel_and_problem(*problem("two", 60))
    kernel, seen = kernel.louder(30), fit.data.observations
    likelihood = bernoulli.Bernoulli(rates=fit.mean)
    coef = condition(kernel, replace(fit, likelihood=likelihood), ExactSolver, None).posterior.coef
    gram = kernel.gram(fit.data.features)
    found = likelihood.mean(fit.mean + gram @ coef)[seen.rows]

    root = bernoulli.STEEPNESS * np.linalg.cholesky(gram / kernel.noise)[seen.rows]
    slopes = root.T @ (seen.weights * (seen.targets[:, 1] - found[:, 1]))  # The mode's own weights.
    assert_allclose(logit(found[:, 1]), logit(fit.mean[1]) + root @ slopes, atol=1e-4)
    assert_allclose(found.sum(axis=1), 1)


@pytest.fixture
def losses(monkeypatch):
    """Return the test losses of a fit whose table counts as small, and as large."""
    monkeypatch.setattr(plan, "SAMPLE_ROWS", 500)

    def measure(X, y, n):
        found = []
        for limit in n, n - 1:
            monkeypatch.setattr(plan, "EXACT_ROWS", limit)
            model = ConjugateGPClassifier(solver="exact").fit(X[:n], y[:n])
            found.append(log_loss(y[n:], model.predict_proba(X[n:])))
        assert_allclose(model.explain(X[:9]).sum(axis=1), model.decision_function(X[:9]))
        return found

    return measure


def test_effects_that_add_up_in_the_logit_come_near_logistic_regression(losses):
    X, f = table(6000, [30, 60])
    y = np.random.default_rng(3).random(6000) < expit(4 * f)
    known = np.c_[X.x, np.sin(2 * X.z), np.eye(30)[X.c0.astype(int)], np.eye(60)[X.c1.astype(int)]]
    oracle = LogisticRegression(C=8, max_iter=1000).fit(known[:2000], y[:2000])
    small, large = losses(X, y, 2000)
    assert large < 0.97 * small
    assert large < 1.2 * log_loss(y[2000:], oracle.predict_proba(known[2000:]))


def test_crisp_classes_lose_nothing(losses):
    X = rows(6000, 4)
    small, large = losses(X, np.sin(2 * X[:, 0]) * np.sin(2 * X[:, 1]) > 0, 2000)
    assert large <= 1.02 * small


@pytest.mark.usefixtures("brief_learning")
def test_a_warm_start_keeps_the_likelihood_that_its_readout_suits(monkeypatch):
    monkeypatch.setattr(plan, "EXACT_ROWS", 1600)
    X = rows(4000, 4)
    y = np.random.default_rng(1).random(4000) < expit(4 * (X[:, 0] + X[:, 1] * X[:, 2]))
    monkeypatch.setattr(fitting, "costlier_form_pays", lambda _, problem: problem.plan.is_large)
    model = ConjugateGPClassifier(solver="exact", warm_start=True)
    before, after = (
        log_loss(y[2000:], model.fit(X[:n], y[:n]).predict_proba(X[2000:])) for n in (1550, 1650)
    )
    assert after < 1.03 * before
