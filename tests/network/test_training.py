"""The arguments that shape a training run."""

import copy

import numpy as np
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import load_digits, make_multilabel_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_validate
from sklearn.preprocessing import scale

from sklearn_ck import Activation, Skeleton, SkeletonNetClassifier, SkeletonNetRegressor
from sklearn_ck.network.accessors import held_out
from sklearn_ck.network.model import realisation

from ..helpers import NETWORKS, outputs, peak_bytes, rows, task
from ..oracles import row_losses

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = task(SkeletonNetRegressor(), n=100)
LABELS = task(SkeletonNetClassifier(), n=100)[1]


def regressor(**arguments):
    return SkeletonNetRegressor(**{"width": 16, "random_state": 0, **arguments})


def classifier(**arguments):
    return SkeletonNetClassifier(**{"width": 16, "random_state": 0, **arguments})


@pytest.mark.parametrize(
    ("sampling", "seen"), [("shuffle", 250), ("sequential", 250), ("iid", 320)]
)
def test_n_steps_is_exact(sampling, seen):
    model = regressor(n_steps=10, sampling=sampling, max_iter=1, tol=1e9).fit(X, Y)
    assert (model.n_steps_, model.t_, model.n_iter_, len(model.loss_curve_)) == (10, seen, 3, 3)


def test_the_last_layer_follows_sgd_written_out():
    arguments = {"train": "last_layer", "sampling": "sequential", "normalize_y": False}
    model = regressor(**arguments, learning_rate=0.3, batch_size=20, n_steps=12).fit(X, Y)
    features, iterates = model.representation(X, at="init"), [np.zeros(16)]
    for step in range(12):
        batch = slice(step % 5 * 20, step % 5 * 20 + 20)
        errors = features[batch] @ iterates[-1] - Y[batch]
        iterates.append(iterates[-1] - 0.3 / 16 * 2 * errors @ features[batch] / 20)
    assert_allclose(model.predict(X), features @ iterates[-1])
    model.set_params(iterate="average").fit(X, Y)
    assert_allclose(model.predict(X), features @ np.mean(iterates[1:], axis=0))


def test_the_norm_penalty_reaches_ridge_on_the_features():
    arguments = {"train": "last_layer", "normalize_y": False, "batch_size": 100, "n_steps": 600}
    model = regressor(**arguments, norm_penalty=0.02).fit(X, Y)
    ridge = Ridge(100 * 0.02 * 16, fit_intercept=False).fit(model.representation(X), Y)
    assert_allclose(model.coefs_[-1][:, 0], ridge.coef_, atol=1e-8)


def test_the_best_iterate_is_the_best_epoch():
    arguments = {"learning_rate": 3, "batch_size": 10, "loss": "hinge"}

    def loss(**more):
        scores = classifier(**arguments, **more).fit(X, LABELS).decision_function(X)
        return row_losses("hinge", scores, LABELS).mean()

    by_epoch = [loss(n_steps=10 * epochs) for epochs in range(1, 9)]
    assert loss(n_steps=80, iterate="best") == pytest.approx(min(by_epoch))


def test_a_numeric_rate_is_constant_unless_adaptive():
    assert regressor(learning_rate=0.2).fit(X, Y).learning_rate_ == 0.2
    model = regressor(learning_rate=1000, schedule="adaptive").fit(X, Y)
    assert model.learning_rate_ < 1 and model.score(X, Y) > 0.6


def test_a_rolled_back_epoch_leaves_no_trace():
    arguments = {"n_steps": 8, "iterate": "average", "sampling": "sequential"}
    model = regressor(**arguments, learning_rate=2.0**20, schedule="adaptive").fit(X, Y)
    assert model.learning_rate_ < 100 and (model.n_steps_, model.t_) == (8, 200)
    assert np.mean((model.predict(X) - Y) ** 2) < Y.var()


def test_the_loss_curve_includes_the_penalty():
    arguments = {"batch_size": 100, "norm_penalty": 0.1, "normalize_y": False, "n_steps": 400}
    model = regressor(**arguments, train="last_layer").fit(X, Y)
    penalty = 0.1 * 16 * np.square(model.coefs_[-1]).sum()
    assert model.loss_ == pytest.approx(np.mean((model.predict(X) - Y) ** 2) + penalty)


def test_a_blow_up_in_the_very_last_step_is_caught():
    with pytest.raises(ValueError, match="diverged"):
        regressor(n_steps=1, learning_rate=1e4).fit(X, Y)


