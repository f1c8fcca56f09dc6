"""The two sides within one fold: a network per width, and the ball per bound."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from .._base.types import Array
from ..kernel.operator import operator_of
from ..kernel_class.ball import Ball
from ..kernel_class.estimators import MAX_ITER, TOL
from ..network import accessors
from ..network.training.supervision import supervised
from ..skeleton.architecture import Architecture
from .curves import Curve, Watcher
from .folds import Fold, Study
from .pipelines import last_step
from .predictors import CrossGram, predictor

Row = dict[str, float]


class Trained(NamedTuple):
    """A network's row of the results, which of the fold's rows it trained on, and its curve."""

    row: Row
    kept: Array
    curve: Curve


def run_network(study: Study, fold: Fold, width: Any) -> Trained:
    """Train one network."""
    network = clone(last_step(study.model))
    if network.skeleton is None:  # The model's own widths may be what sets its depth.
        network.set_params(depth=Architecture.of(network).skeleton.depth)
    network.set_params(width=width, verbose=False)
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
    """Return the networks' rows with their matched norms and scores, and then a row per bound."""
    operator, train = operator_of(study.kernel), fold.train
    start = time.perf_counter()
    gram = operator.gram(train.rows)

    def ball_on(kept: Array) -> Ball:
        part = gram if kept.all() else gram[np.ix_(kept, kept)]
        return Ball(part, train.weights[kept], train.targets[kept], fold.loss)

    used = train.weights > 0
    ball, rows = ball_on(used), []
    shared_time, cross = time.perf_counter() - start, CrossGram(operator, train.rows[used])

    def score(coef: Array) -> float:
        return fold.score(study.scorer, predictor(cross, coef, fold.code, fold.loss.name))

    for bound in bounds:
        start = time.perf_counter()
        solution = ball.solve(bound, TOL, MAX_ITER)
        fit_time = shared_time + time.perf_counter() - start
        scores = cross(fold.test.rows) @ solution.coef
        rows.append(
            {
                "train_loss": solution.loss,
                "test_loss": fold.test.mean_loss(fold.loss, scores),
                "test_score": score(solution.coef),
                "fit_time": fit_time,
                "gap": solution.gap,
            }
        )
    matched, in_ball = [], used
    for row, kept, _ in networks:
        if not np.array_equal(kept, in_ball):  # Early stopping held rows out.
            ball, in_ball = ball_on(kept), kept
        coef = np.zeros_like(train.targets)
        norm, coef[kept] = ball.match(row["train_loss"], TOL, MAX_ITER)
        matched.append({**row, "matched_norm": norm, "matched_test_score": score(coef[used])})
    return matched + rows
