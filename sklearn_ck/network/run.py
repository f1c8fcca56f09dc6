"""A training run: epochs of SGD, the guard against divergence, and the choice of the iterate."""

import math
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from tqdm.auto import tqdm

from .._base.memory import slices
from .._base.targets import TargetCode
from .descent import SGD
from .examples import Examples
from .realisation import Weights
from .schedule import Schedule, automatic_rate

#: The automatic rate and the check of the final weights look at this many rows.
_PROBE_ROWS = 256

_MAX_ROLLBACKS = 100


class Training:
    """One call of `fit` or `partial_fit`.

    `rate` is multiplied by `factor`, and is None to choose it. `reference` is the loss of an
    untrained network on earlier data, if this call continues a stream.
    """

    def __init__(
        self,
        sgd: SGD,
        data: Examples,
        validation: Examples | None,
        rate: float | None,
        factor: float,
        mean_weight: float | None,
        reference: float | None,
    ) -> None:
        self._sgd, self._settings, self._validation = sgd, sgd.settings, validation
        self._data, self._mean_weight = data, mean_weight or data.total_weight / len(data)
        self._probe = data.sample(_PROBE_ROWS, sgd.rng)
        zero, spread = self._survey(data)
        on_probe = zero if self._probe is data else self._survey(self._probe)[0]
        self.reference = max(zero, on_probe, reference or 0)
        self.initial_loss = self._loss_at_start(self._probe)
        # The loss that counts as no progress. A stream must not raise it call by call unnoticed.
        cap = math.inf if reference is None or self._settings.adaptive else 30 * self.reference
        self._cap, self._level = cap, max(self.reference, min(self.initial_loss, cap))
        n_batches = -(-len(data) // self._settings.batch_size)
        rate = rate or automatic_rate(sgd, self._probe, spread if n_batches > 1 else 1, zero)
        self.schedule = Schedule(self._settings, factor * rate, n_batches, self.reference)
        self._n_epochs = self._settings.max_iter
        if self._settings.n_steps is not None:
            self._n_epochs = -(-self._settings.n_steps // n_batches)
        self.losses: list[float] = []
        self.validation_scores: list[float] = []
        self._converged = False
        self._rollbacks = 0
        self._safe, self._safe_loss = sgd.weights.copy(), math.inf
        self._chosen: Weights | None = None
        self._merit, self._unimproved = (-math.inf, -math.inf), 0

    def run(self) -> None:
        """Train until the settings say to stop."""
        bar = tqdm(total=self._n_epochs, unit="epoch", disable=not self._settings.verbose)
        with bar, np.errstate(all="ignore"), self._sgd.network.threads():
            while not self._converged and len(self.losses) < self._n_epochs:
                if self._epoch():
                    bar.set_postfix(loss=self.losses[-1], rate=self.schedule.rate, refresh=False)
                    bar.update()

    def complaint(self) -> str | None:
        """Return what is wrong with a run that was meant to converge."""
        regression = isinstance(self._data.code, TargetCode)
        if regression and self.losses[-1] > 0.9 * self.reference > 100 * self._data.code.n_outputs:
            return (
                "The network learned next to nothing of targets this large: pass normalize_y=True."
            )
        if self._converged:
            return None
        return f"Training did not converge within max_iter={self._n_epochs} epochs: raise max_iter."

    def result(self) -> Weights:
        """Return the weights to keep."""
        return self._chosen or self._sgd.average()

    def result_so_far(self) -> Weights:
        """Return usable weights after an interruption, which may have come amid a blow-up."""
        with np.errstate(all="ignore"):
            loss = self._sgd.objective(self._probe, self.result())
        return self.result() if loss <= self._level else self._safe

    def _epoch(self) -> bool:
        """Try one epoch. Return whether it stands."""
        sgd, settings = self._sgd, self._settings
        start, counts = sgd.weights.copy(), (sgd.n_steps, sgd.n_rows)
        limit = None if settings.n_steps is None else settings.n_steps - sgd.n_steps
        loss = sgd.epoch(self._data, self.schedule.rate, self._mean_weight, limit)
        stands = not self._blew_up(loss)
        if stands:
            if loss < self._safe_loss:  # The weights that led into a good epoch are proven.
                self._safe, self._safe_loss = start, loss
            stalled = len(self.losses) + 1 < self._n_epochs and self.schedule.update(loss)
            last = len(self.losses) + 1 == self._n_epochs or (stalled and self._stops_on_loss)
            stands = not last or self._ends_well()
        if not stands:
            sgd.n_steps, sgd.n_rows = counts
            self._roll_back()
            return False
        self.losses.append(loss)
        self._converged = self._judge() or (stalled and self._stops_on_loss)
        return True

    @property
    def _stops_on_loss(self) -> bool:
        return self._settings.n_steps is None and self._validation is None

    def _blew_up(self, loss: float) -> bool:
        def exceeds() -> bool:
            lowest = min(self._safe_loss, self._level)
            return not loss <= (
                lowest + self._level if self._settings.adaptive else 100 * self._level
            )

        if exceeds() and not self.losses and not self._rollbacks:  # The probe may miss outliers.
            whole = self._sgd.objective(self._data, self._safe)
            self._level = max(self._level, min(whole, self._cap))
        return exceeds()

    def _ends_well(self) -> bool:
        """Check the final weights, which no batch has tested."""
        loss = self._sgd.objective(self._probe, self._sgd.weights)
        if self._settings.adaptive:
            safe = self._sgd.objective(self._probe, self._safe)
            return loss <= 1.5 * safe + 0.02 * self._level
        if 2 * self._level < loss <= 10 * self._level and self._settings.iterate == "last":
            warnings.warn(
                f"The final loss, {loss:.3g}, is above an untrained network's: lower "
                f"learning_rate (now {self.schedule.rate:g}), or pass schedule='adaptive'.",
                ConvergenceWarning,
                stacklevel=6,
            )
        return loss <= 10 * self._level

    def _roll_back(self) -> None:
        self._rollbacks += 1
        if not self._settings.adaptive or self._rollbacks > _MAX_ROLLBACKS:
            raise ValueError(
                f"Training diverged in epoch {len(self.losses) + 1} at learning_rate="
                f"{self.schedule.rate:g}: pass a smaller learning_rate, or leave it and n_steps at "
                "their defaults, or pass schedule='adaptive'."
            )
        self._sgd.restart(self._safe)
        self.schedule.halve()

    def _judge(self) -> bool:
        """Keep the epoch's weights if they are the best. Return whether to stop early."""
        sgd, held = self._sgd, self._validation
        if held is None and self._settings.iterate != "best":
            return False
        weights = sgd.average()
        if held is None:
            merit = 0.0, -sgd.objective(self._data, weights)
        else:
            merit = sgd.validate(held, weights)
            self.validation_scores.append(merit[0])
        self._unimproved = (
            0 if merit[0] > self._merit[0] + self._settings.tol else self._unimproved + 1
        )
        if merit > self._merit:
            self._chosen, self._merit = weights.copy(), merit
        return held is not None and self._unimproved >= self._settings.n_iter_no_change

    def _survey(self, data: Examples) -> tuple[float, float]:
        """Return the loss of predicting zero, and the mean square of the relative weights."""
        loss = spread = 0.0
        for part in slices(len(data), 2**16 // data.code.n_outputs):
            rows = data.rows[part]
            targets, weights = data.code.encode(data.y[rows]), data.weights[rows]
            with np.errstate(over="ignore"):
                loss += (self._sgd.loss.value(np.zeros_like(targets), targets) * weights).sum()
            spread += np.square(weights / self._mean_weight).sum()
        if not loss / data.total_weight < np.finfo(self._sgd.weights.flat.dtype).max / 1e4:
            raise ValueError("The loss overflows on targets this large: pass normalize_y=True.")
        return float(loss / data.total_weight), float(spread / len(data))

    def _loss_at_start(self, data: Examples) -> float:
        with np.errstate(all="ignore"):
            loss = self._sgd.objective(data, self._sgd.weights)
        if not math.isfinite(loss):
            raise ValueError(
                "The network overflows before its first step: pass a smaller depth, a larger "
                "width, or a bounded activation."
            )
        return loss
