"""What a whole fit does not depend on, what a failed one leaves, and what it shows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sklearn_ck.gaussian_process import learning
from sklearn_ck.gaussian_process.solvers.exact import ExactSolver

from ..helpers import outputs
from .tables import KINDS, frame, problem

NEW = frame(30, 9)


@pytest.mark.parametrize("kind", KINDS)
def test_the_order_of_the_rows_and_copies_for_weights_change_nothing(kind):
    model, X, y = problem(kind, 40)
    rng = np.random.default_rng(0)
    weights = rng.integers(4, size=40)
    expected = outputs(model.fit(X, y, weights), NEW)
    copies = rng.permutation(np.arange(40).repeat(weights))
    assert_allclose(outputs(model.fit(X.iloc[copies], y[copies]), NEW), expected, atol=1e-9)


def test_rows_sorted_by_the_target_give_the_same_blocks(unlearned):
    model, X, y = problem("squared_error", 700, solver="local", memory_budget=1)
    expected, order = model.fit(X, y).predict(NEW), np.argsort(y)
    assert_allclose(model.fit(X.iloc[order], y[order]).predict(NEW), expected, atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_units_change_nothing(kind):
    def converted(X):
        return X.assign(x=1e9 * X.x + 3e9, gappy=1e-9 * X.gappy)

    model, X, y = problem(kind, 40)
    unit, shift = 1 if kind in ("two", "three") else 1e-30, 7 * kind.endswith("error")
    expected = outputs(model.fit(X, y), NEW)
    model.fit(converted(X), unit * (y + shift), np.full(40, 1e-100))
    assert_allclose(outputs(model, converted(NEW)) / unit - shift, expected, atol=1e-3)


@pytest.mark.parametrize("kind", ["squared_error", "two"])
@pytest.mark.parametrize(
    ("owner", "name", "error"),
    [(learning, "evaluate", KeyboardInterrupt), (ExactSolver, "solve", MemoryError)],
)
@pytest.mark.usefixtures("brief_learning")
def test_a_fit_that_is_cut_short_leaves_the_last_one_whole(kind, owner, name, error, monkeypatch):
    def fail(*_):
        raise error

    model, X, y = problem(kind, 30)
    expected, state = outputs(model.fit(X, y), NEW), dict(vars(model))
    monkeypatch.setattr(owner, name, fail)
    with pytest.raises(error):
        model.fit(X.iloc[:20, 1:], 5 * y[:20] + 1)
    assert vars(model).keys() == state.keys()
    assert_array_equal(outputs(model, NEW), expected)


@pytest.mark.parametrize("kind", ["squared_error", "three"])
@pytest.mark.usefixtures("brief_learning")
def test_verbose_shows_progress_and_changes_nothing(kind, capsys):
    model, X, y = problem(kind, 30)
    expected = outputs(model.fit(X, y), NEW)
    assert capsys.readouterr() == ("", "")
    assert_array_equal(outputs(clone(model).set_params(verbose=True).fit(X, y), NEW), expected)
    shown = capsys.readouterr().err
    assert "Learning the kernel" in shown and "Solving" in shown


@pytest.mark.parametrize("kind", ["two", "three"])
def test_a_warm_start_on_the_same_rows_keeps_the_calibration(kind):
    model, X, y = problem(kind, 80, warm_start=True)
    expected = model.fit(X, y).predict_proba(NEW)
    assert_allclose(model.fit(X, y).predict_proba(NEW), expected, atol=1e-3)
