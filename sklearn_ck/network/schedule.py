"""Choosing the learning rate, lowering it, and deciding when to stop."""

import math

import numpy as np
from scipy import linalg

from .._base.threads import one_blas_thread
from ..losses import SquaredError
from .descent import SGD
from .examples import Examples
from .settings import Settings

#: `Loss.boldness` for the noise of a small batch, which under any loss knocks ReLUs out for good.
_NOISE_BOLDNESS = 0.5

#: `partial_fit` on fewer rows than this lowers the automatic rate in proportion.
_STEADY_ROWS = 8

#: The ‖h‖² that the automatic rate expects: the hidden layers' curvature grows with it.
_EXPECTED_SQUARED_NORM = 3.0

#: A stall halves the rate this many times before it ends training.
_HALVINGS = 4

#: A stall is about this many steps without progress, and from 2 to 10 epochs.
_STALL_STEPS = 200

#: Slow progress on a loss that is still large is most often the learning of noise. So an epoch must
#: remove this share of an untrained network's loss, and a smaller share as the loss falls.
_PACE = 0.1


def automatic_rate(sgd: SGD, probe: Examples, weight_spread: float, zero_loss: float) -> float:
    """Return η′ = c / curvature, from the empirical kernel on the `probe` rows.

    A batch of m rows sees the top eigenvalue λ of that kernel over the number of rows, plus noise
    (mean diagonal − λ)/m. Unequal weights, whose mean square is `weight_spread`, add to the noise.
    `zero_loss` is the loss of predicting zero.
    """
    network, settings, weights = sgd.network, sgd.settings, sgd.weights
    X, _, shares = probe.take(probe.rows)
    features = network.outputs(weights.coefs, weights.intercepts, X).astype(np.float64)
    features *= np.sqrt(shares / shares.sum() / network.n_components)[:, None]
    with one_blas_thread():
        tall = len(features) > network.n_components
        spectrum = linalg.eigvalsh(features.T @ features if tall else features @ features.T)
    noise = (spectrum.sum() - spectrum[-1]) * weight_spread / settings.batch_size
    # Per unit of η′/max width, the prediction layer is r times as curved as the kernel, and a
    # hidden layer about fan-in·‖W_pred‖² times, where ‖W_pred‖² = ‖h‖²/r.
    r = network.n_components
    squared_norm = _EXPECTED_SQUARED_NORM
    if isinstance(sgd.loss, SquaredError):  # Large targets: all layers grow, and share the growth.
        squared_norm *= max(zero_loss / probe.code.n_outputs, 1) ** (2 / 3)
    prediction = squared_norm / r + (not settings.zero_prediction_layer)
    layers = r + (settings.train == "all") * network.fan_in * prediction
    curvature = max(spectrum[-1] / sgd.loss.boldness + noise / _NOISE_BOLDNESS, 1e-3)
    return float(max(network.widths) / (curvature * layers + 2 * settings.norm_penalty * r))


def short_call_factor(settings: Settings, n_rows: int) -> float:
    """Return the factor on the automatic rate for a `partial_fit` on so many rows."""
    return min(n_rows / min(_STEADY_ROWS, settings.batch_size), 1)


class Schedule:
    """Follows the loss of each epoch. `reference` is that of an untrained network."""

    def __init__(self, settings: Settings, rate: float, n_batches: int, reference: float) -> None:
        self.rate = rate
        self._settings, self._reference = settings, reference or 1.0
        self._halvings_left = _HALVINGS * settings.adaptive
        self._patience = min(max(round(_STALL_STEPS / n_batches), 2), 10)
        self._mark, self._stalled = math.inf, 0

    def update(self, loss: float) -> bool:
        """Halve the rate if the loss has stalled. Return whether training has converged."""
        settings, required = self._settings, self._settings.tol
        if settings.adaptive:
            share = min(1000 * settings.tol, _PACE) * (loss / self._reference) ** 0.8
            required = (required + share * loss) * (self._stalled + 1)
        if loss < self._mark - required:
            self._mark, self._stalled = loss, 0
            return False
        self._stalled += 1
        if not self._halvings_left:
            return self._stalled >= settings.n_iter_no_change
        if self._stalled >= self._patience:
            self._halvings_left -= 1
            self.halve()
        return False

    def halve(self) -> None:
        """Lower the rate, and give it time to work."""
        self.rate, self._stalled = self.rate / 2, 0
