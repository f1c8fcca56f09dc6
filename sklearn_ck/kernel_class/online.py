"""The paper's two online algorithms in the kernel's space: Lemmas 13 and 15."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._base.types import Array
from ..losses import Loss
from .ball import Floor, Solution

#: The perceptron's next mistake is sought row by row among so many, and then in a window at once.
_NEXT_ROWS, _WINDOW = 16, 256


def perceptron(
    gram: Array, labels: Array, n_classes: int, margin: float, max_iter: int
) -> tuple[Array, int, int, bool]:
    """Run Lemma 13. Return the coefficients, the updates, the passes, and whether it is done."""
    n, n_updates = len(labels), 0
    coef, scores = np.zeros((n, n_classes)), np.zeros((n_classes, n))
    counts, by_class = coef.data, list(scores)  # Both are quicker to index than the arrays.
    for n_iter in range(1, max_iter + 1):
        before = n_updates
        for i, label, rival in _mistakes(scores, labels, margin):  # W += (e_y − e_ŷ) ⊗ x
            counts[i, label] += 1
            counts[i, rival] -= 1
            by_class[label] += (row := gram[i])
            by_class[rival] -= row
            n_updates += 1
        if n_updates == before:
            return coef, n_updates, n_iter, True
    return coef, n_updates, max_iter, False


def _mistakes(scores: Array, labels: Array, margin: float) -> Iterator[tuple[int, int, int]]:
    """Yield each row that lacks the margin at its turn, its class, and its best wrong class.

    The caller changes the contiguous `scores` in place between the rows.
    """
    n, flat, classes = len(labels), scores.ravel().data, labels.tolist()
    i, patience = 0, _NEXT_ROWS
    while i < n:
        if patience:
            others: list[Any] = flat[i::n].tolist()
            label = classes[i]
            own, others[label] = others[label], -math.inf
            if own <= margin + (best := max(others)):
                yield i, label, others.index(best)
                patience = _NEXT_ROWS + 1
            i, patience = i + 1, patience - 1
        else:
            window = scores[:, i : i + _WINDOW].copy()
            truth = labels[i : i + _WINDOW], np.arange(window.shape[1])
            owns, window[truth] = window[truth], -np.inf
            wrong = owns <= margin + window.max(axis=0)
            first = int(wrong.argmax())
            i, patience = (i + first, 1) if wrong[first] else (i + _WINDOW, 0)


def projected_sgd(
    gram: Array,
    weights: Array,
    targets: Array,
    loss: Loss,
    bound: float,
    n_steps: int,
    rng: np.random.RandomState,
) -> Solution:
    """Run Lemma 15, and return the average iterate: its expected excess loss is at most MLB/√T."""
    weights, reach = weights / weights.sum(), math.sqrt(gram.diagonal().max())
    lipschitz = loss.lipschitz(targets.shape[1])
    if lipschitz == math.inf:  # Squared error is Lipschitz on the ball.
        lipschitz = 2 * (bound * reach + np.linalg.norm(targets, axis=1).max())
    rate = bound / (max(lipschitz * reach, 1e-300) * math.sqrt(n_steps))
    coef, total, squared_norm = np.zeros_like(targets), np.zeros_like(targets), 0.0
    for i in rng.choice(len(weights), n_steps, p=weights):
        score = gram[i] @ coef
        move = -rate * loss.gradient(score[None], targets[i, None])[0]
        coef[i] += move
        squared_norm += move @ (2 * score + gram[i, i] * move)
        if squared_norm > bound**2:
            coef *= bound / math.sqrt(squared_norm)
            squared_norm = bound**2
        total += coef
    coef = total / n_steps
    scores = gram @ coef
    mean = loss.mean(scores, targets, weights)
    pull = weights[:, None] * loss.gradient(scores, targets)
    floor = Floor(mean - np.vdot(pull, scores), kernel_norm(gram, pull)).at(bound)
    return Solution(coef, kernel_norm(gram, coef), mean, mean - max(float(floor), 0), n_steps)


def kernel_norm(gram: Array, coef: Array) -> float:
    """Return the norm of the function with these dual coefficients."""
    return math.sqrt(max(np.vdot(coef, gram @ coef), 0))
