"""When early stopping stops, and what it keeps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.preprocessing import scale

from sklearn_ck import SkeletonNetClassifier

from ..helpers import task

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = task(SkeletonNetClassifier(), n=200, n_classes=2)
NETWORK = {"width": 16, "early_stopping": True, "random_state": 0}


def test_a_classifier_keeps_the_last_epoch_within_a_standard_error_of_the_least_loss():
    """Shorter runs at a constant rate give each epoch's losses on the validation rows."""
    noisy = np.where(np.arange(200) % 5, Y, 1 - Y)
    train, X_val, y_val = (X[:60], noisy[:60]), X[160:], noisy[160:]
    model = SkeletonNetClassifier(**NETWORK, learning_rate=2, batch_size=6, n_iter_no_change=3)
    kept = model.fit(*train, X_val=X_val, y_val=y_val).predict_proba(X_val)
    short = clone(model).set_params(early_stopping=False)
    epochs = np.array(
        [
            short.set_params(n_steps=10 * (i + 1)).fit(*train).predict_proba(X_val)
            for i in range(model.n_iter_)
        ]
    )
    losses = -np.log(epochs[:, np.arange(40), y_val])
    excess = losses - losses[least := losses.mean(axis=1).argmin()]
    last = np.flatnonzero(excess.mean(axis=1) <= stats.sem(excess, axis=1, ddof=0))[-1]
    assert least < last < model.n_iter_ - 1
    assert_allclose(kept, epochs[last])
    assert model.best_validation_score_ == model.score(X_val, y_val)


@pytest.mark.parametrize(("batch_size", "epochs"), [(2, 3), (4, 3), (8, 6), (20, 15)])
def test_the_patience_is_so_many_epochs_of_at_least_fifty_steps(batch_size, epochs):
    """One row with both labels: the surer the network gets, the worse it does."""
    model = SkeletonNetClassifier(**NETWORK, batch_size=batch_size, learning_rate=0.01, tol=0)
    model.set_params(n_iter_no_change=3).fit(X, Y, X_val=X[[Y.argmax()] * 2], y_val=[0, 1])
    assert model.n_iter_ == 1 + epochs


def test_it_waits_no_longer_than_training_would_have_gone_on():
    model = SkeletonNetClassifier(**NETWORK, batch_size=200, max_iter=200)
    early = model.fit(X, Y, X_val=X, y_val=Y[::-1]).n_iter_
    assert early == model.set_params(early_stopping=False).fit(X, Y).n_iter_


def test_on_few_rows_it_costs_little_accuracy():
    costs = []
    for seed in range(4):
        X, y = make_classification(1300, 10, n_informative=6, n_classes=3, random_state=seed)
        X, model = scale(X).astype(np.float32), SkeletonNetClassifier(random_state=0)
        full, early = (
            model.set_params(early_stopping=stop).fit(X[:300], y[:300]).score(X[300:], y[300:])
            for stop in (False, True)
        )
        costs.append(full - early)
    assert np.mean(costs) < 0.03
