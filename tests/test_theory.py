"""The paper's constants worked by hand, and its inequalities at practical widths."""

import dataclasses
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from sklearn_ck import (
    ConjugateKernel,
    KernelClassClassifier,
    KernelClassRegressor,
    KernelPerceptron,
    Skeleton,
    SkeletonNetClassifier,
    SkeletonNetRegressor,
    theory,
)
from sklearn_ck.kernel_class import online

from .helpers import SKIPS, rows, task
from .oracles import gaussian_mean, row_losses

TANH = gaussian_mean(lambda z: math.tanh(z) ** 2) ** -0.5  # C, for the scaled tanh.
GOAL = {"norm_bound": 2, "epsilon": 0.1, "n_features": 7}


def test_complexity():
    skeleton = Skeleton.grid(9).conv(3, 2).dense()
    bounded = theory.complexity(ConjugateKernel(skeleton=skeleton, activation="tanh"))
    expected = 12, (8 * TANH) ** 2 * math.sqrt(12), (4 * TANH) ** 2 * math.sqrt(12)
    assert dataclasses.astuple(bounded) == pytest.approx(expected)
    assert theory.complexity(SkeletonNetRegressor()).bounded == math.inf
    assert theory.complexity(ConjugateKernel(1, "step")).lipschitz == math.inf
    assert theory.complexity(ConjugateKernel(10_000)).lipschitz == math.inf
    with pytest.raises(dataclasses.FrozenInstanceError):
        bounded.comp = 1


def test_the_prescription_of_theorem_2():
    plan = theory.prescription(SkeletonNetClassifier(), **GOAL)
    rate = 0.1 / 32**2
    steps = 2**2 / (rate * 0.1)
    width = (steps * rate) ** 2 * 2**2 * 32**4 * math.log(2 / 0.01) / 0.1**2 + 8
    assert dataclasses.astuple(plan) == pytest.approx((2, rate, steps, width))


def test_more_classes_rescale_the_loss():
    two = theory.prescription(SkeletonNetClassifier(2, "tanh"), **GOAL)
    ten = theory.prescription(SkeletonNetClassifier(2, "tanh"), **GOAL, n_classes=10)
    assert two.theorem == 1 and ten.learning_rate == pytest.approx(two.learning_rate / 2)
    assert ten.n_steps == pytest.approx(2 * two.n_steps)


def test_the_prescription_of_theorem_3():
    network = SkeletonNetClassifier(1, "tanh", zero_prediction_layer=False)
    plan, rate = theory.prescription(network, **GOAL, n_classes=3), 0.01 / (4 * (8 * TANH) ** 4)
    assert (plan.theorem, plan.learning_rate) == pytest.approx((3, rate))
    assert plan.n_steps == pytest.approx(math.log(3) * 4 / (rate * 0.01))


@pytest.mark.parametrize(
    ("arguments", "hypothesis"),
    [
        ({"loss": "squared_error"}, "Lipschitz"),
        ({"bias_fraction": 0.1}, "without biases"),
        ({"activation": ["relu", "tanh"]}, "C-bounded"),
        ({"skeleton": SKIPS}, "skip edge"),
        ({"zero_prediction_layer": False}, "Theorem 3"),
        ({"norm_penalty": 1}, "penalty"),
        ({"class_weight": {0: 9}}, "no weights"),
    ],
)
def test_a_broken_hypothesis_is_named(arguments, hypothesis):
    with pytest.raises(ValueError, match=hypothesis):
        theory.prescription(SkeletonNetClassifier(**arguments), **{**GOAL, "n_features": 6})


def test_the_kernel_width_of_theorem_19():
    width = theory.kernel_width(ConjugateKernel(2, "tanh"), epsilon=0.1, delta=0.05, constant=3)
    assert width == pytest.approx(3 * (4 * TANH**4) ** 3 * math.log(16 / 0.05) / 0.01)


