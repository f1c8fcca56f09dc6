"""A Gram matrix in place of a kernel gives what the kernel gives on the rows."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

import sklearn_ck as ck
from sklearn_ck import theory

from .helpers import outputs, rows, task

KERNEL = ck.ConjugateKernel()
MODELS = [
    ck.ConjugateRidge(),
    ck.ConjugateRidge(alpha=0.1, solver="iterative"),
    ck.ConjugateRidge(solver="nystroem", n_components=20),
    ck.ConjugateRidgeClassifier(),
    ck.KernelClassRegressor(norm_bound=5),
    ck.KernelClassClassifier(norm_bound=5),
    ck.KernelPerceptron(),
]


def pair(model, kernel=KERNEL):
    return (clone(model).set_params(kernel=each) for each in (kernel, "precomputed"))


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_estimators_agree_with_the_kernel_object(model):
    (X, y), (given, ours) = task(model, n=150), pair(model)
    K, options = KERNEL(X, X[:120]), {}
    K.flags.writeable = False
    if not isinstance(model, ck.KernelPerceptron):
        options["sample_weight"] = np.arange(120) % 4 > 0
    expected = outputs(given.fit(X[:120], y[:120], **options), X[120:])
    for convert in (np.asarray, pd.DataFrame, sparse.csr_array):
        stored = pickle.dumps(ours.fit(convert(K[:120]), y[:120], **options))
        assert_allclose(outputs(pickle.loads(stored), convert(K[120:])), expected, atol=1e-6)
        assert len(stored) < K.nbytes / 8
    found, expected = cross_val_score(ours, KERNEL(X), y, cv=2), cross_val_score(given, X, y, cv=2)
    assert_allclose(found, expected, atol=1e-6)


def visits(n_subjects, n_visits, seed):
    """Return subjects whose visits are alike, and whose class is half chance."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_subjects, 6))
    y = X[:, 0] + rng.normal(size=n_subjects) > 0
    X = np.repeat(X, n_visits, axis=0)
    return X + 0.3 * rng.normal(size=X.shape), np.repeat(y, n_visits)


@pytest.mark.parametrize("embedding", ["lift", "raw"])
def test_probabilities_hold_for_new_subjects(embedding):
    """Under "raw" the diagonal varies, and a new sample's is not given."""
    (X, y), (X_new, y_new) = visits(50, 8, 0), visits(500, 1, 1)
    kernel = ck.ConjugateKernel(embedding=embedding)
    given, ours = pair(ck.ConjugateRidgeClassifier(), kernel)
    expected = log_loss(y_new, given.fit(X, y).predict_proba(X_new))
    found = log_loss(y_new, ours.fit(kernel(X), y).predict_proba(kernel(X_new, X)))
    assert found < 1.1 * expected


@pytest.mark.parametrize("jitter", [0, 1e-3])
def test_copies_do_not_choose_alpha(jitter):
    X, y = rows(100, 5), rows(100, 5)[:, 0] + rows(100, 1, 1)[:, 0]
    copies = np.tile(X, (3, 1)) + jitter * rows(300, 5, 2)
    once = ck.ConjugateRidge("precomputed").fit(KERNEL(X), y).alpha_
    thrice = ck.ConjugateRidge("precomputed").fit(KERNEL(copies), np.tile(y, 3)).alpha_
    assert thrice == pytest.approx(3 * once, rel=0.05)


def test_repeats_on_a_full_grid_are_evidence():
    X = np.tile(list(product([-1.0, 1.0], repeat=5)), (10, 1))
    model = ck.ConjugateRidge("precomputed").fit(KERNEL(X), X.prod(axis=1))
    assert model.score(KERNEL(X), X.prod(axis=1)) > 0.99


def test_repeats_of_a_few_levels_are_evidence():
    levels = np.random.default_rng(0).integers(8, size=200)
    X, y = scale(np.eye(8)[levels]), levels % 2
    given, ours = pair(ck.ConjugateRidgeClassifier())
    assert_allclose(
        ours.fit(KERNEL(X), y).predict_proba(KERNEL(X)), given.fit(X, y).predict_proba(X), atol=0.02
    )