def test_early_stopping_keeps_the_best_weights():
    noisy = Y + rows(100, 1, seed=1)[:, 0]
    model = regressor(early_stopping=True, n_iter_no_change=4, validation_fraction=0.3).fit(
        X, noisy
    )
    assert model.t_ == 70 * model.n_iter_ and len(model.validation_scores_) == model.n_iter_ < 100
    held = held_out(model)
    assert model.score(X[held], noisy[held]) == pytest.approx(max(model.validation_scores_))


def test_running_out_of_epochs_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        regressor(max_iter=2).fit(X, Y)


@pytest.mark.parametrize(
    "arguments",
    [
        {"depth": 1},
        {"depth": 6},
        {"activation": "tanh", "bias_fraction": 0.1},
        {"activation": "gelu", "embedding": "stereographic"},
        {"loss": "hinge"},
        {"loss": "squared_error"},
        {"zero_prediction_layer": False, "activation": "erf"},
        {"batch_size": 1, "max_iter": 5},
        {"skeleton": Skeleton.grid(8, 8).conv(3, 2, "same").conv(2).dense(), "width": 16},
    ],
    ids=str,
)
def test_the_automatic_rate_learns_digits(arguments):
    digits, labels = load_digits(n_class=5, return_X_y=True)
    digits, model = scale(digits), classifier(**{"width": 64, "max_iter": 25, **arguments})
    assert model.fit(digits[::2], labels[::2]).score(digits[1::2], labels[1::2]) > 0.93


def test_class_weights_are_sample_weights():
    weighted = classifier(n_steps=40, class_weight={0: 5}).fit(X, LABELS)
    expected = classifier(n_steps=40).fit(X, LABELS, np.where(LABELS == 0, 5, 1))
    assert_allclose(weighted.decision_function(X), expected.decision_function(X))


def test_weights_count_in_batches_of_one():
    same, y = np.zeros((200, 1)), np.arange(200) % 2
    model = regressor(batch_size=1, iterate="average", n_steps=3000, learning_rate=0.02)
    assert model.fit(same, y, 1 + 8 * y).predict(same[:1])[0] == pytest.approx(0.9, abs=0.03)


def test_metadata_routing():
    weights, fold = np.arange(100.0), [(np.arange(70), np.arange(70, 100))]
    with config_context(enable_metadata_routing=True):
        model = regressor(n_steps=20).set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=False)
        result = cross_validate(model, X, Y, cv=fold, params={"sample_weight": weights})
    expected = regressor(n_steps=20).fit(X[:70], Y[:70], weights[:70]).score(X[70:], Y[70:])
    assert result["test_score"][0] == expected


def test_multilabel_targets():
    counts, indicators = make_multilabel_classification(200, 10, n_classes=3, random_state=0)
    model = classifier(width=64).fit(scale(counts), indicators)
    assert_array_equal(model.predict(scale(counts)), model.predict_proba(scale(counts)) > 0.5)
    assert np.mean(model.predict(scale(counts)) == indicators) > 0.85


def test_targets_of_any_scale_give_the_same_model():
    plain = regressor(n_steps=50).fit(X, np.c_[Y, Y]).predict(X)
    scaled = regressor(n_steps=50).fit(X, np.c_[1e12 * Y, 1e-9 * Y + 1e-8]).predict(X)
    assert_allclose(scaled, plain * [1e12, 1e-9] + [0, 1e-8], rtol=1e-6)


@pytest.mark.parametrize("kind", NETWORKS)
def test_float32_trains_in_float32(kind):
    model = kind(width=16, n_steps=20, random_state=0)
    single = clone(model).fit(X.astype(np.float32), LABELS)
    assert {a.dtype for a in single.coefs_} == {np.dtype(np.float32)}
    assert_allclose(outputs(single, X), outputs(model.fit(X, LABELS), X), atol=1e-4)


def test_a_stream_of_single_rows_learns_far_off_targets():
    model, stream = regressor(width=64), task(regressor(), n=500, seed=1)
    for row, target in zip(*stream, strict=True):
        model.partial_fit([row], [1000 + 50 * target])
    assert model.t_ == 500 and model.score(X, 1000 + 50 * Y) > 0.5


@pytest.mark.parametrize("backend", ["loky", "threading"])
@pytest.mark.usefixtures("forkserver", "two_threads")
def test_workers_give_the_same_model(backend):
    model = classifier(width=128, max_iter=5)
    fitted = Parallel(2, backend=backend)(delayed(clone(model).fit)(X, LABELS) for _ in range(4))
    expected = model.fit(X, LABELS).predict_proba(X)
    for twin in fitted:
        assert_array_equal(twin.predict_proba(X), expected)


