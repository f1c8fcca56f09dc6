"""How long a kernel takes, known before it starts."""

import warnings

from .._base.memory import require_gram_result
from ..skeleton.architecture import Architecture
from ..skeleton.duals import PiecewiseLinearDual
from ..skeleton.nonlinearity import Nonlinearity
from .covariance.plan import FEATURES_REMEDY, plan_segments
from .loops import loops_for

#: Seconds on one core for one covariance at one layer: from a table, a closed form, or a series.
_TABLE, _CLOSED_FORM, _SERIES = 1e-8, 8e-8, 1.5e-6

#: Work of more seconds than this, on one core, gets a warning.
_LONG = 2 * 3600


def estimate_seconds(architecture: Architecture, tangent: bool, n_pairs: int) -> float:
    """Return the rough time of so many entries on one core; 0 for a chain, which is one table."""
    wiring = architecture.wiring
    if not architecture.extensions:
        return n_pairs * (1 + tangent) * wiring.n_nodes * _TABLE * (wiring.n_inputs > 1)
    counts = [
        (n_pairs * segment.count(k), architecture.sigmas[step.layer])
        for segment in plan_segments(wiring, False)
        for k, step in segment.steps.items()
        if step.layer is not None
    ]
    bend = loops_for(sum(count for count, _ in counts)).SECONDS_PER_COVARIANCE * (1 + tangent / 2)
    return sum(count * (bend + _beyond_a_bend(sigma)) for count, sigma in counts)


def warn_if_long(seconds: float, what: str) -> None:
    """Say at once that work will take hours."""
    if seconds > _LONG:
        warnings.warn(
            f"{what} will take about {seconds / 3600:,.0f} hours of one core's time. "
            + FEATURES_REMEDY,
            stacklevel=5,
        )


def require_room_and_time(
    architecture: Architecture, tangent: bool, n: int, m: int, symmetric: bool
) -> None:
    """Refuse an n x m Gram matrix that cannot fit, and warn of one that will take hours."""
    remedy = "Pass fewer rows at a time, or use a method that works in blocks, such as Nystroem. "
    require_gram_result(n, m, remedy + FEATURES_REMEDY)
    seconds = estimate_seconds(architecture, tangent, n * m // (1 + symmetric))
    warn_if_long(seconds, f"A {n:,} x {m:,} Gram matrix")


def _beyond_a_bend(sigma: Nonlinearity) -> float:
    if isinstance(sigma.shape.dual, PiecewiseLinearDual):
        return 0.0
    return _CLOSED_FORM if sigma.shape.dual or sigma.shape.moments else _SERIES
