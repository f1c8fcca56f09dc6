"""A run learns or warns, and a good run is left in peace."""

import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_wine, make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize, scale

from sklearn_ck import SkeletonNetClassifier, SkeletonNetRegressor

from ..helpers import rows

DIGITS = scale(load_digits().data[:200]), load_digits().target[:200]
FRIEDMAN = make_friedman1(200, noise=0.5, random_state=0)
TASKS = {
    "classes": (SkeletonNetClassifier, *DIGITS, 0.85),
    "numbers": (SkeletonNetRegressor, scale(FRIEDMAN[0]), FRIEDMAN[1], 0.65),
}
ACTIVATIONS = "relu leaky_relu abs gelu erf tanh logistic softplus sin cos identity"


def outcome(model, X, y):
    """Return the training score, and the text of the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        score = model.set_params(random_state=0).fit(X, y).score(X, y)
    return score, " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("depth", [2, 6])
@pytest.mark.parametrize("activation", ACTIVATIONS.split())
def test_every_activation_learns_or_warns(task, depth, activation):
    kind, X, y, enough = TASKS[task]
    score, said = outcome(kind(depth, activation, width=64), X, y)
    assert score > enough or "activation" in said


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("factor", "offset"), [(1e-3, 0), (0.03, 0), (1e3, 0), (1, 10), (1, 1e4)])
def test_every_scale_and_offset_learns_or_warns(task, factor, offset):
    kind, X, y, enough = TASKS[task]
    score, said = outcome(kind(width=64), factor * X + offset, y)
    assert score > enough or "StandardScaler" in said


def test_unequal_columns_are_named_as_the_cause():
    with pytest.warns(ConvergenceWarning, match="StandardScaler"):
        SkeletonNetClassifier(random_state=0).fit(*load_wine(return_X_y=True))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("signal", [0, 0.5])
def test_noise_is_no_cause_for_a_warning(seed, signal):
    X = rows(100 + 200 * seed, 5, seed)
    y = signal * X[:, 0] + rows(len(X), 1, seed + 9).ravel()
    assert outcome(SkeletonNetRegressor(width=64), X, y)[1] == ""
    assert outcome(SkeletonNetClassifier(width=64), X, y > 0)[1] == ""


def test_fixed_steps_are_the_users_own_affair():
    score, said = outcome(SkeletonNetClassifier(n_steps=5), DIGITS[0] + 100, DIGITS[1])
    assert score < 0.3 and said == ""


def sparse_labels(n_labels):
    rng = np.random.default_rng(0)
    labels, topics = (rng.random((1300, n_labels)) < 0.05) * 1, rng.random((n_labels, 800)) < 0.02
    X = normalize(sparse.csr_array(rng.poisson(labels @ topics + 0.01), dtype=np.float32))
    return X, labels


def test_many_rare_labels_are_learned_from_sparse_rows():
    X, labels = sparse_labels(48)
    model = SkeletonNetClassifier(random_state=0).fit(X[:1000], labels[:1000])
    assert f1_score(labels[1000:], model.predict(X[1000:]), average="micro") > 0.8


def test_steps_that_kill_relus_are_taken_back(monkeypatch):
    monkeypatch.setattr("sklearn_ck.network.run.automatic_rate", lambda *_: 4.0)
    X, labels = sparse_labels(48)
    fixed = {"parametrization": "mean_field", "width": 64, "max_iter": 8, "schedule": "adaptive"}

    def live_share(learning_rate):
        model = SkeletonNetClassifier(learning_rate=learning_rate, **fixed)
        outcome(model, X, labels)
        return np.mean(np.ptp(model.representation(X), axis=0) > 0)

    assert live_share(4.0) < 0.3 < 0.5 < live_share("auto")


def test_early_stopping_never_holds_out_the_last_row_of_a_class():
    y = np.r_[[0] * 45, 1, [2] * 54]
    X = 0.3 * rows(100, 3) + 3 * np.eye(3)[y]
    model = SkeletonNetClassifier(early_stopping=True, class_weight="balanced", random_state=0)
    assert model.fit(X, y).predict(X[45:46]) == [1]