def test_the_progress_bar_shows_the_loss(capsys):
    regressor(max_iter=3).fit(X, Y)
    assert capsys.readouterr() == ("", "")
    regressor(max_iter=3, verbose=True).fit(X, Y)
    assert "loss=" in capsys.readouterr().err


@pytest.mark.parametrize("calls", [1, 200])
def test_ctrl_c_leaves_a_usable_model(calls):
    countdown = [None]

    def slope(x):
        if x.shape == (25, 16):  # A batch of the training rows.
            countdown[0] -= 1
            if countdown[0] == 0:
                raise KeyboardInterrupt
        return 1 - np.tanh(x) ** 2

    model, countdown[0] = regressor(activation=Activation.from_function(np.tanh, slope)), calls
    with pytest.warns(UserWarning, match="interrupted"):
        model.fit(X, Y)
    assert model.score(X, Y) > (0.5 if calls > 1 else -0.01)


@pytest.mark.parametrize("sampling", ["shuffle", "iid"])
def test_rows_that_are_embedded_once_train_as_those_in_blocks(sampling, form, monkeypatch):
    model, weights = regressor(sampling=sampling, early_stopping=True, max_iter=4), Y[0] < Y
    once = model.fit(form(X), Y, weights).predict(X)
    monkeypatch.setattr(realisation.Realisation, "rows_per_block", lambda *_: 16)
    assert_allclose(model.fit(form(X), Y, weights).predict(X), once, rtol=1e-12)


def test_memory_does_not_follow_rows_times_width():
    many, model = rows(30_000, 4), regressor(depth=1, width=512, max_iter=1)
    assert peak_bytes(lambda: model.fit(many, many[:, 0]).predict(many)) < 30e6


def test_sparse_rows_are_never_densified_whole():
    wide = sparse.eye(2000, 20_000, format="csr")
    assert peak_bytes(lambda: classifier(max_iter=1).fit(wide, np.arange(2000) % 2)) < 40e6


@pytest.mark.parametrize("batch_size", [32, 4000])
def test_dense_blocks_take_little_more_memory_than_sparse_ones(batch_size, monkeypatch):
    full = sparse.kron(np.ones((400, 200)), sparse.eye(10), "csr")  # As an array, 64 MB.
    model = classifier(width=8, n_steps=130 * 32 // batch_size, batch_size=batch_size)
    in_blocks = peak_bytes(lambda: model.fit(full, np.arange(4000) % 2))
    monkeypatch.setattr(realisation, "_SPARSE_COST", 0)
    assert in_blocks < peak_bytes(lambda: model.fit(full, np.arange(4000) % 2)) + 10e6


def test_single_rows_do_not_kill_the_relus():
    digits, labels = load_digits(return_X_y=True)
    digits, model = scale(digits), classifier(width="auto")
    model.partial_fit(digits[:32], labels[:32], classes=set(labels))
    for i in range(32, 300):
        model.partial_fit(digits[i : i + 1], labels[i : i + 1])
    assert np.mean(model.representation(digits) > 0) > 0.3 and model.score(digits, labels) > 0.7


def test_large_unscaled_targets_are_learned_or_reported():
    y = 1000 * (Y + 5)
    assert regressor(width=64, normalize_y=False).fit(X, y).score(X, y) > 0.6
    with pytest.warns(ConvergenceWarning, match="normalize_y=True"):
        regressor(normalize_y=False, loss="absolute_error").fit(X, 1e20 * y)


def test_float32_rows_do_not_round_far_off_targets():
    single = X.astype(np.float32)
    assert regressor().fit(single, Y).predict(single).dtype == np.float32
    assert regressor().fit(single, Y + 1.7e9).score(single, Y + 1.7e9) > 0.6


def test_a_warm_start_keeps_the_scaling_unless_it_is_far_off():
    model = regressor(warm_start=True).fit(X, Y)
    before, nudged = (
        model.predict(X),
        copy.deepcopy(model).set_params(learning_rate=1e-12, n_steps=1),
    )
    assert_allclose(nudged.fit(X[Y > 1], Y[Y > 1]).predict(X), before)
    assert model.fit(X, 1e6 * Y).score(X, 1e6 * Y) > 0.6


def test_a_warm_start_holds_the_same_rows_out():
    model = regressor(warm_start=True, early_stopping=True)
    assert_array_equal(held_out(model.fit(X, Y)), held_out(model.fit(X, Y)))
