"""A run learns or warns, and a good run is left in peace."""

import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_wine, make_friedman1, make_multilabel_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize, scale

from sklearn_ck import ConjugateKernel, Skeleton, SkeletonNetClassifier, SkeletonNetRegressor
from sklearn_ck.network.training.trial import affordable
from sklearn_ck.skeleton.architecture import Architecture

from ..helpers import rows

DIGITS = scale(load_digits().data[:200]), load_digits().target[:200]
FRIEDMAN = make_friedman1(200, noise=0.5, random_state=0)
TASKS = {
    "classes": (SkeletonNetClassifier, *DIGITS, 0.85),
    "numbers": (SkeletonNetRegressor, scale(FRIEDMAN[0]), FRIEDMAN[1], 0.65),
}
STEEP = ["relu", "leaky_relu", "abs", "gelu", "erf", "tanh", "sin", "cos", "identity"]
FLAT = ["logistic", "softplus"]


def outcome(model, X, y):
    """Return the training score, and the text of the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        score = model.set_params(random_state=0).fit(X, y).score(X, y)
    return score, " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("activation", STEEP)
def test_most_activations_learn_in_silence(task, activation):
    """Each is shallow on one task and deep on the other, and the activations take turns."""
    kind, X, y, enough = TASKS[task]
    depth = (2, 6)[(STEEP.index(activation) + list(TASKS).index(task)) % 2]
    score, said = outcome(kind(depth, activation, width=64), X, y)
    assert score > enough and said == ""


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("activation", FLAT)
def test_flat_activations_learn_when_shallow_and_are_blamed_when_deep(task, activation):
    kind, X, y, enough = TASKS[task]
    assert outcome(kind(2, activation, width=64), X, y)[0] > enough
    score, said = outcome(kind(6, activation, width=64), X, y)
    assert score < enough and "layers make all rows look alike" in said


@pytest.mark.parametrize(
    ("task", "factor", "offset"),
    [("classes", 0.03, 0), ("classes", 1e3, 0), ("classes", 1, 10), ("numbers", 1e3, 0)],
)
def test_bearable_scales_and_offsets_are_learned_in_silence(task, factor, offset):
    kind, X, y, enough = TASKS[task]
    score, said = outcome(kind(width=64), factor * X + offset, y)
    assert score > enough and said == ""


@pytest.mark.parametrize(
    ("task", "factor", "offset"),
    [
        *[(task, *change) for task in TASKS for change in ((1e-3, 0), (1, 1e4))],
        ("numbers", 0.03, 0),
        ("numbers", 1, 10),
    ],
)
def test_rows_that_look_alike_are_blamed(task, factor, offset):
    kind, X, y, enough = TASKS[task]
    score, said = outcome(kind(width=64), factor * X + offset, y)
    assert score < enough and "StandardScaler" in said


def test_unequal_columns_are_named_as_the_cause():
    with pytest.warns(ConvergenceWarning, match="StandardScaler"):
        SkeletonNetClassifier(random_state=0).fit(*load_wine(return_X_y=True))


@pytest.mark.parametrize(("seed", "signal"), [(0, 0), (0, 0.5), (1, 0), (2, 0.5), (3, 0)])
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


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_many_rare_labels_are_learned_from_sparse_rows():
    X, labels = sparse_labels(48)
    model = SkeletonNetClassifier(max_iter=30, random_state=0).fit(X[:1000], labels[:1000])
    assert f1_score(labels[1000:], model.predict(X[1000:]), average="micro") > 0.8


def test_steps_that_kill_relus_are_taken_back(monkeypatch):
    monkeypatch.setattr("sklearn_ck.network.training.run.automatic_rate", lambda *_: 4.0)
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


@pytest.mark.filterwarnings("error")
def test_a_good_median_is_not_judged_by_squared_error():
    X, rng = rows(400, 5), np.random.default_rng(0)
    y = X[:, 0] + 0.1 * rng.normal(size=400) + 30 * ((X[:, 1] > 0) & (rng.random(400) < 0.25))
    model = SkeletonNetRegressor(loss="absolute_error", random_state=0).fit(X, y)
    assert np.abs(model.predict(X) - y).mean() < 1.05 * np.abs(X[:, 0] - y).mean()


def test_a_run_at_chance_warns_although_few_rows_carry_its_error():
    X, bits = rows(1000, 5, seed=1), rows(600, 2) > 0
    with pytest.warns(ConvergenceWarning, match="not scaled"):
        SkeletonNetRegressor(random_state=0).fit(X + 100, np.exp(1.5 * X[:, 0]))
    with pytest.warns(ConvergenceWarning, match="not scaled"):
        SkeletonNetClassifier(random_state=0).fit(1e-3 * bits, bits[:, 0] ^ bits[:, 1])


def test_tiny_targets_are_named():
    with pytest.warns(ConvergenceWarning, match="targets are small"):
        SkeletonNetRegressor(normalize_y=False, random_state=0).fit(
            rows(300, 5), rows(300, 5)[:, 0] / 1e3
        )


def test_a_stream_is_told_of_rows_alike_and_of_a_new_habitual_rate():
    X, model = rows(99, 5), SkeletonNetRegressor(random_state=0)
    with pytest.warns(ConvergenceWarning, match="not scaled"):
        SkeletonNetRegressor().partial_fit(X / 100, X[:, 0])
    model.partial_fit(X, X[:, 0]).set_params(learning_rate=1e-3)
    with pytest.warns(ConvergenceWarning, match="learning_rate=0.001"):
        model.partial_fit(X, X[:, 0])


def test_a_continued_run_keeps_its_automatic_parametrization():
    X = rows(20, 800)
    model = SkeletonNetRegressor(random_state=0).partial_fit(X, X[:, 0])
    model.set_params(learning_rate=model.learning_rate_).partial_fit(X, X[:, 0])
    assert model.parametrization_ == "mean_field"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_early_stopping_waits_for_rare_labels_while_the_loss_falls():
    X, Y = make_multilabel_classification(
        500, 1000, n_classes=20, length=100, allow_unlabeled=False, sparse=True, random_state=0
    )
    X = TfidfTransformer().fit_transform(X).astype(np.float32)
    model = SkeletonNetClassifier(early_stopping=True, random_state=0).fit(X, Y)
    assert f1_score(Y, model.predict(X), average="micro") > 0.5


@pytest.mark.parametrize("embedding", ["lift", "stereographic", "raw"])
def test_the_scaled_rival_sees_nodes_of_norm_one(embedding):
    architecture = Architecture.of(ConjugateKernel(embedding=embedding))
    x = np.full((1, 9), 2.0)
    scale = architecture.unit_length_scale(np.linalg.norm(x), 9)
    embedded = architecture.embedder(9)(x / scale)[0]
    # A node of norm 1 is itself, at 45° when lifted, and on the projection's equator.
    expected = 0.5 if embedding == "lift" else 1
    assert embedded[:9] @ embedded[:9] == pytest.approx(expected)


def test_a_trial_never_has_a_handful_of_rows():
    kernel = ConjugateKernel(skeleton=Skeleton.grid(200, 200).conv(3).dense())
    assert affordable(kernel)[1] >= 100
