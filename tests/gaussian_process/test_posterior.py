"""The mean, the deviation, the covariance and the draws, against scikit-learn's process."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import PairwiseKernel

from sklearn_ck import ConjugateGPRegressor

SOLVERS = {"exact": {"solver": "exact"}, "local": {"solver": "local", "memory_budget": 1}}
RNG = np.random.default_rng(0)
X, X_NEW = RNG.uniform(-1, 1, (2, 120, 3))
X_NEW = X_NEW[:15]
SIGNAL = np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2]
Y = 50 + 7 * (SIGNAL + 0.2 * RNG.normal(size=len(X)))
COUNTS = RNG.poisson(np.exp(2 * SIGNAL - 1))


@pytest.fixture(scope="module", params=SOLVERS)
def model(request):
    return ConjugateGPRegressor(**SOLVERS[request.param]).fit(X, Y)


def test_on_few_rows_it_is_scikit_learns_process():
    model = ConjugateGPRegressor().fit(X[:40], Y[:40])
    (process,), indices = model._fit.model.processes, np.arange(55.0)[:, None]
    gram = process.amplitude * process.posterior.kernel.gram(model._features(np.r_[X[:40], X_NEW]))
    kernel = PairwiseKernel(
        metric=lambda i, j, gamma: gram[int(i[0]), int(j[0])], gamma_bounds="fixed"
    )
    oracle = GaussianProcessRegressor(kernel, alpha=process.dispersion, normalize_y=True)
    means, covariance = oracle.fit(indices[:40], Y[:40]).predict(indices[40:], return_cov=True)
    assert_allclose(model.predict(X_NEW), means, atol=1e-6)
    assert_allclose(model.predict(X_NEW, return_cov=True)[1], covariance, atol=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("loss", "y"), [("squared_error", Y), ("poisson", COUNTS)])
def test_deviations_covariances_and_draws_agree(solver, loss, y, brief_learning):
    model = ConjugateGPRegressor(loss=loss, **SOLVERS[solver]).fit(X, y)
    means, std = model.predict(X_NEW, return_std=True)
    again, covariance = model.predict(X_NEW, return_cov=True)
    assert_allclose([means, again], [model.predict(X_NEW)] * 2)
    assert_allclose(covariance.diagonal(), std**2, rtol=1e-7)
    draws = model.sample_y(X_NEW, 100_000)
    assert_allclose((draws.mean(axis=1) - means) / std, 0, atol=0.02)
    if loss == "poisson":  # A log-normal's sample variance settles far slower than its logarithm's.
        draws, covariance = np.log(draws), np.log1p(covariance / np.outer(means, means))
    units = np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
    assert_allclose(np.cov(draws) / units, covariance / units, atol=0.04)


def test_draws_are_seeded_and_equal_on_equal_rows(model):
    rows = np.r_[X_NEW[:1], X_NEW[:1], X]
    draws = model.sample_y(rows, 3)
    assert draws.shape == (len(rows), 3)
    assert_allclose(draws[0], draws[1], atol=1e-3)
    assert_array_equal(draws, model.sample_y(rows, 3))
    assert not np.allclose(draws, model.sample_y(rows, 3, random_state=1))


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_fit_without_noise_draws_through_its_targets(solver):
    model = ConjugateGPRegressor(**SOLVERS[solver]).fit(X, X[:, 0])
    assert_allclose(model.sample_y(X)[:, 0], X[:, 0], atol=0.02)


def test_the_deviation_leaves_out_the_noise_and_grows_away_from_the_data(model):
    inside, outside = model.predict([[0, 0, 0], [2, 2, 2]], return_std=True)[1]
    assert inside < 7 * 0.2 < outside


def test_bad_requests_are_refused_by_name(model):
    with pytest.raises(ValueError, match="return_std and return_cov"):
        model.predict(X, return_std=True, return_cov=True)
    with pytest.raises(ValueError, match="n_samples"):
        model.sample_y(X, 0)
