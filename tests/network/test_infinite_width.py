"""width=np.inf: the limit of the finite networks, through the same loop."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from sklearn_ck import SkeletonFeatures, SkeletonNetClassifier, SkeletonNetRegressor

from ..helpers import outputs, peak_bytes, rows, task

LOSSES = [
    *(SkeletonNetClassifier(loss=name) for name in ("log_loss", "hinge", "squared_error")),
    *(SkeletonNetRegressor(loss=name) for name in ("squared_error", "absolute_error")),
]
EXTRA = {"momentum": 0.5, "norm_penalty": 0.02, "sampling": "iid"}
NEW = rows(30, 4, seed=1)


@pytest.mark.parametrize(
    ("model", "extra"),
    [*((model, {}) for model in LOSSES), (LOSSES[0], EXTRA), (LOSSES[3], EXTRA)],
    ids=repr,
)
def test_the_gap_to_a_finite_network_falls_as_the_root_of_the_width(model, extra):
    # The hinge's rival flips among near-tied classes, so a long run needs huge widths.
    n_steps = 2 if model.loss == "hinge" else 10
    model = clone(model).set_params(learning_rate=0.05, n_steps=n_steps, batch_size=8, **extra)
    (X, y), weights, widths = task(model, n=40), np.linspace(0, 2, 40), [16, 256]

    def predictions(width):
        fits = (model.set_params(width=width, random_state=s).fit(X, y, weights) for s in range(30))
        return np.array([outputs(fit, NEW) for fit in fits])

    limit = predictions(np.inf)
    gaps = [np.median(np.std((predictions(r) - limit).reshape(30, -1), axis=1)) for r in widths]
    assert np.polyfit(np.log(widths), np.log(gaps), 1)[0] == pytest.approx(-0.5, abs=0.12)


def plain_loop(kernel, X, y, n_epochs, momentum):
    coef, velocity = np.zeros(len(y)), np.zeros(len(y))
    for batch in [*np.split(np.arange(len(y)), len(y) // 8)] * n_epochs:
        velocity = momentum * velocity + 2 * 0.01 * coef
        velocity[batch] += 2 * (kernel(X[batch], X) @ coef - y[batch]) / 8
        coef = coef - 0.2 * velocity
    return coef


def regressor(**arguments):
    fixed = {"learning_rate": 0.2, "batch_size": 8, "sampling": "sequential", "normalize_y": False}
    return SkeletonNetRegressor(width=np.inf, norm_penalty=0.01, **fixed, **arguments)


@pytest.mark.parametrize("room", [2**29, 2000])
@pytest.mark.parametrize("momentum", [0, 0.5])
def test_it_equals_a_plain_loop_whether_or_not_the_gram_matrix_is_kept(room, momentum, monkeypatch):
    monkeypatch.setattr("sklearn_ck.network.model.infinite._MOST_KEPT", room)
    model = regressor(n_steps=15, momentum=momentum)
    X, y = task(model, n=40)
    kernel, coef = model.conjugate_kernel(), plain_loop(model.conjugate_kernel(), X, y, 3, momentum)
    assert_allclose(model.fit(X, y).dual_coef_, coef, atol=1e-12)
    assert_allclose(model.predict(NEW), kernel(NEW, model.X_fit_) @ coef, atol=1e-12)
    assert_allclose(model.empirical_kernel(NEW, X), kernel(NEW, X))


@pytest.mark.parametrize("forms", [(np.array, sparse.csr_array), (sparse.csr_matrix, np.array)])
def test_a_stream_keeps_each_row_once(forms):
    model = regressor(momentum=0.5)
    X, y = task(model, n=40)
    for i, part in enumerate([slice(0, 16), slice(16, 40), slice(0, 40), slice(0, 40)]):
        model = pickle.loads(pickle.dumps(model.partial_fit(forms[i % 2](X[part]), y[part])))
    assert_allclose(
        model.dual_coef_, plain_loop(model.conjugate_kernel(), X, y, 3, 0.5), atol=1e-12
    )


def test_it_is_one_more_width_in_a_search():
    X, y = task(SkeletonNetClassifier(), n=120)
    grid = {"width": np.array([2, 64, np.inf])}
    search = GridSearchCV(SkeletonNetClassifier(n_steps=300, random_state=0), grid, cv=2).fit(X, y)
    narrow, wide, infinite = search.cv_results_["mean_test_score"]
    assert narrow < infinite and wide == pytest.approx(infinite, abs=0.1)


def test_each_kind_of_fit_has_its_own_attributes_alone():
    model = SkeletonNetRegressor(n_steps=5)
    X, y = task(model)
    for width in (4, np.inf, 4, np.inf):
        model.set_params(width=width).fit(X, y)
        has = [
            hasattr(model, name) for name in ("coefs_", "representation", "X_fit_", "dual_coef_")
        ]
        assert has == [width == 4] * 2 + [width > 4] * 2
    before = model.predict(NEW)
    X[:] = 0
    assert_allclose(model.predict(NEW), before)


@pytest.mark.parametrize(
    "argument",
    [
        {"zero_prediction_layer": False},
        {"solver": "adam"},
        {"parametrization": "mean_field"},
        {"weight_decay": 0.1},
        {"width": (np.inf, 8)},
    ],
)
def test_what_has_no_limit_is_refused_by_name(argument):
    with pytest.raises(ValueError, match=f"{next(iter(argument))}=.*limit"):
        SkeletonNetRegressor(**{"width": np.inf} | argument).fit(NEW, NEW[:, 0])


def test_features_need_a_finite_width():
    with pytest.raises(ValueError, match="conjugate_kernel"):
        SkeletonFeatures(width=np.inf).fit(NEW)


def test_it_holds_no_gram_matrix_that_memory_cannot_spare(monkeypatch):
    monkeypatch.setattr("sklearn_ck.network.model.infinite.free_memory", lambda: 40e6)
    X, model = rows(4000, 3), SkeletonNetRegressor(width=np.inf, n_steps=125)
    assert peak_bytes(lambda: model.fit(X, X[:, 0])) < 30e6 < 8 * 4000**2
