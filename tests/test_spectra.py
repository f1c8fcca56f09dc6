"""Spectra against the sphere's, and learning curves against measured errors."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.gaussian_process.kernels import RBF, DotProduct
from sklearn.kernel_ridge import KernelRidge

from sklearn_ck import ConjugateKernel, NeuralTangentKernel, theory

from .helpers import rows

KERNEL, X = ConjugateKernel(), rows(30, 3)
Y = X[:, 0] + np.sin(3 * X[:, 1])


def test_the_spectrum_on_a_sphere_is_funk_and_heckes():
    """Degree k has 2k + 1 harmonics, with the eigenvalue 6·(½∫₀¹ t·Pₖ(t) dt)² under one ReLU."""
    i = np.arange(600)  # Fibonacci's lattice covers the sphere evenly.
    z, angle = 1 - (2 * i + 1) / len(i), i * np.pi * (3 - 5**0.5)
    points = np.c_[np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z]
    y = 2 + 3 * z + (3 * z**2 - 1) / 2  # Pₖ has the mean square 1/(2k + 1).
    found = theory.spectrum(ConjugateKernel(1, embedding="none"), points, y)
    expected = np.repeat([3 / 8, 1 / 6, 3 / 128, 1 / 1536], [1, 3, 5, 9])
    assert_allclose(found.eigenvalues[:18], expected, rtol=5e-3)
    assert_allclose(np.add.reduceat(found.power, [0, 1, 4, 9]), [4, 3, 1 / 5, 0], atol=1e-3)


def test_a_linear_kernel_has_the_singular_values_and_then_zeros():
    found = theory.spectrum(DotProduct(0), X)
    assert_allclose(found.eigenvalues, np.r_[np.linalg.svd(X)[1] ** 2 / 30, np.zeros(27)])
    assert found.power is None


@pytest.mark.parametrize(
    "form", [list, np.array, pd.Series, pd.Categorical, pl.Series], ids=lambda form: form.__name__
)
def test_text_is_centred_one_hot_columns_and_numbers_are_as_given(form):
    classes = np.digitize(Y, [-1, 0])
    one_hot = np.eye(3)[classes]
    text = theory.spectrum(KERNEL, sparse.csr_array(X), form(["abc"[i] for i in classes]))
    assert_allclose(text.power, theory.spectrum(KERNEL, X, one_hot - one_hot.mean(axis=0)).power)
    numbers = theory.spectrum(KERNEL, X, form(classes.tolist()))
    assert_allclose(numbers.power.sum(), np.mean(classes**2))


def test_the_plot_shows_shares():
    found = theory.spectrum(KERNEL, X, Y)
    values, left = (line.get_ydata() for line in found.plot(Figure().subplots()).lines)
    assert_allclose(values, found.eigenvalues)  # The kernel's diagonal is 1.
    assert_allclose(left[[0, 2]], [1, 1 - found.power[:2].sum() / np.mean(Y**2)])
    for y, n_lines in ((None, 1), (0 * Y, 2)):
        ax = theory.spectrum(DotProduct(0), X, y).plot(Figure().subplots())
        ax.figure.draw_without_rendering()
        assert len(ax.lines) == n_lines and len(ax.lines[0].get_xdata()) == 3


TARGETS = {
    "noisy": lambda X, rng: X[:, 0] + 0.5 * rng.normal(size=len(X)),
    "two outputs": lambda X, rng: np.c_[np.sin(2 * X[:, 0]), np.tanh(X[:, 1] * X[:, 2])],
}


@pytest.mark.parametrize(
    ("kernel", "target", "alpha"),
    [
        (KERNEL, "noisy", 0.3),
        (KERNEL, "noisy", 0),
        (NeuralTangentKernel(), "two outputs", 0.01),
        (RBF(2), "two outputs", 0.1),
    ],
    ids=str,
)
def test_the_curve_is_within_a_fifth_of_kernel_ridges_on_fresh_draws(kernel, target, alpha):
    rng, sizes = np.random.default_rng(0), [20, 60, 200]

    def draw(n):
        X = rng.uniform(-1.7, 1.7, size=(n, 6))  # Tails would leave much to one sample's luck.
        return X, TARGETS[target](X, rng)

    def measure(n):
        (X, y), (X_test, y_test) = draw(n), draw(200)
        ridge = KernelRidge(alpha, kernel="precomputed").fit(kernel(X), y)
        return np.square(ridge.predict(kernel(X_test, X)) - y_test).sum() / 200

    predicted = theory.learning_curve(kernel, *draw(800), sizes, alpha=alpha)
    assert_allclose(predicted, [np.mean([measure(n) for _ in range(20)]) for n in sizes], rtol=0.2)


@pytest.mark.parametrize("alpha", [0, 1e-3, 1, 1e300])
def test_at_the_full_size_it_is_generalised_cross_validation(alpha):
    inverse = np.linalg.inv(KERNEL(X) + alpha * np.eye(30)) * max(alpha, 1)
    expected = np.mean((inverse @ Y) ** 2) / np.mean(inverse.diagonal()) ** 2
    assert_allclose(theory.learning_curve(KERNEL, X, Y, [30], alpha=alpha), [expected])


def test_least_squares_has_its_textbook_error_and_its_peak():
    """With d features, the error is the noise's variance times n/(n − d)."""
    residual = np.linalg.lstsq(X, Y, rcond=None)[1][0] / (30 - 3)
    peak, *errors = theory.learning_curve(DotProduct(0), X, Y, [3, 4, 10, 30], alpha=0)
    assert_allclose(errors, [residual * n / (n - 3) for n in (4, 10, 30)])
    assert peak > 1e4


def test_a_kernel_of_zeros_learns_nothing():
    errors = theory.learning_curve(DotProduct(0), 0 * X, Y, [1, 30], alpha=0)
    assert_allclose(errors, np.mean(Y**2))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sizes": [10, 31]}, "up to the 30 samples.*extrapolate"),
        *(({"sizes": s}, "whole numbers") for s in ([], [0], [0.5], [2.5], [np.nan], [[3]])),
        ({"alpha": -1}, "alpha=-1"),
        ({"kernel": "rbf"}, "kernel='rbf'"),
        ({"X": X * np.nan}, "NaN"),
        ({"y": None}, "y=None"),
        ({"y": Y[1:]}, "inconsistent"),
        ({"y": ["a", "b"]}, "inconsistent"),
        ({"y": Y * np.nan}, "NaN"),
        ({"y": ["a", None] * 15}, "missing"),
        ({"y": Y * 1e200}, "overflow: scale"),
        ({"X": np.zeros((10**6, 1)), "y": np.zeros(10**6)}, "fewer rows"),
    ],
)
def test_bad_input_is_refused(change, cause):
    arguments = {"kernel": KERNEL, "X": X, "y": Y, "sizes": [10], "alpha": 1}
    with pytest.raises((ValueError, MemoryError), match=cause):
        theory.learning_curve(**arguments | change)
