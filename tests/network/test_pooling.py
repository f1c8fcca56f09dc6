"""Networks with pools, skips and raw rows, against their kernels and on a task."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits

import sklearn_ck as ck

from ..helpers import peak_bytes, rows

LINE = ck.Skeleton.grid(5)
SKELETONS = [
    LINE.conv(3, padding="zeros").conv(2, padding="same", skip=1, skip_fraction=0.3).global_pool(),
    LINE.conv(2, shared=False, padding="zeros").pool(2, 1).conv(2, shared=False).global_pool(),
    LINE.pool(2, 1, "zeros").conv(2).pool(3, 2, "same").normalize().flatten(),
    LINE.normalize().conv(2).flatten().dense().dense(skip=1),
]
DIGITS = ck.Skeleton.grid(8, 8).conv(3).pool(2).normalize().flatten()


@pytest.mark.parametrize("skeleton", SKELETONS, ids=repr)
def test_wide_networks_approach_both_kernels(skeleton):
    shared = {"skeleton": skeleton, "embedding": "raw", "bias_fraction": 0.1}
    X, errors = rows(5, 10), []
    expected = [kind(**shared)(X) for kind in (ck.ConjugateKernel, ck.NeuralTangentKernel)]
    for width in (16, 256):
        model = ck.SkeletonNetRegressor(**shared, width=width, n_steps=1, parametrization="tangent")
        grams = []
        for seed in range(24):
            model.set_params(zero_prediction_layer=False, random_state=seed).fit(X, X[:, 0])
            calls = model.empirical_kernel, model.empirical_tangent_kernel
            grams.append([call(X, at="init") for call in calls])
        errors.append(np.array(grams) - expected)
    narrow, wide = (np.sqrt(np.square(e).mean(axis=(0, 2, 3))) for e in errors)
    assert_allclose(narrow / wide, 4, rtol=0.4)
    assert (
        np.abs(errors[1].mean(axis=0)) < 4.5 * errors[1].std(axis=0) / math.sqrt(24) + 1e-12
    ).all()


def test_features_are_the_representation_over_root_r_in_the_rows_precision():
    X, shared = load_digits().data[:300], {"skeleton": DIGITS, "width": 40, "random_state": 0}
    features = ck.SkeletonFeatures(**shared).fit(X)
    expected = features.transform(X)
    assert expected.shape == (300, 9 * 40) == (300, len(features.get_feature_names_out()))
    assert_allclose(np.square(expected).sum(axis=1), 1)
    assert_allclose(features.transform(sparse.csr_array(X[::-1]))[::-1], expected, atol=1e-14)
    network = ck.SkeletonNetRegressor(**shared, n_steps=1).fit(X, X[:, 5])
    assert_allclose(network.representation(X, at="init"), math.sqrt(40) * expected, atol=1e-13)
    single = features.fit_transform(X.astype(np.float32))
    assert single.dtype == np.float32
    assert_allclose(single, expected, atol=1e-6)


def test_features_come_in_blocks_and_black_images_give_zeros():
    skeleton = ck.Skeleton.grid(16, 16).conv(3).global_pool().normalize()
    features = ck.SkeletonFeatures(skeleton=skeleton, width=64, embedding="raw")
    X = np.zeros((1000, 256), np.float32)
    assert not features.fit_transform(X).any()
    assert peak_bytes(lambda: features.transform(X)) < 4 * 1000 * 14 * 14 * 64 / 4


@pytest.mark.parametrize("arguments", [{}, {"solver": "adam"}, {"width": np.inf}])
@pytest.mark.filterwarnings("error")
def test_pooled_networks_learn_digits(arguments):
    X, y = load_digits(return_X_y=True)
    X = ck.Whitener().fit_transform(X)
    model = ck.SkeletonNetClassifier(skeleton=DIGITS, embedding="raw", random_state=0, **arguments)
    assert model.fit(X[:1500:3], y[:1500:3]).score(X[1:900:3], y[1:900:3]) > 0.93


def test_compare_takes_a_pooled_network():
    X, y = load_digits(n_class=3, return_X_y=True)
    network = ck.SkeletonNetClassifier(skeleton=DIGITS, embedding="raw", n_steps=60, random_state=0)
    network.set_params(learning_rate=0.5)
    found = ck.compare(network, X[:90] / 8, y[:90], widths=[4, 256, np.inf], norm_bounds=[5], cv=2)
    narrow, wide, infinite = found.results["mean_test_loss"][:3]
    assert abs(wide - infinite) < min(abs(narrow - infinite), 0.1 * infinite)


def test_a_skip_needs_equal_widths():
    model = ck.SkeletonFeatures(skeleton=ck.Skeleton.grid(1).dense().dense(skip=1))
    assert model.fit(rows(2, 2)).widths_ == (768, 768)
    with pytest.raises(ValueError, match="which a skip joins"):
        model.set_params(width=[3, 4]).fit(rows(2, 2))


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ({"embedding": "raw"}, "raw"),
        ({"skeleton": LINE.conv(2).global_pool()}, "pool"),
        ({"skeleton": LINE.conv(2).normalize().flatten()}, "normalize, flatten"),
        ({"skeleton": LINE.conv(2, padding="zeros").dense()}, "zeros"),
        ({"skeleton": LINE.dense().dense(skip=1)}, "skip"),
    ],
)
def test_theory_refuses_by_name(arguments, name):
    network = ck.SkeletonNetClassifier(**arguments)
    for call in (
        lambda: ck.theory.complexity(network),
        lambda: ck.theory.kernel_width(network, epsilon=0.1, delta=0.1),
        lambda: ck.theory.prescription(network, norm_bound=1, epsilon=0.1, n_features=5),
    ):
        with pytest.raises(ValueError, match=f"do not cover .*{name}"):
            call()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_network_trains_on_a_grid_too_long_for_its_kernel():
    skeleton = ck.Skeleton.grid(60_000).conv(3).global_pool()
    model = ck.SkeletonNetRegressor(skeleton=skeleton, width=1, max_iter=20, random_state=0)
    assert np.isfinite(model.fit(rows(3, 60_000), [0, 1, 2]).loss_)
