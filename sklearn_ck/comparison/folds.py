"""The work within one fold: preprocessing, a network per width, and the ball per bound."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier

from .._base.inputs import check_rows
from .._base.spectrum import SPECTRUM_COPIES
from .._base.targets import Code, LabelCode, TargetCode, check_labels, check_targets
from .._base.types import Array, Matrix, MatrixLike
from ..kernel.expansion import require_gram_memory
from ..kernel.operator import operator_of
from ..kernel_class.ball import Ball
from ..kernel_class.estimators import MAX_ITER, TOL
from ..losses import Loss, make_loss
from ..network import accessors
from ..network.training.supervision import supervised
from ..skeleton.architecture import Architecture
from .curves import Curve, Watcher
from .pipelines import Preprocessed, ending_in, last_step, preprocess
from .predictors import CrossGram, predictor

Row = dict[str, float]


#: One more for the rows that early stopping keeps.
_GRAM_COPIES = SPECTRUM_COPIES + 1


class Study(NamedTuple):
    """What every task of a comparison shares."""

    model: Any
    X: MatrixLike
    y: Any
    scorer: Callable[..., float]
    #: How many folds may be solved on this machine at a time.
    processes: int


class Part(NamedTuple):
    """The training or the test rows of a fold."""

    #: What the network is given, and the same as checked rows.
    transformed: MatrixLike
    y: Any
    rows: Matrix
    targets: Array
    weights: Array

    def mean_loss(self, loss: Loss, scores: Array, kept: Any = slice(None)) -> float:
        """Return the weighted mean loss on the `kept` rows."""
        return loss.mean(scores[kept], self.targets[kept], self.weights[kept])


@dataclass(frozen=True)
class Fold:
    """Everything that the two sides must share."""

    preprocessed: Preprocessed
    code: Code
    loss: Loss
    train: Part
    test: Part

    def score(self, scorer: Callable[..., float], step: Any) -> float:
        """Score a fitted last step on the test rows, behind the fold's preprocessing."""
        model = ending_in(self.preprocessed.model, step)
        return float(scorer(model, self.preprocessed.raw_test, self.test.y))


class Trained(NamedTuple):
    """A network's row of the results, which of the fold's rows it trained on, and its curve."""

    row: Row
    kept: Array
    curve: Curve


def prepare(study: Study, split: tuple[Any, Any]) -> Fold:
    """Fit the preprocessing and the coding of targets on a fold's training rows."""
    network, preprocessed = last_step(study.model), preprocess(study.model, study.X, study.y, split)
    train, test = preprocessed.train, preprocessed.test
    inputs = train[0], test[0]
    rows = [check_rows(X) for X in inputs]
    sizes = [X.shape[0] for X in rows]
    require_gram_memory(sizes[0], _GRAM_COPIES, study.processes)
    code: Code
    if is_classifier(network):
        labels = [check_labels(y, n) for (_, y), n in zip((train, test), sizes, strict=True)]
        code = LabelCode.of(labels[0])
        if not code.multilabel and not np.isin(labels[1], code.classes).all():
            raise ValueError(
                "A fold tests on a class that it does not train on, so its loss is undefined: pass "
                "a stratified cv, or drop the rarest classes."
            )
        ys = [code.indices(part) for part in labels]
        weights = _class_weights(code, network.class_weight, *ys)
    else:
        ys = [check_targets(y, n) for (_, y), n in zip((train, test), sizes, strict=True)]
        weights = [np.ones(n) for n in sizes]
        code = TargetCode.of(ys[0], weights[0], network.normalize_y)
    parts = [
        Part(*given, rows[i], code.encode(ys[i]), weights[i])
        for i, given in enumerate((train, test))
    ]
    return Fold(preprocessed, code, make_loss(network.loss, code.multiclass), *parts)


def run_network(study: Study, fold: Fold, width: Any) -> Trained:
    """Train one network."""
    network = clone(last_step(study.model))
    if network.skeleton is None:  # The model's own widths may be what sets its depth.
        network.set_params(depth=Architecture.of(network).skeleton.depth)
    network.set_params(width=width, verbose=False)
    if network.parametrization == "auto":
        network.set_params(parametrization="paper")
    start, watcher = time.perf_counter(), Watcher(fold)
    with supervised(watcher):
        network.fit(fold.train.transformed, fold.train.y)
    fit_time, kept = time.perf_counter() - start - watcher.seconds, fold.train.weights > 0
    if (held_out := accessors.held_out(network)) is not None:
        kept[held_out] = False
    train_loss = fold.train.mean_loss(
        fold.loss, accessors.scores(network, fold.train.transformed), kept
    )
    test_loss = fold.test.mean_loss(fold.loss, accessors.scores(network, fold.test.transformed))
    row = {
        "train_loss": train_loss,
        "test_loss": test_loss,
        "test_score": fold.score(study.scorer, network),
        "fit_time": fit_time,
    }
    return Trained(row, kept, watcher.curve(kept, network.n_steps_, (train_loss, test_loss)))


def run_kernel(study: Study, fold: Fold, bounds: list[float], networks: list[Trained]) -> list[Row]:
    """Return the networks' rows with their matched norms, and then a row per bound."""
    operator, train = operator_of(last_step(study.model).conjugate_kernel()), fold.train
    start = time.perf_counter()
    gram = operator.gram(train.rows)

    def ball_on(kept: Array) -> Ball:
        part = gram if kept.all() else gram[np.ix_(kept, kept)]
        return Ball(part, train.weights[kept], train.targets[kept], fold.loss)

    used = train.weights > 0
    ball, rows = ball_on(used), []
    shared_time, cross = time.perf_counter() - start, CrossGram(operator, train.rows[used])
    for bound in bounds:
        start = time.perf_counter()
        solution = ball.solve(bound, TOL, MAX_ITER)
        fit_time = shared_time + time.perf_counter() - start
        scores = cross(fold.test.rows) @ solution.coef
        rows.append(
            {
                "train_loss": solution.loss,
                "test_loss": fold.test.mean_loss(fold.loss, scores),
                "test_score": fold.score(
                    study.scorer, predictor(cross, solution.coef, fold.code, fold.loss.name)
                ),
                "fit_time": fit_time,
                "gap": solution.gap,
            }
        )
    matched = []
    for row, kept, _ in networks:
        if not np.array_equal(kept, used):  # Early stopping held rows out.
            ball, used = ball_on(kept), kept
        matched.append({**row, "matched_norm": ball.matched_norm(row["train_loss"], MAX_ITER)})
    return matched + rows


def _class_weights(code: LabelCode, class_weight: Any, train: Array, test: Array) -> list[Array]:
    """Return the weights of both parts' rows, by the factors that the training rows give."""
    weights = code.weigh(class_weight, train, np.ones(len(train)))
    if code.multilabel or class_weight is None:
        return [weights, code.weigh(class_weight, test, np.ones(len(test)))]
    factors = np.zeros(len(code.classes))
    factors[train] = weights
    return [weights, factors[test]]