def test_the_transfer_widths_of_theorems_21_and_22_and_corollary_23():
    tanh, goal = ConjugateKernel(2, "tanh"), {"norm_bound": 2, "delta": 0.05}
    growth = (4 * TANH**4) ** 3
    found = theory.transfer_width(tanh, **goal, epsilon=0.1, lipschitz=3, constant=5)
    assert found == pytest.approx(5 * 60**4 * growth * math.log(6 * TANH * 2 / 0.005))
    found = theory.transfer_width(tanh, **goal, separable=True)
    assert found == pytest.approx(growth * 2**4 * math.log(2 * 2 / 0.05))
    for epsilon in (0.5, 0.9):
        found = theory.transfer_width(ConjugateKernel(2), **goal, epsilon=epsilon, n_features=7)
        assert found == pytest.approx(4**4 * 2**3 * math.log(2 * 2 / 0.025) + 8)
    for arguments, cause in ({}, "epsilon"), ({"separable": True}, "C-bounded"):
        with pytest.raises(ValueError, match=cause):
            theory.transfer_width(ConjugateKernel(2), **goal, **arguments)


@pytest.mark.parametrize(
    ("skeleton", "covered", "too_wide"),
    [
        (None, (900, 900, 4), (900, 4, 5)),
        (Skeleton.grid(7).conv(3, 2).dense(), (4, 12), (4, 13)),
        (Skeleton.grid(7).conv(1).conv(3, padding="same").dense(), (4, 8, 2), (4, 9, 2)),
    ],
)
def test_a_node_may_be_as_wide_as_all_that_it_reads(skeleton, covered, too_wide):
    network = SkeletonNetClassifier(skeleton=skeleton, width=covered)
    plan = theory.prescription(network, **GOAL)
    widths = np.array(plan.params["width"], dtype=float)
    assert plan.width <= widths.min() == pytest.approx(plan.width)
    assert_allclose(widths / widths[0], np.divide(covered, covered[0]))
    assert theory.prescription(network.set_params(**plan.params), **GOAL) == plan
    with pytest.raises(ValueError, match="no wider than all that it reads"):
        theory.prescription(network.set_params(width=too_wide), **GOAL)


def test_a_network_runs_as_prescribed():
    network = SkeletonNetClassifier(1, early_stopping=True, schedule="adaptive", random_state=0)
    plan = theory.prescription(network, norm_bound=0.5, epsilon=0.5, n_features=4, constant=0.5)
    network.set_params(**plan.params).fit(*task(network, n_classes=2))
    assert (network.sampling, network.schedule) == ("iid", "constant")
    assert network.learning_rate_ == plan.learning_rate
    assert network.n_steps_ == math.ceil(plan.n_steps)
    assert len(network.coefs_[-1]) == math.ceil(plan.width)
    with pytest.raises(ValueError, match="overflow"):
        _ = theory.prescription(SkeletonNetClassifier(500), **GOAL).params


def test_the_regret_bound():
    arguments = {"norm_bound": 3, "learning_rate": 0.5, "n_steps": 10}
    bound = theory.regret_bound(**arguments, lipschitz=2, feature_norm=1.5)
    assert bound == pytest.approx(9 / 10 + 0.5 * 9 / 2)


def test_margin_loss():
    assert theory.margin_loss([0, 1, 2], [[2, 1, 0], [0, 3, 1], [5, 0, 4]]) == pytest.approx(2 / 3)
    assert theory.margin_loss(["no", "yes", "yes", "no"], [-2, 0.5, 3, 0], margin=0) == 0.25


@pytest.mark.parametrize("rate", [0.03, 0.1, 0.2])
def test_theorem_10_bounds_the_regret_of_a_real_run(rate):
    network = SkeletonNetClassifier(width=64, loss="hinge", learning_rate=rate, random_state=0)
    X, y = task(network, n=120, n_classes=2)
    network.set_params(train="last_layer", batch_size=1, sampling="sequential", n_steps=3600)
    features = network.fit(X, y).representation(X)
    rival = theory.transfer(KernelClassClassifier(norm_bound=5, loss="hinge").fit(X, y), network)
    rivals_loss = row_losses("hinge", features @ rival, y).mean()
    bound = theory.regret_bound(
        norm_bound=8 * np.linalg.norm(rival),
        learning_rate=rate,
        n_steps=3600,
        feature_norm=np.linalg.norm(features, axis=1).max() / 8,
    )
    standing_still = 1 - rivals_loss  # The regret of a prediction layer that stays at zero.
    assert np.mean(network.loss_curve_) - rivals_loss <= bound < standing_still


