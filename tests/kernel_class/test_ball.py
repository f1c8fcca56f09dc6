"""The exact solver against independent ones, run on a Cholesky factor of the Gram matrix."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import LinearConstraint, NonlinearConstraint, minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import RBF, DotProduct, WhiteKernel
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

from sklearn_ck import (
    ConjugateKernel,
    KernelClassClassifier,
    KernelClassRegressor,
    KernelPerceptron,
    NeuralTangentKernel,
    SkeletonNetClassifier,
)
from sklearn_ck.kernel_class.ball import Ball
from sklearn_ck.kernel_class.squared_ball import solve_by_factors
from sklearn_ck.losses import SquaredError

from ..helpers import outputs, rows, task
from ..oracles import row_losses

LOSSES = ["log_loss", "hinge", "squared_error", "absolute_error"]
WEIGHTS = np.linspace(0.5, 2, 60)


def assert_brackets(model, X, y, peer_scores, peer_norm, weights=None):
    """A penalised optimum is the best of the ball that it lies on."""
    model.set_params(norm_bound=peer_norm).fit(X, y, weights)
    own, least = (
        np.average(row_losses(model.loss, scores, y), weights=weights)
        for scores in (outputs(model, X), peer_scores)
    )
    coef = model.dual_coef_.reshape(len(y), -1)
    assert np.sqrt(np.vdot(coef, model.kernel_(X) @ coef)) == pytest.approx(model.rkhs_norm_)
    assert model.rkhs_norm_ <= peer_norm * (1 + 1e-9)
    assert own == pytest.approx(model.loss_, abs=1e-9) and model.gap_ <= 1e-4
    assert model.loss_ - model.gap_ - 1e-9 <= least <= model.loss_ + 1e-6


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("C", [0.3, 30])
@pytest.mark.parametrize("loss", ["log_loss", "hinge"])
def test_against_linear_classifiers(loss, C, n_classes):
    model = KernelClassClassifier(loss=loss)
    X, y = task(model, n_classes=n_classes)
    factor, shared = np.linalg.cholesky(ConjugateKernel()(X)), {"fit_intercept": False, "C": C}
    if loss == "log_loss":
        peer = LogisticRegression(**shared, tol=1e-10, max_iter=10_000)
    else:
        kind = {"multi_class": "crammer_singer"} if n_classes > 2 else {"loss": "hinge"}
        peer = LinearSVC(**shared, **kind, tol=1e-9, max_iter=10**6, random_state=0)
    scores = peer.fit(factor, y).decision_function(factor)
    assert_brackets(model, X, y, scores, np.linalg.norm(peer.coef_))


@pytest.mark.parametrize("kernel", [ConjugateKernel(), NeuralTangentKernel(), RBF()], ids=repr)
def test_against_weighted_ridge(kernel):
    X, y = rows(60, 4), rows(60, 2, seed=1)
    factor = np.linalg.cholesky(kernel(X))
    peer = Ridge(0.1, fit_intercept=False).fit(factor, y, WEIGHTS)
    model = KernelClassRegressor(kernel, normalize_y=False)
    assert_brackets(model, X, y, peer.predict(factor), np.linalg.norm(peer.coef_), WEIGHTS)


def test_absolute_error_against_a_constrained_program():
    X, y, n = rows(15, 2), rows(15, 1, seed=1), 15
    factor, eye = np.linalg.cholesky(ConjugateKernel()(X)), np.eye(n)
    limits = [
        LinearConstraint(np.block([[factor, eye], [-factor, eye]]), np.r_[y, -y].ravel()),
        NonlinearConstraint(lambda v: v[:n] @ v[:n], -np.inf, 9),
    ]
    start, cost = np.r_[np.zeros(n), np.abs(y.ravel())], np.repeat([0, 1 / n], n)
    v = minimize(cost.dot, start, method="SLSQP", constraints=limits, tol=1e-12).x[:n]
    model = KernelClassRegressor(loss="absolute_error", normalize_y=False)
    assert_brackets(model, X, y, factor @ v, np.linalg.norm(v))


@pytest.mark.parametrize("loss", LOSSES)
def test_duplicate_rows_are_weights(loss):
    model = KernelClassClassifier(norm_bound=8, loss=loss, tol=1e-6)
    (X, y), counts = task(model, n=30), np.arange(30) % 3
    repeated = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).loss_
    assert model.fit(X, y, counts).loss_ == pytest.approx(repeated, abs=1e-6)
    assert model.support_.tolist() == np.flatnonzero(counts).tolist()


def test_class_weights_are_sample_weights():
    X, y = task(KernelClassClassifier())
    weighted = KernelClassClassifier(class_weight={1: 4}).fit(X, y)
    assert_allclose(
        weighted.dual_coef_, KernelClassClassifier().fit(X, y, 1 + 3 * (y == 1)).dual_coef_
    )


def test_a_singular_gram_matrix():
    X, y = task(KernelClassRegressor())
    model = KernelClassRegressor(DotProduct(0, "fixed"), 1e6, normalize_y=False).fit(X, y)
    assert_allclose(model.predict(X), X @ np.linalg.lstsq(X, y, rcond=None)[0], atol=1e-8)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("multilabel", [False, True])
def test_a_large_ball_interpolates(loss, multilabel):
    X, y = rows(40, 3), (rows(40, 3, seed=1) > 0) if multilabel else np.arange(40) % 3
    model = KernelClassClassifier(norm_bound=1e5, loss=loss).fit(X, y)
    assert model.loss_ <= 1e-4 and model.score(X, y) == 1


def test_an_unreached_gap_is_reported():
    model = KernelClassClassifier(norm_bound=5, loss="hinge", max_iter=2)
    with pytest.warns(ConvergenceWarning) as caught:
        model.fit(*task(model))
    assert f"{model.gap_:.3g}" in str(caught[0].message)


def test_both_sides_share_a_grid_search():
    models = [SkeletonNetClassifier(n_steps=200), KernelClassClassifier(), KernelPerceptron()]
    search = GridSearchCV(Pipeline([("model", models[0])]), {"model": models}, cv=2)
    search.fit(*task(models[0], n=120, n_classes=2))
    assert search.cv_results_["mean_test_score"].min() > 0.7


def test_the_loss_is_that_of_the_predictions_under_a_white_kernel():
    X, y = task(KernelClassRegressor())
    model = KernelClassRegressor(RBF() + WhiteKernel(), 3, normalize_y=False).fit(X, y)
    assert model.loss_ == pytest.approx(np.mean((model.predict(X) - y) ** 2))


@pytest.mark.parametrize("bound", [1e-3, 1, 30, 1e7])
def test_the_squared_ball_by_factors_is_the_one_by_its_spectrum(bound):
    X, weights = rows(400, 4), 1.0 + np.arange(400) % 3
    gram, targets = ConjugateKernel()(X), np.sin(2 * X[:, :2]) + rows(400, 2, seed=1) / 4
    found = solve_by_factors(gram, weights, targets, bound)
    expected = Ball(gram, weights, targets, SquaredError()).solve(bound, 1e-9, 1)
    assert (found is None) == (expected.norm < 0.99 * bound)
    if found:
        assert_allclose(gram @ found.coef, gram @ expected.coef, atol=1e-7)
        assert found.loss == pytest.approx(expected.loss) and found.gap < 1e-9
        assert bound * (1 - 1e-8) < found.norm < bound * (1 + 1e-14)
