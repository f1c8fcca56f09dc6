"""The kernel on tables against explicit features, and the loops and tables that it runs on."""

from itertools import chain

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ck import ConjugateKernel, NeuralTangentKernel
from sklearn_ck.gaussian_process.kernel import table_kernel
from sklearn_ck.gaussian_process.kernel.features import by_type
from sklearn_ck.gaussian_process.kernel.network import SHRINK
from sklearn_ck.kernel import loops
from sklearn_ck.kernel.spheres.table import Table
from sklearn_ck.table.groups import Levels, Linear

from ..helpers import rows
from .tables import frame, kernel_and_problem, problem

pytestmark = pytest.mark.usefixtures("either_loops", "unlearned")


def explicit_features(group, values, n_training):
    """Return a group's features: one-hot levels, or a step between each two ranks."""
    if isinstance(group, Linear):
        return group.features(values)
    cells = values[:, group.source]
    if isinstance(group, Levels):
        features = 1.0 * (cells[:, None] == np.unique(cells))
    else:
        edges = np.unique(ranks := group.positions(values)[0])
        features = (ranks[:, None] > edges[:-1]) * np.sqrt(2 * np.diff(edges))
    return features - features[:n_training][~np.isnan(cells[:n_training])].mean(axis=0)


@pytest.mark.parametrize(
    ("depth", "activation", "mixed"), [(2, "relu", False), (3, "erf", False), (2, "relu", True)]
)
def test_the_kernel_is_the_public_ones_on_explicit_features(depth, activation, mixed, monkeypatch):
    monkeypatch.setattr(table_kernel, "TILE", 2**8)
    model, X, y = problem("squared_error", 50, depth=depth, activation=activation)
    kernel, fit = kernel_and_problem(model, X, y, mixed=mixed)
    new = frame(9, 7).replace({"c": {"a": "never seen"}})
    values, groups = (
        np.r_[model._values(X), model._values(new)],
        [*chain(*by_type(fit.rows.groups))],
    )
    assert {type(group).__name__ for group in groups} == {"Line", "Flag", "Steps", "Levels"}
    parts = [explicit_features(group, values, 50) for group in groups]
    inner, additive = (
        np.hstack([part * np.sqrt(w) for part, w in zip(parts, term.weights, strict=True)])
        for term in (kernel.inner, kernel.terms[1])
    )
    p = len(kernel.inner.mixing)
    inner[:, :p] = inner[:, :p] @ kernel.inner.mixing
    assert (p > 0) == mixed
    # A private coordinate for each row on each side shrinks every ρ, a row's own too.
    lifted = np.c_[inner, np.ones(59)]
    lifted *= np.sqrt(1 - SHRINK) / np.linalg.norm(lifted, axis=1, keepdims=True)
    left, right = (np.c_[lifted, np.tile(e, (59, 1))] for e in np.eye(2) * SHRINK**0.5)
    conjugate, tangent = (
        each(left, right) / each.diag(left)[0]
        for kind in (ConjugateKernel, NeuralTangentKernel)
        for each in [kind(depth, activation, embedding="normalize")]
    )
    m = kernel.terms[0].roughness
    expected = (
        (1 - m) * conjugate + m * tangent + additive @ additive.T + kernel.terms[1].weights.mean()
    )

    encoded = fit.rows.encode(values)
    assert_allclose(
        kernel.inner.gram(encoded, encoded, loops.loops_for(1)), inner @ inner.T, atol=1e-12
    )
    assert_allclose(kernel.inner.diag(encoded), np.square(inner).sum(axis=1))
    assert_allclose(kernel.gram(encoded), expected, atol=1e-9)
    assert_allclose(kernel.gram(encoded[50:], encoded[:50]), expected[50:, :50], atol=1e-9)
    assert_allclose(kernel.gram_and_pullback(encoded)[0], expected, atol=1e-9)
    assert_allclose(kernel.diag(encoded), expected.diagonal(), atol=1e-9)


@pytest.mark.parametrize("cap", [1.0, np.inf])
@pytest.mark.parametrize("n_groups", [0, 1, 4, 5])
def test_the_distance_loops_follow_their_formulas(n_groups, cap):
    x, y, weights = rows(7, n_groups).T, rows(11, n_groups, 1).T, rows(1, n_groups, 2)[0]
    out, chosen = rows(7, 11, 3), loops.loops_for(1)
    distances = np.minimum(np.abs(x[:, :, None] - y[:, None]), cap)
    assert_allclose(chosen.distance_sums(x, y, cap, out), np.einsum("ik,gik->ig", out, distances))
    expected = out - np.einsum("g,gik->ik", weights, distances)
    chosen.subtract_distances(x, y, weights, cap, out)
    assert_allclose(out, expected)


def test_a_mixed_table_holds_the_mixed_functions_up_to_both_ends():
    def functions(below, above):
        return np.array([np.sqrt(below), above**1.5, np.cos(below)])

    table, matrix = Table(functions, ["a", "b", "c"], np.ones((3, 1))), rows(2, 3)
    ends = np.logspace(-30, 0, 61)
    gaps = np.r_[0, ends, np.linspace(0, 2, 99), 2 - ends]
    found = table.mixed(matrix, ["p", "q"])(gaps, loops.loops_for(1))
    assert_allclose([found["p"], found["q"]], matrix @ functions(gaps, 2 - gaps), atol=1e-11)
    assert_allclose(list(table(gaps).values()), functions(gaps, 2 - gaps), atol=1e-11)