@pytest.mark.parametrize("margin", [0, 1, 3])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_lemma_13_counts(margin, n_classes, monkeypatch):
    monkeypatch.setattr(online, "_NEXT_ROWS", 1 + margin)  # So few rows then take several windows.
    monkeypatch.setattr(online, "_WINDOW", 7)
    X, y = task(KernelPerceptron(), n=40, n_classes=n_classes)
    model, K = KernelPerceptron(margin=margin).fit(X, y), ConjugateKernel()(X)
    coef, n_updates = np.zeros((40, n_classes)), 0
    for i in list(range(40)) * model.n_iter_:
        scores = K[i] @ coef
        rival = max((c for c in range(n_classes) if c != y[i]), key=lambda c: scores[c])
        if scores[y[i]] <= margin + scores[rival]:
            coef[i, [y[i], rival]] += [1, -1]
            n_updates += 1
    assert model.n_updates_ == n_updates
    assert_allclose(model.dual_coef_, coef[model.support_])

    witness = np.eye(n_classes)[y] - 1 / n_classes  # Interpolating it separates with margin 1.
    squared_bound = np.vdot(witness, np.linalg.solve(K, witness))
    assert n_updates <= (2 + 2 * margin) * squared_bound
    assert model.rkhs_norm_**2 <= (2 + 2 * margin) * n_updates
    assert np.abs(model.dual_coef_).sum() <= 2 * n_updates
    assert theory.margin_loss(y, model.decision_function(X), margin) == 0


def test_the_perceptron_warns_if_the_classes_overlap():
    with pytest.warns(ConvergenceWarning, match="max_iter=5"):
        KernelPerceptron(max_iter=5).fit([[1], [1]], [0, 1])


@pytest.mark.parametrize("model", [KernelClassClassifier(), KernelClassRegressor()], ids=repr)
@pytest.mark.parametrize("n_steps", [100, 2500])
def test_lemma_15_in_expectation(model, n_steps):
    X, y = task(model, n_classes=2)
    model = clone(model).set_params(norm_bound=3, loss="absolute_error", n_steps=n_steps, tol=1e-6)
    least = model.fit(X, y).loss_
    runs = [clone(model).set_params(solver="sgd", random_state=s).fit(X, y) for s in range(5)]
    assert 0 < np.mean([run.loss_ for run in runs]) - least <= 3 / math.sqrt(n_steps)
    assert all(run.rkhs_norm_ <= 3 and run.loss_ - run.gap_ <= least for run in runs)


@pytest.mark.parametrize("k", [3, 10, 30])
def test_lemma_25_bounds_the_initial_loss(k):
    X, y = rows(60, 4), np.arange(60) % k
    network = SkeletonNetClassifier(2, "tanh", width=32, zero_prediction_layer=False, n_steps=1)
    network.set_params(learning_rate=1e-12, batch_size=60)
    losses = [network.set_params(random_state=seed).fit(X, y).loss_ for seed in range(20)]
    assert math.log(k) < np.mean(losses) <= (1 + TANH * math.sqrt(2)) * math.log(k)


def test_transfer_approaches_the_kernel_model():
    X, y = task(KernelClassClassifier())
    model, new = KernelClassClassifier(ConjugateKernel(1), 5).fit(X, y), rows(50, 4, seed=1)
    expected, errors = model.decision_function(new), []
    for width in (64, 1024, 128**2):
        network = SkeletonNetClassifier(1, width=width, n_steps=3, random_state=0).fit(X, y)
        W = theory.transfer(model, network)
        errors.append(np.std(network.representation(new, at="init") @ W - expected))
    assert errors[2] < errors[1] < errors[0] and errors[2] < 0.1 * expected.std()
    assert 128 * np.linalg.norm(W) == pytest.approx(5, rel=0.1)


def test_lemma_15_written_out():
    X, y = task(KernelClassRegressor(), n=8)
    model = KernelClassRegressor(None, 0.3, loss="absolute_error", solver="sgd", normalize_y=False)
    model.set_params(n_steps=50, random_state=0).fit(X, y)
    features, iterates = np.linalg.cholesky(ConjugateKernel()(X)), [np.zeros(8)]
    for i in np.random.RandomState(0).choice(8, 50, p=np.full(8, 1 / 8)):
        w = iterates[-1] - 0.3 / 50**0.5 * np.sign(features[i] @ iterates[-1] - y[i]) * features[i]
        iterates.append(w / max(np.linalg.norm(w) / 0.3, 1))
    assert_allclose(model.predict(X), features @ np.mean(iterates[1:], axis=0))
