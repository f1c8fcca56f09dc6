"""The three ridge solvers, against scikit-learn's ridge and Gaussian process."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.linalg import LinAlgWarning
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV

from sklearn_ck import (
    ConjugateKernel,
    ConjugateRidge,
    ConjugateRidgeClassifier,
    KernelClassRegressor,
    NeuralTangentKernel,
)
from sklearn_ck.ridge import posterior

from ..helpers import peak_bytes, rows, task

NEW = rows(20, 4, seed=9)


def noisy(n, d=4):
    X, y = task(ConjugateRidge(), n, d)
    return X, 5 + y + 0.3 * rows(n, 1, seed=1)[:, 0]


@pytest.mark.parametrize("kernel", [ConjugateKernel(), NeuralTangentKernel(), RBF(0.5)], ids=repr)
@pytest.mark.parametrize("solver", ["exact", "iterative", "nystroem"])
def test_every_solver_matches_kernel_ridge(kernel, solver):
    (X, y), weights = noisy(240), np.arange(240.0) % 4
    X[1], y = X[2], np.c_[y, y**2]
    mean = np.average(y, axis=0, weights=weights)
    expected = KernelRidge(0.2, kernel=kernel).fit(X, y - mean, weights).predict(NEW) + mean
    budget = 1 if solver == "iterative" else 100  # Makes two blocks.
    model = ConjugateRidge(
        kernel, 0.2, solver=solver, tol=1e-11, memory_budget=budget, max_iter=999
    )
    model.fit(X, y, weights)
    assert_allclose(model.predict(NEW), expected, rtol=1e-8)
    assert model.residual_ < 1e-10


def test_the_classifier_is_ridge_on_one_hot_rows():
    X, y = task(ConjugateRidgeClassifier())
    model = ConjugateRidgeClassifier().fit(X, y)
    expected = ConjugateRidge(model.kernel_, model.alpha_).fit(X, np.eye(3)[y]).predict(NEW)
    assert_allclose(model.kernel_(NEW, model.X_fit_) @ model.dual_coef_, expected - 1 / 3)


def test_error_bars_are_a_gaussian_process_in_the_targets_units():
    X, y = noisy(50)
    model = ConjugateRidge(ConjugateKernel(), 0.05).fit(X, 1000 * y)
    y = 1000 * (y - y.mean())
    variance = y @ np.linalg.solve(model.kernel_(X) + 0.05 * np.eye(50), y) / 50
    process = GaussianProcessRegressor(variance * model.kernel_, alpha=0.05 * variance)
    expected = process.set_params(optimizer=None).fit(X, y).predict(NEW, return_std=True)[1]
    assert_allclose(model.predict(NEW, return_std=True)[1], expected)
    assert model.noise_std_ == pytest.approx(np.sqrt(0.05 * variance))
    assert model.set_params(alpha=0).fit(X, y).predict(X, return_std=True)[1].min() >= 0


def test_a_singular_system_gets_a_stated_jitter():
    X = rows(30, 4)
    with pytest.warns(LinAlgWarning, match="jitter"):
        model = ConjugateRidge(DotProduct(), 0).fit(X, X[:, 0])
    assert model.alpha_ > 0
    assert_allclose(model.predict(NEW), NEW[:, 0], atol=1e-4)


@pytest.mark.parametrize(("d", "form"), [(4, np.asarray), (70, np.asarray), (4, sparse.csr_array)])
def test_a_small_budget_goes_iterative_and_reports_the_true_residual(d, form, brief_learning):
    X, y = noisy(2000, d)
    model = ConjugateRidge(memory_budget=8)
    model.fit(form(X), y)
    fitted = model.predict(X) + model.alpha_ * model.dual_coef_
    assert model.solver_ == "iterative" and model.residual_ <= 1e-3
    residual = np.linalg.norm(fitted - y) / np.linalg.norm(y - y.mean())
    assert residual == pytest.approx(model.residual_, abs=5e-5)


@pytest.mark.parametrize("solver", ["iterative", "nystroem"])
def test_large_scale_solvers_never_hold_the_gram_matrix(solver, brief_learning, capsys):
    X, y = noisy(3500)
    model = ConjugateRidge(solver=solver, memory_budget=16, verbose=True)
    assert peak_bytes(lambda: model.fit(X, y)) < 2 * 16 * 2**20
    assert model.score(X, y) > 0.9 and capsys.readouterr().err
    with pytest.raises(ValueError, match="solver='exact'"):
        model.predict(X, return_std=True)


def test_an_unreached_residual_is_reported():
    with pytest.warns(ConvergenceWarning, match="residual"):
        model = ConjugateRidge(ConjugateKernel(), 0.1, solver="iterative", tol=1e-12, max_iter=1)
        model.fit(*noisy(1100))


@pytest.mark.parametrize("solver", ["iterative", "nystroem"])
@pytest.mark.usefixtures("forkserver")
def test_workers_change_nothing(solver):
    X, y = noisy(1250)
    model = ConjugateRidge(alpha=0.1, solver=solver, memory_budget=4, learn_scales=False)
    parallel = clone(model).set_params(n_jobs=2).fit(X, y)
    assert_array_equal(parallel.support_, model.fit(X, y).support_)
    assert_allclose(parallel.predict(NEW), model.predict(NEW), rtol=1e-8)


def test_the_noise_counts_the_scatter_among_equal_rows():
    X = np.linspace(-2, 2, 10).repeat(40)[:, None]
    model = ConjugateRidge().fit(X, np.sin(X[:, 0]) + 0.5 * rows(400, 1)[:, 0])
    assert model.noise_std_ == pytest.approx(0.5, rel=0.1)


def test_the_iterative_solver_refuses_a_singular_system():
    with pytest.raises(ValueError, match="singular at alpha=0"):
        ConjugateRidge(alpha=0, solver="iterative").fit(NEW.repeat(3, axis=0), np.arange(60) % 7)


@pytest.mark.parametrize("solver", ["exact", "iterative", "nystroem"])
def test_an_alpha_per_output(solver):
    (X, y), alphas = noisy(80), [0.5, 0.01, 0.5]
    y = np.c_[y, y**2, -y]
    model = ConjugateRidge(ConjugateKernel(), alphas, solver=solver, tol=1e-11).fit(X, y)
    peer = KernelRidge(alphas, kernel=ConjugateKernel()).fit(X, y - y.mean(axis=0))
    assert_allclose(model.predict(NEW), peer.predict(NEW) + y.mean(axis=0), rtol=1e-8)
    assert_array_equal(model.alpha_, alphas)


def test_error_bars_with_weights_and_an_alpha_per_output():
    (X, y), weights, kernel = noisy(50), np.linspace(0.2, 5, 50), ConjugateKernel()
    model = ConjugateRidge(kernel + WhiteKernel(0.1), [0.3, 0.02]).fit(X, np.c_[y, -y], weights)
    for k, alpha in enumerate(model.alpha_):
        process = GaussianProcessRegressor(kernel, alpha=alpha / weights, optimizer=None).fit(X, y)
        expected = process.predict(NEW, return_std=True)[1] * model.noise_std_[k] / alpha**0.5
        assert_allclose(model.predict(NEW, return_std=True)[1][:, k], expected)


@pytest.mark.usefixtures("brief_learning")
def test_error_bars_factor_once_and_the_factor_is_not_pickled(monkeypatch):
    calls, cholesky = [], posterior.cholesky
    monkeypatch.setattr(posterior, "cholesky", lambda *a: calls.append(1) or cholesky(*a))
    model = ConjugateRidge().fit(*noisy(50))
    size, first = len(pickle.dumps(model)), model.predict(NEW, return_std=True)
    assert_array_equal(model.predict(NEW, return_std=True), first)
    assert len(calls) == 1 and len(pickle.dumps(model)) == size
    refitted = model.set_params(alpha=model.alpha_).fit(*noisy(40)).predict(NEW, return_std=True)
    assert_array_equal(refitted, clone(model).fit(*noisy(40)).predict(NEW, return_std=True))


def test_a_very_long_fit_says_so_first():
    X = np.broadcast_to(np.arange(2.0), (400_000, 2))
    with warnings.catch_warnings(), pytest.raises(UserWarning, match=r"400,000.*'nystroem'"):
        warnings.simplefilter("error")
        ConjugateRidge().fit(X, X[:, 0])


@pytest.mark.parametrize("kind", [ConjugateRidge, KernelClassRegressor])
def test_searching_a_kernel_that_is_not_there(kind):
    scales = ".*learn_scales=True" * (kind is ConjugateRidge)
    with pytest.raises(ValueError, match=r"kernel=ConjugateKernel\(\)" + scales):
        GridSearchCV(kind(), {"kernel__depth": [1, 2]}, cv=2).fit(*noisy(20))
    assert kind().set_params(kernel=ConjugateKernel(), kernel__depth=5).kernel.depth == 5


@pytest.mark.parametrize(("d", "alpha"), [(3, 0.1), (70, 0.1), (3, 1e-3), (3, 1e-5)])
def test_iterating_solves_the_system_in_few_passes_however_it_is_conditioned(d, alpha):
    (X, y), weights = noisy(1000, d), 1 + np.arange(1000) % 3
    model = ConjugateRidge(ConjugateKernel(), alpha, solver="iterative", tol=1e-6)
    model.fit(X, np.c_[y, 0 * y], weights)
    fitted = model.predict(X)[:, 0] + alpha * model.dual_coef_[:, 0] / weights
    assert_allclose(fitted, y, atol=1e-4)
    assert model.n_iter_ < 40


def test_iterating_recovers_where_the_landmarks_flatter_the_kernel():
    X, y = noisy(1000, 3)
    X[:900] *= 0.01  # Nearly all landmarks, and nearly all of the trace, lie in this clump.
    model = ConjugateRidge(ConjugateKernel(), 3e-3, solver="iterative", tol=1e-9).fit(X, y)
    assert_allclose(model.predict(X) + 3e-3 * model.dual_coef_, y, atol=1e-6)
    assert model.n_iter_ < 40


@pytest.mark.parametrize("n_components", [10, 200])
def test_nystroems_noise_is_that_of_its_own_gaussian_process(n_components):
    (X, y), weights = noisy(200), 1.0 + np.arange(200) % 3
    model = ConjugateRidge(ConjugateKernel(), 0.1, solver="nystroem", n_components=n_components)
    cross = model.fit(X, y, weights).kernel_(X, model.X_fit_)
    covariance = cross @ np.linalg.solve(model.kernel_(model.X_fit_), cross.T)
    y = y - model.intercept_
    variance = y @ np.linalg.solve(covariance + np.diag(0.1 / weights), y) / 200
    assert model.noise_std_ == pytest.approx(np.sqrt(0.1 * variance))
