"""The choice of alpha against explicit refits, and against copies, order, units and wild cells."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.gaussian_process.kernels import DotProduct

from sklearn_ck import ConjugateKernel, ConjugateRidge, ConjugateRidgeClassifier

from ..helpers import outputs, rows

pytestmark = pytest.mark.usefixtures("shared_scales")

X, NEW = rows(200, 4), rows(300, 4, seed=9)


def truth(X):
    return np.sin(X[:, 0]) + X[:, 1] / 2


Y = truth(X) + rows(200, 1, seed=1)[:, 0]


def error(X, y, **arguments):
    return np.std(ConjugateRidge(**arguments).fit(X, y).predict(NEW) - truth(NEW))


@pytest.mark.parametrize("kernel", [ConjugateKernel(), DotProduct(0, "fixed")], ids=repr)
@pytest.mark.parametrize(
    "weights", [np.ones(30), np.logspace(-1, 1, 30)], ids=["plain", "weighted"]
)
def test_alpha_minimises_the_error_of_explicit_refits(kernel, weights):
    hidden = rows(30, 2)
    X, y = hidden @ rows(2, 40, 1) + rows(30, 40, 2), 5 + hidden[:, 0] + rows(30, 1, 3)[:, 0] / 2
    X -= X.mean(axis=0)  # A mean that is left in would then give a linear kernel the answer.
    K = kernel(X)

    def refitted(alpha):
        errors = []
        for i, rest in enumerate(~np.eye(30, dtype=bool)):
            mean = np.average(y[rest], weights=weights[rest])
            system = K[np.ix_(rest, rest)] + np.diag(alpha / weights[rest])
            errors.append(K[i, rest] @ np.linalg.solve(system, y[rest] - mean) + mean - y[i])
        return weights @ np.square(errors)

    alpha = ConjugateRidge(kernel).fit(X, y, weights).alpha_
    assert refitted(alpha) <= 1.0001 * min(map(refitted, alpha * np.logspace(-3, 3, 37)))


def test_without_learning_the_scale_is_the_root_mean_square_norm():
    model = ConjugateRidge(learn_scales=False).fit(X, Y)
    assert model.kernel_.length_scale == pytest.approx(np.sqrt(np.square(X).sum(axis=1).mean()))


def test_alpha_per_target_is_each_outputs_own():
    y = np.c_[Y, truth(X)]
    alone = [ConjugateRidge(ConjugateKernel()).fit(X, column).alpha_ for column in y.T]
    assert_allclose(
        ConjugateRidge(ConjugateKernel(), alpha_per_target=True).fit(X, y).alpha_, alone
    )
    assert alone[0] > 100 * alone[1] and isinstance(ConjugateRidge().fit(X, y).alpha_, float)


@pytest.mark.parametrize("solver", ["exact", "iterative"])
def test_no_choice_depends_on_an_outputs_units(solver):
    plain, scaled = (
        ConjugateRidge(solver=solver).fit(X, np.c_[truth(X), c * (Y + 3)]).predict(NEW) / [1, c]
        for c in (1, 1e6)
    )
    assert_allclose(scaled, plain, atol=1e-6)


@pytest.mark.parametrize("kind", [ConjugateRidge, ConjugateRidgeClassifier])
@pytest.mark.parametrize("seed", range(3))
def test_order_and_the_form_of_repeats_change_nothing(kind, seed):
    rng = np.random.default_rng(seed)
    table = np.c_[X[:80, 0].clip(0), rng.integers(3, size=(80, 3))]
    y, counts = table.sum(axis=1) + rng.normal(size=80), rng.integers(4, size=80)
    y = y if kind is ConjugateRidge else y > 3
    expected = outputs(kind().fit(table, y, counts), table + 0.01)
    table, y, new = table.repeat(counts, axis=0), y.repeat(counts), table + 0.01
    for order in (rng.permutation(len(y)), np.argsort(table[:, 0]), np.argsort(-table[:, 0])):
        assert_allclose(outputs(kind().fit(table[order], y[order]), new), expected, atol=1e-7)


@pytest.mark.parametrize("copies", [2, 5, 6, 40])
@pytest.mark.parametrize("solver", ["exact", "nystroem"])
def test_copies_do_not_vouch_for_each_other(copies, solver):
    once = ConjugateRidge().fit(X[:40].round(1), Y[:40]).predict(NEW)
    model = ConjugateRidge(solver=solver).fit(
        X[:40].round(1).repeat(copies, 0), Y[:40].repeat(copies)
    )
    assert_allclose(model.predict(NEW), once, atol=1e-6)


def test_near_copies_do_not_either():
    twins = X.astype(np.float32), X.round(4), X + 1e-5 * rows(200, 4, 5)
    errors = [error(np.r_[X, twin], np.r_[Y, Y.astype(np.float32)]) for twin in twins]
    assert_allclose(errors, error(X, Y), rtol=0.02)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix])
def test_sparse_and_dense_rows_have_the_same_twins(form):
    table = np.c_[X[:, :2], X[:, 2:] > 2]
    table, y = np.r_[table, table.round(2)], np.r_[Y, Y]
    table[0, :2] = -9999
    found, expected = (ConjugateRidge(ConjugateKernel()).fit(t, y) for t in (form(table), table))
    assert found.alpha_ == pytest.approx(expected.alpha_)


def test_nor_do_the_rows_of_a_bootstrap():
    drawn = np.random.default_rng(3).integers(200, size=200)
    for solver in ("exact", "nystroem"):
        assert error(X[drawn], Y[drawn], solver=solver, n_components=100) < 1.5 * error(X, Y)


@pytest.mark.parametrize("solver", ["exact", "nystroem"])
def test_repeats_among_discrete_features_are_observations(solver):
    bits, levels = (rows(400, 6) > 0).astype(float), np.arange(300) % 100
    parity, one_hot = bits.sum(axis=1) % 2, sparse.csr_array(np.eye(100)[levels])
    for table, labels in (
        (bits, parity),
        (one_hot, levels % 7),
        (levels[:, None] % 9, levels % 9 % 2),
    ):
        assert ConjugateRidgeClassifier(solver=solver).fit(table, labels).score(table, labels) == 1
    y = np.sin(levels) + 0.1 * rows(300, 1)[:, 0]
    assert ConjugateRidge(solver=solver).fit(one_hot, y).score(one_hot, y) > 0.95


@pytest.mark.parametrize("learn_scales", [True, False])
@pytest.mark.parametrize(("cells", "value"), [(1, 999_999_999), (5, -9999), (1, 1e150)])
def test_wild_cells_spoil_only_their_own_rows(learn_scales, cells, value):
    y, wild = truth(X) + (Y - truth(X)) / 10, X.copy()
    wild[:cells, 0] = value
    assert error(wild, y, learn_scales=learn_scales) < 0.2  # Predicting the mean gives 0.8.


def test_weights_on_a_noisy_table_of_categories_vouch_for_nothing():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(2400, 10))
    y = X[:, 0] + X[:, 1] + 0.7 * rng.normal(size=2400)
    plain, *weighted = (
        ConjugateRidge().fit(X[:400], y[:400], weights).score(X[400:], y[400:])
        for weights in (None, 1.05, 2, np.linspace(0.5, 1.5, 400), 1 + np.arange(400) % 3)
    )
    assert min(weighted) > plain - 0.03, weighted


@pytest.mark.parametrize("trend", [0, 1])
def test_fine_detail_is_found(trend):
    X = np.random.default_rng(0).uniform(-1, 1, (900, 2))
    y = trend * X[:, 0] + np.sin(17 * X[:, 0]) * np.sin(11 * X[:, 1])
    model = ConjugateRidge(ConjugateKernel(), random_state=0).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.75
