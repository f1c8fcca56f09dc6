"""`theory.dynamics` against loops, networks and a Monte Carlo ensemble."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process.kernels import RBF, DotProduct

from sklearn_ck import ConjugateKernel, NeuralTangentKernel, SkeletonNetRegressor, theory

from .helpers import rows

X, Y, NEW = rows(12, 3), rows(12, 2, seed=1), rows(5, 3, seed=2)


def loop(kernel, X, y, start, rate, n_steps):
    """Return the outputs on NEW, from a `start` on X and then on NEW."""
    gram, h = kernel(np.r_[X, NEW], X), start.copy()
    for _ in range(n_steps):
        h -= 2 * rate / len(X) * gram @ (h[: len(X)] - y)
    return h[len(X) :]


@pytest.mark.parametrize("kernel", [ConjugateKernel(), NeuralTangentKernel(3), DotProduct(0)])
@pytest.mark.parametrize("repeats", [1, 2])
@pytest.mark.parametrize("share", [1e-7, 0.3, 0.99])
def test_it_equals_an_explicit_loop(kernel, repeats, share):
    data, y = X.repeat(repeats, axis=0), rows(12 * repeats, 2, seed=1)
    rate, steps = share * len(y) / np.linalg.eigvalsh(kernel(data))[-1], [7, 0, 1, 500]
    run = theory.dynamics(kernel, data, y, NEW, learning_rate=rate, steps=steps)
    expected = [loop(kernel, data, y, np.zeros((len(y) + 5, 2)), rate, t) for t in steps]
    assert_allclose(run.mean, expected, rtol=1e-10, atol=1e-10 * share)
    assert run.std.shape == (4, 5, 2) and not run.std.any()


def test_it_equals_the_infinite_network_under_full_batches():
    network = SkeletonNetRegressor(width=np.inf, learning_rate=0.5, n_steps=40, normalize_y=False)
    run = theory.dynamics(ConjugateKernel(), X, Y[:, 0], NEW, learning_rate=0.5, steps=[40])
    assert_allclose(run.mean, [network.fit(X, Y[:, 0]).predict(NEW)], atol=1e-12)


@pytest.mark.parametrize("data", [X, np.r_[X[:6], X[:6]]])
def test_it_ends_at_the_interpolant(data):
    kernel = ConjugateKernel()
    run = theory.dynamics(kernel, data, Y, NEW, learning_rate=0.5, steps=[np.inf, 10**15])
    expected = kernel(NEW, data) @ np.linalg.pinv(kernel(data), rcond=1e-10) @ Y
    assert_allclose(run.mean, [expected] * 2, atol=1e-9)


def test_its_deviation_is_an_ensembles():
    kernel, prior = NeuralTangentKernel(bias_fraction=0.1), ConjugateKernel(bias_fraction=0.1)
    starts = np.linalg.cholesky(prior(np.r_[X, NEW])) @ rows(17, 40_000)
    options = {"learning_rate": 0.3, "steps": [0, 3, 60], "random_start": True}
    run = theory.dynamics(kernel, X, Y[:, 0], NEW, **options)
    ensemble = np.array([loop(kernel, X, Y[:, :1], starts, 0.3, t) for t in options["steps"]])
    assert_allclose(run.std, ensemble.std(axis=2), rtol=0.015)
    assert_allclose(run.mean, ensemble.mean(axis=2), atol=0.015)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"learning_rate": 5}, f"{12 / np.linalg.eigvalsh(RBF()(X))[-1]:.6g}"),
        ({"steps": [1.5]}, "steps"),
        ({"steps": [-1]}, "steps"),
        ({"steps": [np.nan]}, "steps"),
        ({"random_start": True}, "random_start"),
        ({"X_test": NEW[:, :2]}, "X_test has 2 features"),
    ],
)
def test_bad_arguments_are_named(changes, cause):
    with pytest.raises(ValueError, match=cause):
        theory.dynamics(RBF(), X, Y, **{"X_test": NEW, "learning_rate": 1, "steps": [1]} | changes)
