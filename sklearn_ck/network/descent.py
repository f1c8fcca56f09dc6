"""The steps of Algorithm 1, an epoch at a time."""

from __future__ import annotations

from functools import partial
from itertools import pairwise

import numpy as np

from .._base.memory import slices
from .._base.types import Array, Matrix
from ..losses import Loss
from .examples import Examples
from .realisation import Realisation, Weights
from .settings import Settings


class SGD:
    """Moves `weights` in place, and measures the objective: the mean loss plus the penalty."""

    def __init__(
        self,
        network: Realisation,
        weights: Weights,
        loss: Loss,
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        self.network, self.weights, self.loss = network, weights, loss
        self.settings, self.rng = settings, rng
        self.n_steps = self.n_rows = 0
        #: The sum of the iterates and their number, if they are to be averaged.
        self.total = np.zeros(weights.flat.size) if settings.iterate == "average" else None
        self.n_summed = 0

    def epoch(self, data: Examples, rate: float, mean_weight: float, limit: int | None) -> float:
        """Take an epoch's steps, at most `limit`, and return the objective that they met."""
        rows, edges = data.epoch(self.settings.sampling, self.settings.batch_size, self.rng)
        edges = edges[: None if limit is None else limit + 1]
        per_block = self.network.rows_per_block(data.X, forward=False) // int(edges[1])
        loss = weight = 0.0
        for batches in slices(len(edges) - 1, per_block):
            cuts = edges[batches.start : batches.stop + 1]
            X, targets, weights = data.take(rows[cuts[0] : cuts[-1]])
            weights = weights / mean_weight
            scores = self._steps(X, targets, weights, cuts - cuts[0], rate)
            loss += float((self.loss.value(scores, targets) * weights).sum())
            weight += float(weights.sum())
            if not np.isfinite(loss):
                break
        return loss / weight + self.penalty(self.weights)

    def objective(self, data: Examples, weights: Weights) -> float:
        """Return the objective at fixed weights."""
        loss = 0.0
        for rows in self._blocks(data):
            X, targets, shares = data.take(rows)
            loss += float((self.loss.value(self._scores(X, weights), targets) * shares).sum())
        return loss / data.total_weight + self.penalty(weights)

    def validate(self, data: Examples, weights: Weights) -> tuple[float, float]:
        """Return the accuracy or R² at fixed weights, and the negated loss to break its ties."""
        scores = np.concatenate(
            [self._scores(data.X[rows], weights) for rows in self._blocks(data)]
        )
        y, shares = data.y[data.rows], data.weights[data.rows]
        if not np.isfinite(scores).all():
            return -np.inf, -np.inf
        loss = self.loss.mean(scores, data.code.encode(y), shares)
        return data.code.score(scores, y, shares), -loss

    def penalty(self, weights: Weights) -> float:
        """Return norm_penalty·r·‖W_pred‖²."""
        factor = self.settings.norm_penalty * self.network.n_components
        return factor * float(np.square(weights.coefs[-1]).sum()) if factor else 0.0

    def average(self) -> Weights:
        """Return the mean of the iterates, or the last if they are not being averaged."""
        if self.total is None or self.n_summed == 0:
            return self.weights
        flat = (self.total / self.n_summed).astype(self.weights.flat.dtype)
        return Weights(self.weights.shapes, flat)

    def restart(self, weights: Weights) -> None:
        """Go back to earlier weights, and average from there."""
        self.weights.flat[:] = weights.flat
        if self.total is not None:
            self.total[:], self.n_summed = 0, 0

    def _blocks(self, data: Examples) -> list[Array]:
        size = self.network.rows_per_block(data.X, forward=False)
        return [data.rows[part] for part in slices(len(data), size)]

    def _scores(self, X: Matrix, weights: Weights) -> Array:
        return self.network.outputs(weights.coefs, weights.intercepts, X, weights.coefs[-1])

    def _steps(self, X: Matrix, targets: Array, weights: Array, cuts: Array, rate: float) -> Array:
        network, dtype, sizes = self.network, self.weights.flat.dtype, np.diff(cuts)
        step = rate / max(network.widths)  # η = η′/r
        decay = 2 * step * self.settings.norm_penalty * network.n_components
        inputs, targets = network.embed(X, dtype), targets.astype(dtype)
        shares = (weights / np.repeat(sizes, sizes)).astype(dtype)[:, None]
        scores, hidden = np.empty_like(targets), self.settings.train == "all"
        for start, stop in pairwise(cuts.tolist()):
            gradient = partial(self._gradient, targets[start:stop], shares[start:stop])
            batch = inputs[start:stop]
            scores[start:stop] = network.step(self.weights, batch, gradient, step, decay, hidden)
            self.n_steps += 1
            self.n_rows += stop - start
            if self.total is not None:
                self.total += self.weights.flat
                self.n_summed += 1
        return scores

    def _gradient(self, targets: Array, shares: Array, scores: Array) -> Array:
        gradient = self.loss.gradient(scores, targets)
        gradient *= shares
        return gradient
