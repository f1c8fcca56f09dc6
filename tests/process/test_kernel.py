"""The kernel on tables against explicit features, and the loops and tables that it runs on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ck import ConjugateKernel, NeuralTangentKernel
from sklearn_ck.kernel import loops
from sklearn_ck.kernel.spheres.table import Table
from sklearn_ck.process import kernel as module

from ..helpers import rows
from .tables import frame, problem, task_and_variables

pytestmark = pytest.mark.usefixtures("either_loops", "unlearned")


def explicit_features(groups, values, n_training):
    """Yield each group's features: one-hot levels, and a step between each two ranks."""
    for column, _, name in groups.keys:
        numbers = next(f.numbers for f in groups.features if f.column == column)
        cells = values[:, column]
        if name in ("line", "flag"):
            yield getattr(numbers, name)(cells)[:, None]
            continue
        if name == "levels":
            features = 1.0 * (cells[:, None] == np.unique(cells))
        else:
            edges = np.unique(ranks := numbers.rank(cells))
            features = (ranks[:, None] > edges[:-1]) * np.sqrt(2 * np.diff(edges))
        yield features - features[:n_training][~np.isnan(cells[:n_training])].mean(axis=0)


@pytest.mark.parametrize(
    ("depth", "activation", "turned"), [(2, "relu", False), (3, "erf", False), (2, "relu", True)]
)
def test_the_kernel_is_the_public_ones_on_explicit_features(depth, activation, turned, monkeypatch):
    monkeypatch.setattr(module, "TILE", 2**8)
    model, X, y = problem("squared_error", 50, depth=depth, activation=activation)
    task, variables = task_and_variables(model, X, y, turned=turned)
    space, new = task.learner.space, frame(9, 7).replace({"c": {"a": "never seen"}})
    values, kernel = np.r_[model._values(X), model._values(new)], space.kernel(variables)
    parts = list(explicit_features(space.groups, values, 50))
    assert set(space.groups.names) == {"line", "flag", "steps", "levels"}
    inner, additive = (
        np.hstack([part * np.sqrt(w) for part, w in zip(parts, weights, strict=True)])
        for weights in kernel.weights
    )
    if turned:
        p = space.groups.n_lines
        inner[:, :p] = inner[:, :p] @ kernel.turn
    # A private coordinate for each row on each side shrinks every ρ, a row's own too.
    lifted = np.c_[inner, np.ones(59)]
    lifted *= np.sqrt(1 - module.SHRINK) / np.linalg.norm(lifted, axis=1, keepdims=True)
    left, right = (np.c_[lifted, np.tile(e, (59, 1))] for e in np.eye(2) * module.SHRINK**0.5)
    conjugate, tangent = (
        each(left, right) / each.diag(left)[0]
        for kind in (ConjugateKernel, NeuralTangentKernel)
        for each in [kind(depth, activation, embedding="normalize")]
    )
    m = kernel.roughness
    expected = (1 - m) * conjugate + m * tangent + additive @ additive.T

    encoded = space.groups.rows(values)
    assert_allclose(kernel.inner(encoded, encoded), inner @ inner.T, atol=1e-12)
    assert_allclose(kernel.squares(encoded), np.square(inner).sum(axis=1))
    assert_allclose(kernel.gram(encoded), expected, atol=1e-9)
    assert_allclose(kernel.gram(encoded[50:], encoded[:50]), expected[50:, :50], atol=1e-9)
    assert_allclose(kernel.gram_and_pullback(encoded)[0], expected, atol=1e-9)
    assert_allclose(kernel.diag(encoded), expected.diagonal(), atol=1e-9)


@pytest.mark.parametrize("n_groups", [0, 1, 4, 5])
def test_the_distance_loops_follow_their_formulas(n_groups):
    x, y, weights = rows(7, n_groups).T, rows(11, n_groups, 1).T, rows(2, n_groups, 2)
    both, chosen = rows(14, 11, 3).reshape(2, 7, 11), loops.loops_for(1)
    distances = np.minimum(np.abs(x[:, :, None] - y[:, None]), 1)
    assert_allclose(chosen.distance_sums(x, y, both), np.einsum("aik,gik->aig", both, distances))
    expected = both - np.einsum("ag,gik->aik", weights, distances)
    chosen.subtract_distances(x, y, weights, both)
    assert_allclose(both, expected)


def test_a_mixed_table_holds_the_mixed_functions_up_to_both_ends():
    def functions(below, above):
        return np.array([np.sqrt(below), above**1.5, np.cos(below)])

    table, matrix = Table(functions, ["a", "b", "c"], np.ones((3, 1))), rows(2, 3)
    ends = np.logspace(-30, 0, 61)
    gaps = np.r_[0, ends, np.linspace(0, 2, 99), 2 - ends]
    found = table.mixed(matrix, ["p", "q"])(gaps, loops.loops_for(1))
    assert_allclose([found["p"], found["q"]], matrix @ functions(gaps, 2 - gaps), atol=1e-11)
    for n_entries in (1, 10**6):
        found = table.mixer(matrix, n_entries)(gaps, loops.loops_for(1))
        assert_allclose(found, matrix @ functions(gaps, 2 - gaps), atol=1e-11)
    assert_allclose(list(table(gaps).values()), functions(gaps, 2 - gaps), atol=1e-11)
