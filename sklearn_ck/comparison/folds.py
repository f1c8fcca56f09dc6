"""A fold as both sides meet it: preprocessed rows, coded targets and weights."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from .._base.inputs import check_rows
from .._base.spectrum import SPECTRUM_COPIES
from .._base.targets import Code, LabelCode, TargetCode, check_labels, check_targets
from .._base.types import Array, Matrix, MatrixLike
from ..kernel.expansion import require_gram_memory
from ..kernel.kernels import SkeletonKernel
from ..losses import Loss, make_loss
from .pipelines import Preprocessed, ending_in, last_step, preprocess

#: One more for the rows that early stopping keeps.
_GRAM_COPIES = SPECTRUM_COPIES + 1


class Study(NamedTuple):
    """What every task of a comparison shares."""

    model: Any
    kernel: SkeletonKernel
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


def _class_weights(code: LabelCode, class_weight: Any, train: Array, test: Array) -> list[Array]:
    """Return the weights of both parts' rows, by the factors that the training rows give."""
    weights = code.weigh(class_weight, train, np.ones(len(train)))
    if code.multilabel or class_weight is None:
        return [weights, code.weigh(class_weight, test, np.ones(len(test)))]
    factors = np.zeros(len(code.classes))
    factors[train] = weights
    return [weights, factors[test]]
