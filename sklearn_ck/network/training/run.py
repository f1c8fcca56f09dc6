"""One call of `fit` or `partial_fit`: epochs of Algorithm 1 under a schedule and a guard."""

from dataclasses import replace

import numpy as np
from tqdm.auto import tqdm

from ..._base.memory import slices
from ..._base.targets import LabelCode
from ..run_state import RunState
from .batches import Examples
from .descent import Descent
from .guard import Guard
from .optimisers import Moments
from .rate import automatic_rate, short_call_factor
from .schedule import Schedule
from .selection import Selection

#: The automatic rate and the guard look at this many rows: enough for a top eigenvalue and a mean.
_PROBE_ROWS = 256

#: A loss needs this much room below the largest float, to be summed over a block and to overshoot.
_HEADROOM = 1e4


class Run:
    """Trains on `data`. It goes on from the `state` of earlier calls if it `streams`."""

    def __init__(
        self,
        descent: Descent,
        data: Examples,
        validation: Examples | None,
        state: RunState,
        streams: bool,
    ) -> None:
        self.descent, self._streams = descent, streams
        self._settings = settings = descent.settings
        if not streams:
            state = RunState(state.seed, state.initial, state.normalize_y)
        if state.stepping != settings.stepping:
            state = replace(state, stepping=settings.stepping, full_rate=None, moments=((), 0))
        descent.optimiser.remember(Moments(*state.moments))
        seen, held_out = (state.weight_seen + data.total_weight, state.rows_seen + len(data)), None
        if settings.early_stopping and validation is None:
            splitter = np.random.default_rng([state.seed, 0, 2])  # A warm start splits alike.
            data, validation = data.split(settings.validation_fraction, splitter)
            held_out = validation.rows
        self._state = replace(state, weight_seen=seen[0], rows_seen=seen[1], held_out=held_out)
        self.data, self._probe = data, data.sample(_PROBE_ROWS, descent.rng)
        self._mean_weight = seen[0] / seen[1] if streams else data.total_weight / len(data)

        self._zero_loss, spread = self._survey(data)
        on_probe = self._zero_loss if self._probe is data else self._survey(self._probe)[0]
        self.reference = max(self._zero_loss, on_probe, state.reference_loss)
        self.guard = Guard(descent, data, self._probe, self.reference, streams)
        self.selection = Selection(descent, data, validation)

        n_batches = -(-len(data) // settings.batch_size)
        self._spread = spread if n_batches > 1 else 1
        rate = self._inherited_rate() or settings.learning_rate or self.automatic_rate()
        self._factor = short_call_factor(settings, len(data))
        self.schedule = Schedule(
            settings, self._factor * rate, n_batches, self.reference, self._plateau()
        )
        steps = settings.n_steps
        self._n_epochs = settings.max_iter if steps is None else -(-steps // n_batches)
        self.losses: list[float] = []
        self.converged = False

    def train(self) -> None:
        """Train until the settings say to stop."""
        bar = tqdm(total=self._n_epochs, unit="epoch", disable=not self._settings.verbose)
        with bar, np.errstate(all="ignore"), self.descent.network.threads():
            while not self.converged and len(self.losses) < self._n_epochs:
                if self._epoch() and self._settings.verbose:
                    bar.set_postfix(loss=self.losses[-1], rate=self.schedule.rate, refresh=False)
                    bar.update()

    @property
    def state(self) -> RunState:
        """What the next call needs."""
        reference = max(self.reference, 0 if self._streams else self.guard.initial_loss)
        return replace(
            self._state,
            requested_rate=self._settings.learning_rate,
            full_rate=self.schedule.rate / self._factor,
            reference_loss=reference,
            moments=(self.descent.optimiser.moments.sums, self.descent.optimiser.moments.n_steps),
            frozen=self._settings.train == "last_layer",
        )

    def automatic_rate(self) -> float:
        """Return the rate that suits the present parameters."""
        return automatic_rate(self.descent, self._probe, self._spread, self._zero_loss)

    def _epoch(self) -> bool:
        """Try one epoch. Return whether it stands."""
        descent, settings, schedule = self.descent, self._settings, self.schedule
        start, counts = descent.parameters.copy(), (descent.n_steps, descent.n_rows)
        limit = None if settings.n_steps is None else settings.n_steps - descent.n_steps
        loss = descent.epoch(self.data, schedule.rate, self._mean_weight, limit)
        number = len(self.losses) + 1
        if self.guard.accepts_epoch(number, loss, start):
            last = number == self._n_epochs
            settled = not last and schedule.update(loss, descent.decay)
            stalled = settled and settings.stops_on_loss
            if not (last or stalled) or self.guard.accepts_end(schedule.rate):
                self.losses.append(loss)
                self.converged = self.selection.judge(settled) or stalled
                return True
        descent.n_steps, descent.n_rows = counts
        self.guard.roll_back(number, schedule.rate)
        schedule.halve()
        return False

    def _starts_slowly(self, data: Examples) -> bool:
        """Return whether the network has features or rare labels to find."""
        multilabel = isinstance(data.code, LabelCode) and data.code.multilabel
        return multilabel or self._settings.parametrization == "mean_field"

    @property
    def rate_is_new(self) -> bool:
        """Whether the user asks for another rate than in the last call."""
        return self._settings.learning_rate != self._state.requested_rate

    def _plateau(self) -> float:
        """Return a constant's loss, if the network starts slowly."""
        if not self._starts_slowly(self.data):
            return 0.0
        return self.descent.loss.of_constant(*self._probe.take(self._probe.rows))

    def _inherited_rate(self) -> float | None:
        """Return the rate at which a stream left off, unless the user now asks for another."""
        asked = self._settings.learning_rate
        goes_on = asked == self._state.requested_rate and (asked is None or self._settings.adaptive)
        return self._state.full_rate if goes_on else None

    def _survey(self, data: Examples) -> tuple[float, float]:
        """Return the loss of predicting zero, and the mean square of the relative weights."""
        loss = spread = 0.0
        for part in slices(len(data), 2**16 // data.code.n_outputs):
            rows = data.rows[part]
            targets, weights = data.take(rows)
            with np.errstate(over="ignore"):
                loss += (self.descent.loss.value(np.zeros_like(targets), targets) * weights).sum()
            spread += np.square(weights / self._mean_weight).sum()
        if not loss / data.total_weight < np.finfo(self.descent.parameters.dtype).max / _HEADROOM:
            raise ValueError("The loss overflows on targets this large: pass normalize_y=True.")
        return float(loss / data.total_weight), float(spread / len(data))
