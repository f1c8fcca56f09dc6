"""Wide networks against their kernel."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ck import Skeleton, SkeletonFeatures, SkeletonNetClassifier, SkeletonNetRegressor

from ..helpers import SKIPS, rows, task

ARCHITECTURES = {
    "chain": ({"depth": 3, "activation": ["relu", "step", "tanh"]}, 5),
    "graph": ({"skeleton": SKIPS, "bias_fraction": 0.2}, 6),
    **{
        f"{padding}, shared={shared}": (
            {"skeleton": Skeleton.grid(3, 2).conv(2, 1, padding, shared=shared).dense()},
            12,
        )
        for padding in ("valid", "same", "circular")
        for shared in (True, False)
    },
}


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_empirical_kernel_converges_as_the_root_of_the_width(name):
    (arguments, d), widths, errors = ARCHITECTURES[name], [12, 192], []
    X = rows(10, d)
    for width in widths:
        draws = [SkeletonFeatures(**arguments, width=width, random_state=s) for s in range(60)]
        grams = np.array([f @ f.T for f in (draw.fit_transform(X) for draw in draws)])
        errors.append(grams - draws[0].conjugate_kernel()(X))
    slope = np.polyfit(np.log(widths), np.log(np.square(errors).mean(axis=(1, 2, 3))) / 2, 1)[0]
    assert slope == pytest.approx(-0.5, abs=0.1)
    assert (np.abs(errors[-1].mean(axis=0)) < 4 * errors[-1].std(axis=0) / np.sqrt(60)).all()


def test_a_wide_network_follows_gradient_descent_on_the_kernel():
    X, y = task(SkeletonNetRegressor(), n=20)
    new, rate, steps = rows(30, 4, seed=1), 0.5, 25
    model = SkeletonNetRegressor(learning_rate=rate, n_steps=steps, normalize_y=False)
    kernel, coef = model.conjugate_kernel(), np.zeros(20)
    for _ in range(steps):
        coef -= rate * 2 * (kernel(X) @ coef - y) / 20
    expected = kernel(new, X) @ coef
    narrow, wide = (
        np.std(model.set_params(width=width, random_state=0).fit(X, y).predict(new) - expected)
        for width in (32, 2048)
    )
    assert wide < narrow / 4 and wide < 0.06 * expected.std()


def test_the_three_classes_draw_the_same_hidden_weights():
    shared = {"width": [5, 7], "bias_fraction": 0.1, "random_state": 3}
    X, y = task(SkeletonNetClassifier())
    features = SkeletonFeatures(**shared).fit_transform(X)
    for model in (
        SkeletonNetClassifier(**shared, n_steps=30),
        SkeletonNetRegressor(**shared, n_steps=30, zero_prediction_layer=False),
    ):
        model.fit(X, y)
        assert_allclose(model.representation(X, at="init"), features * np.sqrt(7))
        assert_allclose(model.empirical_kernel(X[:4], X, at="init"), features[:4] @ features.T)
        assert not np.allclose(model.empirical_kernel(X), features @ features.T)


def test_coefs_are_laid_out_as_documented():
    model = SkeletonNetRegressor(width=6, bias_fraction=[0, 0.3], n_steps=9, normalize_y=False)
    X, y = task(model)
    model.fit(X, y)
    values = np.c_[X, np.ones(len(X))] / np.sqrt(1 + np.square(X).sum(axis=1, keepdims=True))
    for coef, intercept in zip(model.coefs_[:-1], model.intercepts_, strict=False):
        values = np.sqrt(2) * np.maximum(values @ coef + intercept, 0)
    assert_allclose(model.representation(X), values)
    assert_allclose(model.predict(X), values @ model.coefs_[-1][:, 0])
    assert [intercept.any() for intercept in model.intercepts_] == [False, True, False]


def test_feature_names_and_frames():
    features = SkeletonFeatures(width=2, random_state=0).set_output(transform="pandas")
    frame = features.fit_transform(rows(4, 3))
    assert_array_equal(frame.columns, ["skeletonfeatures0", "skeletonfeatures1"])
