"""Learned length scales: their gradients against oracles, and what users do with them."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import scale

from sklearn_ck import (
    ConjugateKernel,
    ConjugateRidge,
    ConjugateRidgeClassifier,
    NeuralTangentKernel,
    Skeleton,
)
from sklearn_ck.kernel.gradients.pullback import gram_and_pullback
from sklearn_ck.kernel.kernels import resolve
from sklearn_ck.losses import make_loss
from sklearn_ck.ridge.importances import importances
from sklearn_ck.tuning import criteria
from sklearn_ck.tuning.sample import draw, observe

from ..helpers import KERNELS, SKIPS, peak_bytes, rows
from ..oracles import central_differences

X, NEW = rows(200, 12), rows(300, 12, seed=1)


def truth(X):
    return np.sin(2 * X[:, 1]) * X[:, 4]


Y = truth(X) + rows(200, 1, seed=2)[:, 0] / 20


@pytest.mark.parametrize("kind", KERNELS)
@pytest.mark.parametrize("skeleton", [None, SKIPS, Skeleton.grid(3).conv(2).dense()])
@pytest.mark.parametrize("embedding", ["lift", "stereographic", "normalize"])
def test_the_pullback_against_finite_differences(kind, skeleton, embedding):
    X, G = rows(200, 6), rows(200, 200, seed=1)
    kernel = kind(skeleton=skeleton, embedding=embedding, bias_fraction=0.1)

    def total(logs):
        return np.vdot(G + G.T, kernel.set_params(length_scale=np.exp(logs))(X))

    expected = central_differences(total, logs := np.linspace(-1, 1, 6), step=1e-5)
    architecture = resolve(kernel.set_params(length_scale=np.exp(logs)))
    gram, pullback = gram_and_pullback(architecture, X, n_calls=25)
    assert_allclose(gram, kernel(X), rtol=0, atol=1e-11)
    got = pullback(G + G.T)
    assert_allclose(got, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", ["real", "classes", "labels"])
def test_each_criterions_derivative(name):
    A, move = ConjugateKernel()(X[:40]) + np.eye(40) / 9, rows(40, 40) + rows(40, 40).T
    targets = {
        "real": X[:40, :3],
        "classes": np.eye(3)[X[:40, :3].argmax(1)],
        "labels": np.sign(X[:40, :3]),
    }[name]
    seen = observe(X[:40], targets, np.linspace(1, 3, 40), name != "real")
    sample = draw(X[:40], seen, 40, seed=0)
    criterion = criteria.held_out_loss(make_loss("log_loss", name == "classes"))
    criterion = criteria.marginal_likelihood() if name == "real" else criterion

    def evaluate(A):
        return criterion.evaluate(sample, np.linalg.inv(A), np.linalg.slogdet(A)[1])

    expected = central_differences(lambda t: evaluate(A + t * move)[0], np.zeros(1))
    assert np.vdot(evaluate(A)[1], move) == pytest.approx(expected[0], rel=1e-6)


def test_the_scales_of_a_gaussian_process_are_recovered_from_its_draw():
    X, scales = rows(600, 3), np.array([0.7, 2.0, 6.0])
    covariance = ConjugateKernel(length_scale=scales)(X) + 1e-4 * np.eye(600)
    y = np.linalg.cholesky(covariance) @ rows(600, 1, seed=5)[:, 0]
    assert_allclose(ConjugateRidge().fit(X, y).kernel_.length_scale, scales, rtol=0.3)


@pytest.mark.usefixtures("shared_scales")
@pytest.mark.parametrize("solver", ["exact", "iterative", "nystroem"])
def test_the_features_that_matter_are_found(solver, capsys):
    model = ConjugateRidge(solver=solver, tol=1e-9, verbose=True).fit(X, Y)
    assert model.score(NEW, truth(NEW)) > 0.85 and "Length scales" in capsys.readouterr().err
    assert ConjugateRidge(learn_scales=False).fit(X, Y).score(NEW, truth(NEW)) < 0.4
    assert model.feature_importances_[[1, 4]].sum() > 0.95
    peer = KernelRidge(model.alpha_, kernel=model.kernel_).fit(X, Y - Y.mean())
    assert_allclose(model.predict(NEW), peer.predict(NEW) + Y.mean(), atol=1e-4)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (ConjugateRidge(), np.c_[X[:, 1] ** 2, 1e6 * X[:, 4], np.ones(200)]),
        (ConjugateRidge(NeuralTangentKernel(), learn_scales=True), Y),
        (ConjugateRidge(ConjugateKernel(skeleton=Skeleton.grid(2).dense()), learn_scales=True), Y),
        (ConjugateRidgeClassifier(), X[:, 1] * X[:, 4] > 0),
        (ConjugateRidgeClassifier(), 2 * (X[:, 1] > 0) + (X[:, 4] > 0)),
        (ConjugateRidgeClassifier(), X[:, [1, 4]] > 0),
    ],
)
def test_select_from_model(model, y):
    selector = SelectFromModel(model, max_features=2, threshold=0).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [1, 4]
    assert type(selector.estimator_.kernel_) is type(model.kernel or ConjugateKernel())


def test_recursive_elimination_and_weights():
    assert RFE(ConjugateRidge(), n_features_to_select=2, step=5).fit(X, Y).get_support(
        True
    ).tolist() == [1, 4]
    first = np.arange(200) < 100
    model = ConjugateRidge().fit(
        X, np.where(first, X[:, 0], X[:, 7]) ** 2, np.where(first, 1, 1e-4)
    )
    assert model.feature_importances_.argmax() == 0


@pytest.mark.usefixtures("brief_learning")
def test_when_scales_are_learned():
    model = ConjugateRidge().fit(X, Y)
    for other in (sparse.csr_array(X), X[:20]):
        assert not hasattr(model.fit(other, Y[: other.shape[0]]), "feature_importances_")
    assert not hasattr(ConjugateRidge(ConjugateKernel()).fit(X, Y), "feature_importances_")
    asked = ConjugateRidge(learn_scales=True).fit(sparse.csr_array(X), Y)
    assert_allclose(asked.predict(NEW), ConjugateRidge().fit(X, Y).predict(NEW), atol=1e-6)


@pytest.mark.parametrize(
    "kernel", [RBF(), ConjugateKernel(embedding="none"), ConjugateKernel(1, "step")]
)
def test_a_kernel_without_scales_to_learn_is_refused(kernel):
    with pytest.raises(ValueError, match="learn_scales=True"):
        ConjugateRidge(kernel, learn_scales=True).fit(X, Y)


def test_memory_has_no_term_of_rows_by_rows_by_features(brief_learning):
    wide = rows(200, 2000)
    assert peak_bytes(lambda: ConjugateRidge().fit(wide, truth(wide))) < 6e7  # Such a term: 640 MB.


UNITS, YEAR = np.logspace(-4, 4, 5), [0, 2000, 0, 0, 0]


def score_on_raw_columns(learn_scales, factor=1, shift=0):
    model = ConjugateRidge(learn_scales=learn_scales).fit(X[:, :5] * factor + shift, Y)
    return model.score(NEW[:, :5] * factor + shift, truth(NEW))


score_on_scaled_columns = cache(score_on_raw_columns)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("learn_scales", "factor"), [(True, UNITS), (True, 1e-150), (False, 1e-150)]
)
def test_units_that_the_scales_absorb_cost_nothing(learn_scales, factor):
    expected = score_on_scaled_columns(learn_scales)
    assert score_on_raw_columns(learn_scales, factor) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("learn_scales", "factor", "shift"),
    [(False, UNITS, 0), (False, 1, 30), *[(a, 1, b) for a in (True, False) for b in (1e5, YEAR)]],
)
def test_raw_columns_that_cost_accuracy_are_blamed(learn_scales, factor, shift):
    with pytest.warns(UserWarning, match="StandardScaler"):
        raw = score_on_raw_columns(learn_scales, factor, shift)
    assert raw < score_on_scaled_columns(learn_scales) - 0.1


@pytest.mark.filterwarnings("error")
def test_heavy_tails_and_rare_categories_behind_a_scaler_do_not_warn():
    table = scale(np.c_[np.exp(3 * X[:, :3]), X[:, 3:6] > 2])
    assert ConjugateRidge(learn_scales=False).fit(table, X[:, 0]).score(table, X[:, 0]) > 0.3


def test_a_far_cluster_is_no_slip():
    X = rows(400, 4)
    far = np.arange(400) % 5 == 0
    X[:, 0] += 200 * far
    model = ConjugateRidge().fit(X / X.std(axis=0), 5 * far + X[:, 1])
    assert set(np.argsort(model.feature_importances_)[2:]) == {0, 1}


def test_rows_of_negligible_weight_have_no_say_in_the_scales():
    X, weights = rows(300, 5), np.repeat([1, 1e-12], 150)
    y = np.where(weights == 1, np.sin(2 * X[:, 0]), 0) + rows(300, 1, seed=1).ravel() / 10
    light, none = (ConjugateRidge().fit(X, y, w) for w in (weights, weights.round()))
    assert light.feature_importances_ == pytest.approx(none.feature_importances_, abs=0.01)


def test_importances_are_the_shares_of_the_variance_however_rough_an_effect():
    X = rows(500, 4)
    terms = np.c_[X[:, 0], np.sin(3 * X[:, 1]), 0.5 * X[:, 2] ** 2, 0 * X[:, 3]]
    found = ConjugateRidge().fit(X, terms.sum(axis=1)).feature_importances_
    assert_allclose(found, terms.var(axis=0) / terms.var(axis=0).sum(), atol=0.05)


@pytest.mark.parametrize("constant", [0.3, 7e4 + 0.1, 1e-20])
@pytest.mark.parametrize("centre", [0, 1])
def test_a_column_that_is_constant_up_to_rounding_has_no_say(constant, centre):
    noise = np.where(np.arange(200) % 3, constant, np.nextafter(constant, 1e9)) - centre * constant
    model = ConjugateRidge().fit(np.c_[X[:, :5], noise], Y)
    new = np.c_[NEW[:, :5], np.full(300, float(np.float32(constant)) - centre * constant)]
    assert model.score(new, truth(NEW)) > 0.85 and model.feature_importances_[5] == 0


def test_a_large_smooth_effect_is_not_lost_among_many_rough_ones():
    X, predict = rows(300, 45), lambda X: X[:, :1] + 0.5 * np.abs(X[:, 1:]).sum(1, keepdims=True)
    sample = draw(X, observe(X, predict(X), np.ones(300), False), 300, seed=0)
    found = importances(predict, sample, reaches=np.r_[0.2, np.ones(44)])
    share = 1 / (1 + 44 * 0.25 * (1 - 2 / np.pi))
    assert found.argmax() == 0 and found[0] == pytest.approx(share, rel=0.3)
