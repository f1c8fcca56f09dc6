"""How long a kernel takes, known from its shapes alone."""

from .._base.memory import require_gram_result
from .._base.warn import warn
from ..skeleton.activations.duals import PiecewiseLinearDual
from ..skeleton.activations.nonlinearity import Nonlinearity
from ..skeleton.architecture import Architecture
from .covariance.plan import FEATURES_REMEDY
from .loops import compiles

#: Seconds on one core for one covariance at one layer. The last two are beyond a bend, and the
#: series is that of rows of mean square 1: it grows with their variance.
_TABLE, _COMPILED_BEND, _PLAIN_BEND, _CLOSED_FORM, _SERIES = 1e-8, 6e-9, 4e-8, 8e-8, 3e-6

#: Work of more seconds than this, on one core, gets a warning.
_LONG = 2 * 3600


def estimate_seconds(architecture: Architecture, n_pairs: int) -> float:
    """Return the rough time of so many entries on one core; 0 for a chain, which is one table."""
    wiring, tangent = architecture.wiring, architecture.tangent
    if architecture.on_spheres:
        return n_pairs * (1 + tangent) * wiring.n_nodes * _TABLE * (wiring.n_inputs > 1)
    pools = [group for group, operation in wiring.operations if operation.pools]
    # Pools come only in chains, where groups are numbered in their order.
    counts = [
        n_pairs * layer.n_nodes ** (2 if pools and i <= pools[-1] else 1)
        for i, layer in enumerate(wiring.layers)
    ]
    bend = (_COMPILED_BEND if compiles(sum(counts)) else _PLAIN_BEND) * (1 + tangent / 2)
    return sum(
        n * (bend + _beyond_a_bend(s)) for n, s in zip(counts, architecture.sigmas, strict=True)
    )


def warn_if_long(seconds: float, what: str) -> None:
    """Say at once that work will take hours."""
    if seconds > _LONG:
        warn(
            f"{what} will take about {seconds / 3600:,.0f} hours of one core's time. "
            + FEATURES_REMEDY
        )


def require_room_and_time(architecture: Architecture, n: int, m: int, symmetric: bool) -> None:
    """Refuse an n x m Gram matrix that cannot fit, and warn of one that will take hours."""
    remedy = "Pass fewer rows at a time, or use a method that works in blocks, such as Nystroem. "
    require_gram_result(n, m, remedy + FEATURES_REMEDY)
    seconds = estimate_seconds(architecture, n * m // (1 + symmetric))
    warn_if_long(seconds, f"A {n:,} x {m:,} Gram matrix")


def _beyond_a_bend(sigma: Nonlinearity) -> float:
    if isinstance(sigma.shape.dual, PiecewiseLinearDual):
        return 0.0
    return _CLOSED_FORM if sigma.shape.dual or sigma.shape.moments else _SERIES
