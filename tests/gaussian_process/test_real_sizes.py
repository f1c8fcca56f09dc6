"""Each task and solver with the constants that ship, at the sizes of large tables."""

import numpy as np
import pytest
from sklearn.base import is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss

from sklearn_ck import ConjugateGPRegressor
from sklearn_ck.gaussian_process import plan

from ..helpers import outputs, rows
from .tables import KINDS, covered, problem

#: Past 1,500 rows classes are learned in batches too, and the local solver has several blocks.
N = 1700


@pytest.mark.parametrize("solver", ["exact", "local"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_large_table_beats_boosting_and_is_explained(kind, solver):
    model, X, y = problem(kind, N + 2000, solver=solver)
    X = X.astype({"c": "category"})
    new, targets = X[N:], y[N:]
    model.fit(X[:N], y[:N])
    if is_classifier(model):
        peer = HistGradientBoostingClassifier(max_depth=3, max_iter=50).fit(X[:N], y[:N])
        ours, theirs = (log_loss(targets, each.predict_proba(new)) for each in (model, peer))
    else:
        peer = HistGradientBoostingRegressor(loss=kind, max_depth=3).fit(X[:N], y[:N])
        ours, theirs = (-each.score(new, targets) for each in (model, peer))
        assert 0.87 < covered(model, new, targets) < (0.99 if kind == "poisson" else 0.93)
    assert model.solver_ == solver and ours < theirs
    found, total = outputs(model, new[:9]), model.explain(new[:9]).sum(axis=-1)
    assert total == pytest.approx(np.log(found) if kind in ("poisson", "gamma") else found)


@pytest.mark.parametrize("n", [plan.SAMPLE_ROWS, plan.EXACT_ROWS])
@pytest.mark.parametrize("more", [0, 1])
def test_a_wave_is_found_on_both_sides_of_each_change_of_route(n, more):
    rng = np.random.default_rng(3)
    X = rng.random((n + 1000, 30))
    y = np.sin(8 * X[:, 0]) * np.sin(8 * X[:, 1]) + rng.normal(0, 0.1, len(X))
    model = ConjugateGPRegressor().fit(X[: n + more], y[: n + more])
    assert model.solver_ == ("local" if n + more > plan.EXACT_ROWS else "exact")
    assert model.score(X[n + 1 :], y[n + 1 :]) > 0.9


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["exact", "local"])
def test_amounts_next_to_zero_keep_their_mean_in_a_large_table(solver):
    """The gamma likelihood is nearly flat at them, which takes all the digits of float64."""
    X = rows(N + 1000, 4)
    means = np.exp(X[:, 0] / 2)
    y = np.random.default_rng(10).gamma(0.3, means[:N] / 0.3)
    found = ConjugateGPRegressor(loss="gamma", solver=solver).fit(X[:N], y).predict(X[N:])
    top = found >= np.quantile(found, 0.8)
    assert found.sum() == pytest.approx(means[N:].sum(), rel=0.1)
    assert found[top].sum() == pytest.approx(means[N:][top].sum(), rel=0.25)
