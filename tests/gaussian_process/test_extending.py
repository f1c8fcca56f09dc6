"""The recipes of docs/contributing.md: a new kind of column, a term and a likelihood."""

import pickle
from dataclasses import dataclass
from ipaddress import IPv4Address

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ck import ConjugateGPRegressor, TableEncoder
from sklearn_ck.gaussian_process import likelihoods
from sklearn_ck.gaussian_process.kernel import table_kernel
from sklearn_ck.gaussian_process.kernel.term import SHARED_PRIOR, Term
from sklearn_ck.gaussian_process.likelihoods.base import Likelihood
from sklearn_ck.gaussian_process.objectives import marginal_likelihood
from sklearn_ck.table import columns
from sklearn_ck.table.columns.base import Column
from sklearn_ck.table.quantity import quantity_groups
from sklearn_ck.tuning import priors

from ..helpers import rows
from .tables import LOCAL, covered, kernel_and_problem
from .test_gradients import assert_gradient


@dataclass(frozen=True)
class Address(Column, tag="test: address"):
    """Network addresses, as their four bytes."""

    kind = "address"

    @classmethod
    def infer(cls, cells):
        return cls(cells.name) if all(isinstance(c, IPv4Address) for c in cells.values) else None

    def read(self, cells):
        return np.array([list(cell.packed) for cell in cells.values], float)

    def groups(self, values):
        return [g for j in range(4) for g in quantity_groups(values[:, j], j, f" byte {j}")]


@dataclass(frozen=True)
class Waves(Term, tag="test: waves"):
    """exp(theta)·cos(12·(x − y)), on the first line."""

    @classmethod
    def n_hyperparameters(cls, layout):
        return 1

    def prior(self, theta):
        return priors.normal(theta, SHARED_PRIOR)

    def gram(self, X, Y, loops):
        return np.exp(self.theta) * np.cos(12 * (X.linear[:, :1] - Y.linear[:, 0]))

    def diag(self, X):
        return np.exp(self.theta).repeat(len(X))

    def gram_and_pullback(self, X, Y, loops):
        by_relevance = np.zeros(self.layout.n_columns)
        return self.gram(X, Y, loops), lambda G: np.r_[
            by_relevance, np.vdot(G, self.gram(X, Y, loops))
        ]

    def attributions(self, X, Y, coef, loops):
        rise = (self.gram(X, Y, loops) - np.exp(self.theta) * np.cos(12 * Y.linear[:, 0])) @ coef
        return rise[:, :, None] * (np.arange(self.layout.n_columns) == self.layout.columns[0])


@dataclass(frozen=True)
class Quartic(Likelihood, tag="test: quartic"):
    """Squared error that grows faster for large errors."""

    loss = "quartic"

    def value(self, f, y):
        return (f - y) ** 2 / 2 + (f - y) ** 4 / 12

    def derivatives(self, f, y):
        r = f - y
        return r + r**3 / 3, 1 + r**2, 2 * r / (1 + r**2)


def assert_stored_whole(model, X):
    stored = pickle.dumps(model)
    assert b"test_extending" not in stored
    assert_array_equal(pickle.loads(stored).predict(X), model.predict(X))


def test_a_kind_of_column_serves_the_process_and_the_encoder(monkeypatch):
    monkeypatch.setattr(columns, "KINDS", [Address, *columns.KINDS])
    numbers = np.random.default_rng(0).integers(256, size=(200, 4))
    X = pd.DataFrame({"host": [IPv4Address(bytes(row.tolist())) for row in numbers]})
    y = np.sin(numbers[:, 2] / 50)
    assert_allclose(TableEncoder().fit_transform(X), TableEncoder().fit_transform(numbers))
    assert "host byte 2" in TableEncoder().fit(X).get_feature_names_out()
    model = ConjugateGPRegressor().fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > 0.99 and model.explain(X).shape == (200, 2)
    assert_stored_whole(model, X)


@pytest.mark.parametrize("options", [{}, LOCAL], ids=["exact", "local"])
def test_a_term_is_learned_solved_and_explained(options, monkeypatch):
    X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    y = np.sin(12 * 3 * np.arcsinh((X[:, 0] - X[:50, 0].mean()) / X[:50, 0].std() / 3)) + X[:, 1]
    model = ConjugateGPRegressor(**options)
    without = model.fit(X[:50], y[:50]).score(X[50:], y[50:])
    monkeypatch.setattr(table_kernel, "TERMS", [*table_kernel.TERMS, Waves])
    kernel, fit = kernel_and_problem(model, X[:50], y[:50])
    assert model.score(X[50:], y[50:]) > 0.98 > 0.9 > without
    assert np.corrcoef(model.explain(X)[:, 0], y - X[:, 1])[0, 1] > 0.98
    assert_gradient(kernel, fit.data, marginal_likelihood(fit.likelihood, fit.mean))
    assert_stored_whole(model, X)


@pytest.mark.parametrize("options", [{}, LOCAL], ids=["exact", "local"])
def test_a_likelihood_has_intervals_and_explanations(options, monkeypatch):
    monkeypatch.setitem(likelihoods.LOSSES, Quartic.loss, Quartic)
    X = rows(1200, 3)
    y = 40 + 3 * X[:, 0] + rows(1200, 1, 1)[:, 0]
    model = ConjugateGPRegressor(loss="quartic", **options).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.85 and 0.85 < covered(model, X[200:], y[200:]) < 0.95
    assert_allclose(model.explain(X).sum(axis=1), model.predict(X))
    assert_stored_whole(model, X)
