"""Algorithm 1, and its epochs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from ..._base.memory import slices
from ..._base.types import Array, Matrix
from ...losses import Loss
from ..model.interface import Network
from ..model.parameters import FlatParameters, Parameters
from .batches import Examples
from .optimisers import SGD, Moments, make_optimiser
from .settings import Settings
from .supervision import SUPERVISOR

#: Inputs, targets, and each row's share in the batch's mean loss.
Batch = tuple[Matrix, Array, Array]


def algorithm_1(
    network: Network,
    parameters: Parameters,
    loss: Loss,
    batches: Iterable[Batch],
    optimiser: SGD,
    rate: float,
) -> Iterator[Array]:
    """Take a step for each batch, and yield the scores that the batch met.

    for t = 1, ..., T:
        obtain a mini-batch Sₜ
        by back-propagation, calculate vₜ = ∇L_Sₜ(wₜ)
        update wₜ₊₁ = wₜ − η·vₜ
    """
    for inputs, targets, shares in batches:
        scores, tape = network.forward(parameters, inputs)
        gradients = network.backward(parameters, tape, shares * loss.gradient(scores, targets))
        optimiser.update(gradients, rate)
        yield scores


class Descent:
    """Moves `parameters` in place, and measures the objective: the mean loss plus the penalties."""

    def __init__(
        self,
        network: Network,
        parameters: FlatParameters,
        loss: Loss,
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        self.network, self.parameters, self.loss = network, parameters, loss
        self.settings, self.rng = settings, rng
        self.n_steps = self.n_rows = 0
        #: What `weight_decay` added to the last epoch's objective.
        self.decay = 0.0
        slots = network.slots(settings.norm_penalty, settings.weight_decay)
        self.optimiser = make_optimiser(settings.solver, settings.momentum, parameters, slots)
        # The sum of the iterates and their number, if they are to be averaged.
        self._total = np.zeros(parameters.flat.size) if settings.iterate == "average" else None
        self._n_summed = 0
        self._embedded: Matrix | None = None
        self._supervisor = SUPERVISOR.get()
        self._report()

    def epoch(self, data: Examples, rate: float, mean_weight: float, limit: int | None) -> float:
        """Take an epoch's steps, at most `limit`, and return the objective that they met."""
        rows, edges = data.epoch(self.settings.sampling, self.settings.batch_size, self.rng)
        edges = edges[: None if limit is None else limit + 1]
        per_block = self.network.rows_per_block(data.X) // int(edges[1])
        loss = weight = 0.0
        for batches in slices(len(edges) - 1, per_block):
            cuts = edges[batches.start : batches.stop + 1]
            block = rows[cuts[0] : cuts[-1]]
            targets, weights = data.take(block)
            weights = weights / mean_weight
            scores = self._steps(self._batches(data, block, targets, weights, cuts - cuts[0]), rate)
            loss += float((self.loss.value(scores, targets) * weights).sum())
            weight += float(weights.sum())
            if not np.isfinite(loss):
                break
        penalty, self.decay = self.penalties(self.parameters)
        return loss / weight + penalty + self.decay

    def objective(self, data: Examples, parameters: Parameters) -> float:
        """Return the objective at fixed parameters."""
        return self.mean_loss(data, parameters) + sum(self.penalties(parameters))

    def mean_loss(self, data: Examples, parameters: Parameters) -> float:
        """Return the mean loss at fixed parameters."""
        loss = 0.0
        for rows in self._blocks(data):
            scores, (targets, weights) = (
                self.network.scores(parameters, data.X, rows),
                data.take(rows),
            )
            loss += float((self.loss.value(scores, targets) * weights).sum())
        return loss / data.total_weight

    def scores(self, data: Examples, parameters: Parameters) -> Array:
        """Return the scores at fixed parameters."""
        blocks = self._blocks(data)
        return np.concatenate([self.network.scores(parameters, data.X, rows) for rows in blocks])

    def validate(self, data: Examples, parameters: Parameters) -> tuple[float, Array]:
        """Return the accuracy or R², and each row's loss, at fixed parameters."""
        scores, (targets, weights) = self.scores(data, parameters), data.take(data.rows)
        if not np.isfinite(scores).all():
            return -np.inf, np.full(len(data), np.inf)
        return data.code.score(scores, data.y[data.rows], weights), self.loss.value(scores, targets)

    def penalties(self, parameters: Parameters) -> tuple[float, float]:
        """Return what `norm_penalty` and `weight_decay` add to the mean loss."""
        settings = self.settings
        return self.network.penalties(parameters, settings.norm_penalty, settings.weight_decay)

    def average(self) -> FlatParameters:
        """Return the mean of the iterates, or the last if they are not being averaged."""
        if self._total is None or self._n_summed == 0:
            return self.parameters
        flat = (self._total / self._n_summed).astype(self.parameters.dtype)
        return FlatParameters(self.parameters.shapes, flat)

    def restart(self, parameters: FlatParameters) -> None:
        """Go back to earlier parameters, and take the moments and the average from there."""
        self.optimiser.remember(Moments())
        self.parameters.flat[:] = parameters.flat
        if self._total is not None:
            self._total[:], self._n_summed = 0, 0

    def _blocks(self, data: Examples) -> list[Array]:
        size = self.network.rows_per_block(data.X)
        return [data.rows[part] for part in slices(len(data), size)]

    def _batches(
        self, data: Examples, rows: Array, targets: Array, weights: Array, cuts: Array
    ) -> Iterator[Batch]:
        """Embed a block of rows at once, and cut it into batches."""
        dtype, sizes = self.parameters.dtype, np.diff(cuts)
        inputs, targets = self._inputs(data, rows), targets.astype(dtype)
        shares = (weights / np.repeat(sizes, sizes)).astype(dtype)[:, None]
        for start, stop in pairwise(cuts.tolist()):
            yield inputs[start:stop], targets[start:stop], shares[start:stop]

    def _inputs(self, data: Examples, rows: Array) -> Matrix:
        """Every epoch has the same `data`. If they are one block, a finite network keeps them."""
        network, dtype = self.network, self.parameters.dtype
        if len(data) > network.rows_per_block(data.X) or np.inf in network.widths:
            return network.inputs(data.X, rows, dtype)
        if self._embedded is None:
            self._embedded = network.inputs(data.X, data.rows, dtype)
        return self._embedded[data.rows.searchsorted(rows)]

    def _steps(self, batches: Iterable[Batch], rate: float) -> Array:
        met = []
        for scores in algorithm_1(
            self.network, self.parameters, self.loss, batches, self.optimiser, rate
        ):
            met.append(scores)
            self.n_steps += 1
            self.n_rows += len(scores)
            if self._total is not None:
                self._total += self.parameters.flat
                self._n_summed += 1
            self._report()
        return np.concatenate(met)

    def _report(self) -> None:
        if self._supervisor:
            self._supervisor(self.n_steps, self._scores_so_far)

    def _scores_so_far(self, X: Matrix) -> Array:
        return self.network.scores(self.average(), X, np.arange(X.shape[0]))
