"""The paper's two online algorithms in the kernel's space: Lemmas 13 and 15."""

import math

import numpy as np

from .._base.types import Array
from ..losses import Loss
from .ball import Floor, Solution

_WINDOW = 64  # Rows searched at a time for the perceptron's next mistake.


def perceptron(
    gram: Array, labels: Array, n_classes: int, margin: float, max_iter: int
) -> tuple[Array, int, int, bool]:
    """Run Lemma 13. Return the coefficients, the updates, the passes, and whether it is done."""
    n = len(labels)
    coef, scores, n_updates = np.zeros((n, n_classes)), np.zeros((n_classes, n)), 0
    for n_iter in range(1, max_iter + 1):
        start, before = 0, n_updates
        while start < n:
            window = scores[:, start : start + _WINDOW].copy()
            truth = labels[start : start + _WINDOW], np.arange(window.shape[1])
            own = window[truth]
            window[truth] = -np.inf
            mistakes = np.flatnonzero(own <= margin + window.max(axis=0))
            if mistakes.size == 0:
                start += _WINDOW
                continue
            i, rival = start + mistakes[0], window[:, mistakes[0]].argmax()
            for label, sign in ((labels[i], 1), (rival, -1)):  # W += (e_y − e_ŷ) ⊗ x
                coef[i, label] += sign
                scores[label] += sign * gram[i]
            start, n_updates = i + 1, n_updates + 1
        if n_updates == before:
            return coef, n_updates, n_iter, True
    return coef, n_updates, max_iter, False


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
