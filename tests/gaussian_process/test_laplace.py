"""Newton's method, against a generic optimiser."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import gamma, nbinom
from sklearn.exceptions import ConvergenceWarning

from sklearn_ck.gaussian_process import laplace
from sklearn_ck.gaussian_process.conditioning import condition
from sklearn_ck.gaussian_process.likelihoods import Counts
from sklearn_ck.gaussian_process.solvers.exact import ExactSolver
from sklearn_ck.tuning.observations import Observations

from .tables import kernel_and_problem, problem


@pytest.mark.parametrize("kind", ["poisson", "gamma"])
@pytest.mark.parametrize(("tolerance", "error"), [(1e-5, 1e-5), (laplace.TOLERANCE, 1e-2)])
def test_the_mode_is_a_generic_optimisers(kind, tolerance, error, unlearned, monkeypatch):
    monkeypatch.setattr(laplace, "TOLERANCE", tolerance)
    model, X, y = problem(kind, 40)
    kernel, fit = kernel_and_problem(model, X.iloc[np.arange(40) % 32], y, np.linspace(0.5, 2, 40))
    seen, known = fit.data.observations, fit.data.features
    root, y = np.linalg.cholesky(kernel.gram(known) / kernel.noise), seen.targets[:, 0]

    def objective(v):
        f = (fit.mean + root @ v)[seen.rows]
        if kind == "gamma":
            return v @ v / 2 - seen.weights @ gamma.logpdf(y, 1, scale=np.exp(f))
        k = fit.likelihood.k  # The negative binomial's, which is linear in y.
        zero, one = (nbinom.logpmf(n, 1 / k, 1 / (1 + k * np.exp(f))) for n in (0, 1))
        return v @ v / 2 - (1 + k) * seen.weights @ (zero + y * (one - zero))

    best = minimize(objective, np.zeros(32), jac="3-point", options={"gtol": 1e-8}).x
    posterior = condition(kernel, fit, ExactSolver, None).posterior
    assert_allclose(posterior.mean(known)[:, 0], root @ best, atol=error)


@pytest.mark.parametrize("guess", [-8.0, 0.0, 8.0])
@pytest.mark.parametrize("largest", [3.0, 3e3, 1e5])
def test_a_step_that_is_cut_short_is_not_taken_for_the_mode(guess, largest):
    def solve(noise, targets):
        return targets / (100 + noise[:, None])

    y, ones = np.r_[largest, np.ones(999)][:, None], np.ones(1000)
    seen = Observations(np.arange(1000), y, np.zeros(1000, int), ones, ones, ones)
    sites = laplace.find_mode(
        Counts(k=1e-9), seen, ones, np.zeros(1), solve, np.full_like(y, guess)
    )
    coef = solve(sites.noise, sites.means)
    assert_allclose(np.exp(100 * coef) + coef, y, rtol=1e-2)


def test_running_out_of_steps_is_told_at_the_users_line(monkeypatch):
    monkeypatch.setattr(laplace, "MAX_STEPS", 1)
    model, X, y = problem("gamma", 40)
    with pytest.warns(ConvergenceWarning, match="Newton") as caught:
        model.fit(X, y)
    assert {warning.filename for warning in caught} == {__file__}
