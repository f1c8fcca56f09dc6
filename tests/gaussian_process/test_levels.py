"""Large categories under the local solver, against dense algebra and the exact solver."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import log_loss

from sklearn_ck import ConjugateGPClassifier, ConjugateGPRegressor
from sklearn_ck.gaussian_process import leaving_out, plan
from sklearn_ck.gaussian_process.conditioning import condition
from sklearn_ck.gaussian_process.solvers import blocks, choose_solver, landmarks, local
from sklearn_ck.gaussian_process.solvers.levels import SplitKernel

from ..helpers import peak_bytes
from .tables import LOCAL, covered, kernel_and_problem


def table(n, sizes, seed=0):
    """Return a table whose categories have about these `sizes` and all matter, and its function."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "z", "idle"])
    f = (X.x + np.sin(2 * X.z)).to_numpy()
    for j, size in enumerate(sizes):
        codes = (size * rng.random(n) ** 2).astype(int)
        X[f"c{j}"], f = pd.Categorical(codes), f + np.sin(codes * (j + 1.0))
    return X, f


def noisy(f, seed=0):
    return f + np.random.default_rng(seed + 100).normal(size=len(f)) / 2


def dense(design):
    return design.times(np.eye(design.shares.shape[1]))


@pytest.mark.usefixtures("unlearned")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_the_rest_is_a_kernel_whatever_the_weights(activation, seed):
    X, f = table(150, [3, 20, 60], seed)
    model = ConjugateGPRegressor(activation=activation)
    kernel, fit = kernel_and_problem(model, X[:100], f[:100])
    kernel = kernel.with_theta(2 * np.random.default_rng(seed).normal(size=len(kernel.theta)))
    split, both = SplitKernel.of(kernel, fit.rows, 50), model._features(X)  # With new levels.
    levels, whole, rest = dense(split.design(both)), kernel.gram(both), split.rest(both)
    assert split.columns.tolist() == [4, 5]
    assert_allclose(rest, whole - levels @ levels.T, atol=1e-9 * whole.max())
    assert_allclose(split.rest_diag(both), rest.diagonal(), atol=1e-7 * whole.max())
    assert np.linalg.eigvalsh(rest).min() > -1e-9 * whole.max()


@pytest.mark.usefixtures("unlearned")
def test_the_networks_own_part_of_a_level_is_split_off_too():
    X, f = table(200, [50])
    kernel, fit = kernel_and_problem(ConjugateGPRegressor(), X, f)
    kernel = replace(kernel, terms=[replace(kernel.terms[0], relevance=np.full(4, -3.0))])
    features, split = fit.rows.features, SplitKernel.of(kernel, fit.rows, 50)
    same = (features.codes == features.codes.T) & ~np.eye(200, dtype=bool)
    whole, rest = (
        gram[same].mean() - gram.mean() for gram in (kernel.gram(features), split.rest(features))
    )
    assert abs(rest) < whole / 3


class Dense:
    """A local posterior with large categories, beside its covariance, written out."""

    def __init__(self, sizes):
        X, f = table(300, sizes)
        self.model = ConjugateGPRegressor(**LOCAL)
        kernel, self.fit = kernel_and_problem(self.model, X, noisy(f))
        self.kernel, self.X = kernel.louder(5), self.fit.rows.features
        solver_of = choose_solver(self.fit.plan, self.kernel, self.fit.rows)
        found = condition(self.kernel, self.fit, solver_of, leaving_out.one_draw())
        self.posterior, self.held_out, members = found[0], found[2], found[0].blocks
        homes = np.repeat(range(len(members)), [len(rows) for rows in members])
        self.homes, seen = homes[np.argsort(np.concatenate(members))], self.fit.data.observations
        self.y = seen.targets[np.argsort(seen.rows)] - self.fit.mean
        self.A = self.covariance(self.X, self.homes) + np.diag(self.posterior.noise)

    def covariance(self, new, homes):
        """Return that of new rows in the given blocks with the training rows."""
        Z, design = self.posterior.landmarks, self.posterior.split.design

        def levels(X, Y):
            return dense(design(X)) @ dense(design(Y)).T

        def rest(X, Y):
            return self.kernel.gram(X, Y) - levels(X, Y)

        among = rest(Z, Z)
        among += landmarks.JITTER[np.float64] * among.diagonal().mean() * np.eye(len(Z))
        between = levels(new, self.X) + rest(new, Z) @ np.linalg.solve(among, rest(Z, self.X))
        return np.where(homes[:, None] == self.homes, self.kernel.gram(new, self.X), between)


