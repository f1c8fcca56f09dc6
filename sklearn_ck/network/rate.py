"""The automatic learning rate."""

import numpy as np
from scipy import linalg

from .._base.threads import one_blas_thread
from ..losses import SquaredError
from .descent import Descent
from .examples import Examples
from .settings import Settings

#: `Loss.boldness` for the noise of a small batch, which under any loss knocks ReLUs out for good.
_NOISE_BOLDNESS = 0.5

#: `partial_fit` on fewer rows than this lowers the automatic rate in proportion.
_STEADY_ROWS = 8

#: The ‖h‖² that the automatic rate expects: the hidden layers' curvature grows with it.
_EXPECTED_SQUARED_NORM = 3.0

#: Targets c times as large grow each of three layers by c^(1/3), so curvature by this power of c².
_GROWTH = 2 / 3

#: The kernel's diagonal is 1, so less curvature than this means that the features have vanished.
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
    X, _, weights = probe.take(probe.rows)
    features = network.outputs(descent.parameters, X, predict=False).astype(np.float64)
    features *= np.sqrt(weights / weights.sum() / network.n_components)[:, None]
    with one_blas_thread():
        tall = len(features) > network.n_components
        spectrum = linalg.eigvalsh(features.T @ features if tall else features @ features.T)
    noise = (spectrum.sum() - spectrum[-1]) * weight_spread / settings.batch_size
    # Per unit of η′/max width, the prediction layer is r times as curved as the kernel, and a
    # hidden layer about fan-in·‖W_pred‖² times, where ‖W_pred‖² = ‖h‖²/r.
    r = network.n_components
    squared_norm = _EXPECTED_SQUARED_NORM
    if isinstance(descent.loss, SquaredError):
        squared_norm *= max(zero_loss / probe.code.n_outputs, 1) ** _GROWTH
    prediction = squared_norm / r + (not settings.zero_prediction_layer)
    layers = r + (settings.train == "all") * network.fan_in * prediction
    curvature = max(
        spectrum[-1] / descent.loss.boldness + noise / _NOISE_BOLDNESS, _LEAST_CURVATURE
    )
    return float(max(network.widths) / (curvature * layers + 2 * settings.norm_penalty * r))


def short_call_factor(settings: Settings, n_rows: int) -> float:
    """Return the factor on the automatic rate for a call on so many rows."""
    if not settings.partial or settings.learning_rate is not None:
        return 1.0
    return min(n_rows / min(_STEADY_ROWS, settings.batch_size), 1)
