"""Faults of scikit-learn's MLPs, present or past, that these networks must not have."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from .test_training import LABELS, X, Y, classifier, regressor


def test_warm_start_learns_new_targets():
    model = regressor(warm_start=True).fit(X, Y).fit(X, -Y)
    assert model.n_iter_ > 10 and model.score(X, -Y) > 0.6


def test_warm_start_counts_the_epochs_of_this_call():
    model = regressor(warm_start=True, n_steps=8).fit(X, Y).fit(X, Y)
    assert (model.n_iter_, len(model.loss_curve_), model.n_steps_, model.t_) == (2, 4, 16, 400)


@pytest.mark.parametrize("change", [{"width": 8}, {"activation": "tanh"}, {"length_scale": 2}])
def test_a_changed_architecture_is_not_ignored(change):
    model = regressor(warm_start=True, n_steps=8).fit(X, Y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=next(iter(change))):
        model.set_params(**change).fit(X, Y)
    assert_array_equal(model.predict(X), before)


def test_a_change_that_prints_the_same_is_refused_too():
    model = regressor(length_scale=np.ones(X.shape[1])).partial_fit(X, Y)
    with pytest.raises(ValueError, match="architecture differs"):
        model.set_params(length_scale=np.ones(X.shape[1]) + 1e-12).partial_fit(X, Y)


def test_a_changed_rate_is_not_ignored():
    model = regressor().partial_fit(X, Y)
    before = model.coefs_[-1].copy()
    model.set_params(learning_rate=1e-9).partial_fit(X, Y)
    assert 0 < np.abs(model.coefs_[-1] - before).max() < 1e-8


def test_early_stopping_can_be_switched():
    model = regressor(warm_start=True)
    for early_stopping in (False, True, False, True):
        model.set_params(early_stopping=early_stopping).fit(X, Y)
        assert (model.validation_scores_ is not None) == early_stopping


def test_warm_start_takes_a_batch_that_lacks_a_class():
    model = classifier(warm_start=True).partial_fit(X, LABELS, classes=[0, 1, 2])
    model.partial_fit(X[LABELS == 1], LABELS[LABELS == 1])
    assert model.predict_proba(X).shape == (100, 3)


def test_a_batch_without_weight():
    weights = np.arange(100) >= 50
    model = regressor(sampling="sequential", batch_size=10).fit(X, Y, weights)
    assert model.score(X, Y, weights) > 0.6


@pytest.mark.parametrize("labels", [LABELS, LABELS == 0])
def test_log_probabilities_stay_finite(labels):
    model = classifier(n_steps=50).fit(X, labels)
    model.coefs_[-1] *= 1e6
    assert model.predict_proba(X).min() == 0 and np.isfinite(model.predict_log_proba(X)).all()


def test_divergence_is_a_quick_error_that_keeps_the_model():
    model = regressor().fit(X, Y)
    before = model.predict(X)
    for method in (model.set_params(learning_rate=100).fit, model.partial_fit):
        with pytest.raises(ValueError, match="epoch 1 at learning_rate=100"):
            method(X, Y)
        assert_array_equal(model.predict(X), before)


def test_large_data_does_not_diverge():
    assert regressor().fit(1000 * X, 1000 * Y).score(1000 * X, 1000 * Y) > 0.5


def test_partial_fit_goes_on_after_unpickling():
    model = regressor().partial_fit(X, Y)
    before, twin = model.predict(X), pickle.loads(pickle.dumps(model))
    assert_array_equal(twin.partial_fit(X, Y).predict(X), model.partial_fit(X, Y).predict(X))
    assert not np.allclose(twin.predict(X), before)


@pytest.mark.filterwarnings("error")
def test_early_stopping_with_strings_and_frames():
    frame, names = pd.DataFrame(X, columns=list("abcd")), np.array(["x", "y", "z"])[LABELS]
    assert set(classifier(early_stopping=True).fit(frame, names).predict(frame)) <= set(names)
