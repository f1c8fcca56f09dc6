"""The classifier's probabilities and class weights."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_class_weight

from sklearn_ck import ConjugateGPClassifier, ConjugateRidgeClassifier
from sklearn_ck.losses import make_loss
from sklearn_ck.tuning.calibration import calibrate

from ..helpers import rows
from ..released import DATA


def draw(n, k, seed):
    """Return rows, labels, and the probabilities that those were drawn with."""
    X = rows(n, 4, seed)
    chances = softmax(2 * X[:, :k], axis=1)
    return X, (np.random.default_rng(seed + 9).random((n, 1)) > chances.cumsum(1)).sum(1), chances


@pytest.mark.usefixtures("shared_scales")
@pytest.mark.parametrize(
    ("k", "arguments"),
    [
        (2, {}),
        (4, {}),
        (4, {"alpha": 1e-6}),
        (4, {"solver": "iterative"}),
        (2, {"solver": "nystroem", "n_components": 8}),
    ],
    ids=str,
)
def test_probabilities_are_a_calibrated_softmax_of_the_outputs(k, arguments):
    (new, labels, _), losses = draw(2000, k, 99), np.zeros(3)
    for seed in range(4):  # One draw of 300 labels may itself be a quarter sharper than its source.
        model = ConjugateRidgeClassifier(**arguments).fit(*draw(300, k, seed)[:2])
        logs, scores = model.predict_log_proba(new[:200]), model.decision_function(new)
        scores = np.c_[0 * scores, scores] if k == 2 else scores
        logits = scores * (logs[0, 1] - logs[0, 0]) / (scores[0, 1] - scores[0, 0])
        assert_allclose(model.predict_proba(new[:200]), softmax(logits[:200], axis=1))
        assert_array_equal(logs.argmax(axis=1), model.predict(new[:200]))
        losses += [log_loss(labels, softmax(c * logits, axis=1)) for c in (1, 0.6, 1.7)]
    assert losses.argmin() == 0


def test_copies_do_not_make_it_surer():
    X, y, _ = draw(100, 3, 0)
    once, thrice = (ConjugateRidgeClassifier().fit(X.repeat(n, 0), y.repeat(n)) for n in (1, 3))
    assert_allclose(thrice.predict_proba(X), once.predict_proba(X), atol=1e-6)


def test_a_logistic_per_label():
    X = rows(200, 4)
    model = ConjugateRidgeClassifier().fit(X, X[:, :3] + rows(200, 3, 1) / 2 > 0)
    chances, scores = model.predict_proba(X), model.decision_function(X)
    sharpness = np.log(chances[0, 0] / (1 - chances[0, 0])) / scores[0, 0]
    assert sharpness > 1
    assert_allclose(chances, expit(sharpness * scores))


def test_noise_gives_no_confidence_and_separable_classes_no_certainty():
    X = rows(200, 2)
    noise = ConjugateRidgeClassifier().fit(X, np.arange(200) % 2).predict_proba(rows(99, 2, 1))
    assert np.abs(noise - 0.5).mean() < 0.1
    apart = X + 9 * np.sign(X[:, :1])
    assert (
        1e-9 < ConjugateRidgeClassifier().fit(apart, X[:, 0] > 0).predict_proba(apart).min() < 0.01
    )


@pytest.mark.parametrize("kind", [ConjugateRidgeClassifier, ConjugateGPClassifier])
@pytest.mark.parametrize(
    ("k", "class_weight"), [(3, "balanced"), (3, {0: 7, 1: 1, 2: 0.5}), (2, {0: 1, 1: 1e4})]
)
def test_class_weights_multiply_the_odds(kind, k, class_weight):
    X, y, _ = draw(90, k, 0)
    factors = compute_class_weight(class_weight, classes=np.arange(k), y=y)
    expected = factors * kind().fit(X, y).predict_proba(1.5 * X)
    model = kind(class_weight=class_weight).fit(X, y)
    assert_allclose(model.predict_proba(1.5 * X), expected / expected.sum(axis=1, keepdims=True))
    assert_array_equal(model.predict(1.5 * X), expected.argmax(axis=1))


def test_a_format_1_pickle_has_the_stated_temperature():
    model, X, _, _ = pickle.loads(
        (DATA / "pickles/format_1/ConjugateRidgeClassifier.pkl").read_bytes()
    )
    assert_allclose(model.predict_proba(X), softmax(8 * model.decision_function(X), axis=1))


def test_a_wide_table_beats_a_coin():
    y = np.arange(500) % 2
    X = rows(500, 300) + 0.5 * (y[:, None] - 0.5) * (np.arange(300) < 20)
    chances = ConjugateRidgeClassifier().fit(X[:100], y[:100]).predict_proba(X[100:])
    assert log_loss(y[100:], chances) < 0.62


@pytest.mark.parametrize("offset", [3.5, 5.5])
def test_probabilities_spread_around_a_low_base_rate(offset):
    X = rows(9000, 3)
    truth = expit(1.3 * X[:, 0] - offset)
    y = np.random.default_rng(1).random(9000) < truth
    model = ConjugateRidgeClassifier(learn_scales=False).fit(X[:3000], y[:3000])
    found, top = model.predict_proba(X[3000:])[:, 1], X[3000:, 0] > 1.3
    expected = LogisticRegression().fit(X[:3000], y[:3000]).predict_proba(X[3000:])[:, 1]
    assert found[top].mean() == pytest.approx(expected[top].mean(), rel=0.3)
    assert_array_equal(found > 0.5, model.decision_function(X[3000:]) > 0)


@pytest.mark.parametrize("k", [1, 3])
def test_the_calibration_is_the_mode_of_its_model(k):
    _, y, chances = draw(80, max(k, 2), 0)
    targets = np.eye(3)[y] if k == 3 else 2.0 * y[:, None] - 1
    outputs, masses = chances[:, -k:], np.linspace(0.5, 1.5, 80)
    rates = (masses @ (targets > 0) + 0.5) / 81
    odds = np.log(rates) - (np.log(rates).mean() if k == 3 else np.log(1 - rates))

    def oracle(v):
        logits = v[0] * outputs + 10 * v[1] * odds + 0.3 * v[2:]
        logits = logits if k == 3 else np.c_[0 * logits, logits]
        fit = log_loss(y, softmax(logits, axis=1), sample_weight=masses, normalize=False)
        return fit + 0.05 * v[0] + v[1:] @ v[1:] / 2

    expected = minimize(oracle, np.zeros(k + 2))
    found = calibrate(make_loss("log_loss", k == 3), outputs, targets, masses)
    assert (found.sharpness, found.loss) == pytest.approx((expected.x[0], expected.fun), rel=1e-4)


@pytest.mark.parametrize("counts", [[1] * 10 + [2] * 10, [1] * 19 + [3], [1, 1, 9], [1, 5]])
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_a_class_with_one_sample_is_still_predicted(counts):
    centres, labels = 3 * rows(len(counts), 16), np.arange(len(counts))
    y, truth = labels.repeat(counts), labels.repeat(10)
    model = ConjugateRidgeClassifier().fit(centres[y] + rows(len(y), 16, 1), y)
    assert model.score(centres[truth] + rows(len(truth), 16, 2), truth) > 0.9


def test_a_lone_label_among_noise_gives_no_confidence():
    model = ConjugateRidgeClassifier().fit(rows(100, 4), np.arange(100) == 0)
    expected_loss = -model.predict_log_proba(rows(500, 4, 1)).mean(axis=0) @ [0.99, 0.01]
    assert expected_loss < 0.065  # The base rate gives 0.056.


@pytest.mark.parametrize("n", [6, 12, 19])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("common", [0.5, 0.8])
def test_a_few_samples_of_noise_cost_little_beside_the_base_rate(n, n_classes, common):
    ours = theirs = 0
    for seed in range(20):
        X, rng = rows(n + 300, 5, seed), np.random.default_rng(seed + 50)
        y = (rng.random(len(X)) > common) * rng.integers(1, n_classes, len(X))
        y[:n_classes] = range(n_classes)
        ours += log_loss(y[n:], ConjugateRidgeClassifier().fit(X[:n], y[:n]).predict_proba(X[n:]))
        theirs -= np.log(np.bincount(y[:n]) / n)[y[n:]].mean()
    assert ours < 1.1 * theirs
