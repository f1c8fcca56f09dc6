"""The automatic learning rate."""

import math

import numpy as np

from ...losses import SquaredError
from .batches import Examples
from .descent import Descent
from .settings import Settings

#: `Loss.boldness` for the noise of a small batch, which under any loss knocks ReLUs out for good.
_NOISE_BOLDNESS = 0.5

#: `partial_fit` on fewer rows than this lowers the automatic rate in proportion.
_STEADY_ROWS = 8

#: The ‖h‖² that the automatic rate expects: the hidden layers' curvature grows with it.
_EXPECTED_SQUARED_NORM = 3.0

#: With k independent outputs ‖h‖² grows as k, but they pull in different directions, so its largest
#: part grows by about this power of k.
_OUTPUTS_POWER = 1 / 3

#: An Adam step moves a weight by this share of its size times `Loss.boldness`, in batches of at
#: least so many rows.
_ADAM_SHARE, _ADAM_BATCH = 0.035, 256

#: Targets c times as large grow each of three layers by c^(1/3), so curvature by this power of c².
_GROWTH = 2 / 3

#: The kernel's diagonal is near 1, so less curvature than this means that the features are gone.
_LEAST_CURVATURE = 1e-3


def automatic_rate(
    descent: Descent, probe: Examples, weight_spread: float, zero_loss: float
) -> float:
    """Return η′ = c / curvature, from the empirical kernel on the `probe` rows.

    A batch of m rows sees the top eigenvalue λ of that kernel over the number of rows, plus noise
    (mean diagonal − λ)/m. Unequal weights, whose mean square is `weight_spread`, add to the noise.
    `zero_loss` is the loss of predicting zero.
    """
    network, settings = descent.network, descent.settings
    if settings.solver == "adam":
        return descent.loss.boldness * _adam_rate(network.most_inputs, settings.batch_size)
    weights, k = probe.weights[probe.rows], probe.code.n_outputs
    spectrum = network.kernel_spectrum(
        descent.parameters, probe.X, probe.rows, weights / weights.sum()
    )
    noise = (spectrum.sum() - spectrum[-1]) * weight_spread / settings.batch_size
    squared_norm = _EXPECTED_SQUARED_NORM
    if isinstance(descent.loss, SquaredError):
        squared_norm *= max(zero_loss / k, 1) ** _GROWTH
    if not probe.code.multiclass:  # Independent outputs all pull on the same hidden layers.
        squared_norm *= k**_OUTPUTS_POWER
    # Momentum adds up the noise of 1/(1 − μ) steps, but it damps the top direction's swings.
    steps = 1 / (1 - settings.momentum)
    curvature = (
        math.sqrt(steps) * spectrum[-1] / descent.loss.boldness + steps * noise / _NOISE_BOLDNESS
    )
    curvature = max(curvature, _LEAST_CURVATURE)
    curvature *= network.curvature(squared_norm, settings.zero_prediction_layer)
    slots = network.slots(settings.norm_penalty, settings.weight_decay)
    return float(1 / (curvature + max(np.max(slot.step) * slot.decay for slot in slots)))


def _adam_rate(most_inputs: float, batch_size: int) -> float:
    """Return a share of the smallest weights' size, which grows as a batch's noise falls."""
    return _ADAM_SHARE * math.sqrt(min(batch_size, _ADAM_BATCH) / _ADAM_BATCH / most_inputs)


def short_call_factor(settings: Settings, n_rows: int) -> float:
    """Return the factor on the automatic rate for a call on so many rows."""
    if not settings.partial or settings.learning_rate is not None:
        return 1.0
    return min(n_rows / min(_STEADY_ROWS, settings.batch_size), 1)
