"""The paper's two online algorithms in the kernel's space: Lemmas 13 and 15."""

import math

import numpy as np

from .._base.types import Array
from ..losses import Loss
from .ball import Floor, Solution

#: The perceptron's next mistake is sought row by row among so many, and then in a window at once.
_NEXT_ROWS, _WINDOW = 8, 64


def perceptron(
    gram: Array, labels: Array, n_classes: int, margin: float, max_iter: int
) -> tuple[Array, int, int, bool]:
    """Run Lemma 13. Return the coefficients, the updates, the passes, and whether it is done."""
    n = len(labels)
    coef, scores, n_updates = np.zeros((n, n_classes)), np.zeros((n_classes, n)), 0
    for n_iter in range(1, max_iter + 1):
        start, before = 0, n_updates
        while (mistake := _next_mistake(scores, labels, margin, start)) is not None:
            i, rival = mistake  # W += (e_y − e_ŷ) ⊗ x
            coef[i, labels[i]] += 1
            coef[i, rival] -= 1
            scores[labels[i]] += gram[i]
            scores[rival] -= gram[i]
            start, n_updates = i + 1, n_updates + 1
        if n_updates == before:
            return coef, n_updates, n_iter, True
    return coef, n_updates, max_iter, False


def _next_mistake(
    scores: Array, labels: Array, margin: float, start: int
) -> tuple[int, int] | None:
    """Return the first row from `start` on that lacks the margin, and its best wrong class."""
    while start < len(labels):
        for i in range(start, min(start + _NEXT_ROWS, len(labels))):
            others = scores[:, i].tolist()
            own, others[labels[i]] = others[labels[i]], -math.inf
            if own <= margin + (best := max(others)):
                return i, others.index(best)
        start += _NEXT_ROWS
        window = scores[:, start : start + _WINDOW].copy()
        truth = labels[start : start + _WINDOW], np.arange(window.shape[1])
        owns, window[truth] = window[truth], -np.inf
        mistakes = np.flatnonzero(owns <= margin + window.max(axis=0))
        start += int(mistakes[0]) if mistakes.size else _WINDOW
    return None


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