@pytest.mark.usefixtures("unlearned")
@pytest.mark.parametrize("sizes", [[40], [3, 20, 40, 150]])
def test_means_are_the_dense_forms_and_variances_near_them(sizes, monkeypatch):
    monkeypatch.setattr(blocks, "N_SHARING", 1)
    monkeypatch.setattr(local, "TOLERANCE", 1e-16)
    monkeypatch.setattr(local, "MAX_STEPS", 200)
    form = Dense(sizes)
    new = form.model._features(table(60, [size + 5 for size in sizes], 9)[0])
    cross = form.covariance(new, form.posterior.atlas.shares(new).toarray().argmax(axis=1))
    assert_allclose(form.posterior.mean(new), cross @ np.linalg.solve(form.A, form.y), atol=1e-6)
    expected = form.kernel.diag(new) - np.sum(cross * np.linalg.solve(form.A, cross.T).T, axis=1)
    ratios = np.sqrt(form.posterior.variance(new) / expected)
    assert np.all(np.abs(ratios - 1) < 0.15) and abs(ratios.mean() - 1) < 0.05
    assert_allclose(form.posterior.covariance(new).diagonal(), form.posterior.variance(new))


@pytest.mark.usefixtures("unlearned")
@pytest.mark.parametrize("sizes", [[40], [3, 20, 40, 150]])
def test_held_out_residuals_are_near_those_of_leave_one_out(sizes):
    form = Dense(sizes)
    held, inverse = form.held_out, np.linalg.inv(form.A)
    expected = (inverse @ form.y / inverse.diagonal()[:, None])[held.observations.rows]
    residuals = held.observations.targets - held.outputs
    assert np.std(residuals - expected) < 0.05 * expected.std()
    assert np.vdot(residuals, expected) == pytest.approx(np.vdot(expected, expected), rel=0.01)


@pytest.fixture
def small_blocks(monkeypatch):
    """With so few landmarks, 2,500 rows stand for ten times as many."""
    monkeypatch.setattr(plan, "BLOCK_ROWS", 150)


@pytest.mark.usefixtures("small_blocks")
def test_the_loss_and_the_intervals_are_the_exact_solvers():
    (X, f), (new, truth) = (table(2500, [100, 250, 500], seed) for seed in (0, 1))
    found, y = [], noisy(truth, 1)
    for solver in "exact", "local":
        model = ConjugateGPRegressor(solver=solver).fit(X, noisy(f))
        means, deviations = model.predict(new, return_std=True)
        found.append([np.std(means - y), deviations.mean(), covered(model, new, y)])
    exact, blocked = np.array(found)
    assert np.all(np.abs(blocked / exact - 1) < [0.02, 0.05, 0.02]) and 0.87 < blocked[2] < 0.93
    parts = model.explain(new[:300])
    assert_allclose(parts.sum(axis=1), means[:300], atol=1e-8)
    assert np.corrcoef(parts[:, 3], np.sin(new.c0[:300].astype(float)))[0, 1] > 0.9


@pytest.mark.usefixtures("small_blocks")
def test_the_log_loss_is_the_exact_solvers():
    (X, f), (new, truth) = (table(2500, [100, 250, 500], seed) for seed in (0, 1))
    y, labels = (np.random.default_rng(7).random(2500) < expit(2 * each) for each in (f, truth))
    exact, blocked = (
        log_loss(labels, ConjugateGPClassifier(solver=solver).fit(X, y).predict_proba(new))
        for solver in ("exact", "local")
    )
    assert blocked < 1.02 * exact


@pytest.mark.usefixtures("unlearned")
def test_many_levels_take_no_matrix_of_their_number():
    X, f = table(16_000, [20_000, 9000])
    model = ConjugateGPRegressor(memory_budget=16)
    clone(model).fit(X[:1500], f[:1500])  # Imports and tables are made once.
    assert peak_bytes(lambda: model.fit(X, f)) < 32 * 2**20
    assert len(model._fit.model.processes[0].posterior.effects) > 15_000
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(X[:50]), model.predict(X[:50]))