def test_groups_are_held_out():
    (X, y), groups = visits(30, 4, 0), np.arange(120) // 4
    given, ours = pair(ck.ConjugateRidgeClassifier())
    expected = given.fit(X, y, groups=groups).predict_proba(X)
    assert_allclose(ours.fit(KERNEL(X), y, groups=groups).predict_proba(KERNEL(X)), expected, 1e-6)


def test_a_matrix_of_low_rank_in_single_precision():
    """Its rounding gives it negative eigenvalues that are larger than this alpha."""
    X = (rows(600, 3) + 3).astype(np.float32)
    K, y = X @ X.T, X[:, 0] - X[:, 1]
    assert ck.ConjugateRidge("precomputed", alpha=1e-6).fit(K, y).score(K, y) > 0.99


def test_single_precision_is_recognised_after_a_conversion():
    """A large ball would fit the noise along the eigenvectors that rounding made."""
    X = rows(200, 4).astype(np.float32)
    K, y = (X @ X[:150].T).astype(float), X[:, 0] + 0.05 * rows(200, 1, 1)[:, 0]
    model = ck.KernelClassRegressor("precomputed", norm_bound=1000).fit(K[:150], y[:150])
    assert model.score(K[150:], y[150:]) > 0.99
    counts = np.array([[5.0, 2], [2, 5]])  # These are exact, though float32 holds them too.
    assert_allclose(theory.spectrum("precomputed", counts).eigenvalues, [3.5, 1.5], rtol=1e-12)


def test_the_theory_agrees_with_the_kernel_object():
    X, y = task(ck.ConjugateRidge(), n=40)
    X[1], run = X[0], {"learning_rate": 0.5, "steps": [3, 50]}

    def results(kernel, X, X_test):
        found = theory.spectrum(kernel, X, y)
        curve = theory.learning_curve(kernel, X, y, [5, 30], alpha=0.1)
        means = theory.dynamics(kernel, X, y, X_test, **run).mean
        return np.r_[found.eigenvalues, found.power, curve, means.ravel()]

    found = results("precomputed", KERNEL(X), KERNEL(-X[:7], X))
    assert_allclose(found, results(KERNEL, X, -X[:7]), atol=1e-9)


X, Y = task(ck.ConjugateRidgeClassifier(), n=30)
K = KERNEL(X)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (K[:, :20], "not square"),
        (K + 0.01 * np.eye(30, k=-29), "not symmetric"),
        (1e-20 * np.triu(K), "not symmetric"),
        (np.where(np.eye(30), np.nan, K), "NaN"),
        (np.where(np.eye(30), np.inf, K), "infinity"),
        (cdist(X, X), "distances"),
    ],
)
def test_what_is_no_gram_matrix_is_refused_and_spoils_no_fit(matrix, cause):
    for model in MODELS:
        model = clone(model).set_params(kernel="precomputed").fit(K, Y)
        before = model.predict(K)
        with pytest.raises(ValueError, match=cause):
            model.fit(matrix, Y)
        assert_array_equal(model.predict(K), before)
    with pytest.raises(ValueError, match=cause):
        theory.learning_curve("precomputed", matrix, Y, [5], alpha=1)


def test_requests_that_need_the_rows_are_refused():
    model, network = ck.ConjugateRidge("precomputed").fit(K, Y), ck.SkeletonNetRegressor(n_steps=1)
    for request in (
        lambda: model.predict(K, return_std=True),
        lambda: model.predict(X),
        lambda: model.set_params(kernel__depth=3),
        lambda: clone(model).set_params(learn_scales=True).fit(K, Y),
        lambda: theory.transfer(model, network.fit(X, Y)),
    ):
        with pytest.raises(ValueError, match="precomputed"):
            request()
    with pytest.raises(AttributeError, match="precomputed"):
        _ = model.feature_importances_
    with pytest.raises(ValueError, match="random_start"):
        theory.dynamics("precomputed", K, Y, K, learning_rate=0.1, steps=[1], random_start=True)
