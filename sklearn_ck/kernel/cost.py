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

#: An entry of up to so many covariances is computed about as fast as it is sent.
_FEW_COVARIANCES = 20


def estimate_seconds(architecture: Architecture, n_pairs: int) -> float:
    """Return the rough time of so many entries on one core. It decides on warnings alone."""
    counts, tangent = [n_pairs * n for n in _covariances(architecture)], architecture.tangent
    if architecture.on_spheres:
        return sum(counts) * (1 + tangent) * _TABLE
    bend = (_COMPILED_BEND if compiles(sum(counts)) else _PLAIN_BEND) * (1 + tangent / 2)
    return sum(
        n * (bend + _beyond_a_bend(s)) for n, s in zip(counts, architecture.sigmas, strict=True)
    )


def is_costly(architecture: Architecture) -> bool:
    """Return whether entries are worth keeping, and spreading over workers, on any machine."""
    series = not architecture.on_spheres and _SERIES in map(_beyond_a_bend, architecture.sigmas)
    return series or sum(_covariances(architecture)) > _FEW_COVARIANCES


def warn_if_long(seconds: float, what: str, remedy: str = FEATURES_REMEDY) -> None:
    """Say at once that work will take hours."""
    if seconds > _LONG:
        warn(f"{what} will take about {seconds / 3600:,.0f} hours of one core's time. {remedy}")


def require_room_and_time(architecture: Architecture, n: int, m: int, symmetric: bool) -> None:
    """Refuse an n x m Gram matrix that cannot fit, and warn of one that will take hours."""
    remedy = "Pass fewer rows at a time, or use a method that works in blocks, such as Nystroem. "
    require_gram_result(n, m, remedy + FEATURES_REMEDY)
    seconds = estimate_seconds(architecture, n * m // (1 + symmetric))
    warn_if_long(seconds, f"A {n:,} x {m:,} Gram matrix")


def _covariances(architecture: Architecture) -> list[int]:
    """Return how many an entry takes at each layer: none for a chain, which is one table."""
    wiring = architecture.wiring
    if architecture.on_spheres and wiring.n_inputs == 1:
        return [0] * len(wiring.layers)
    # Pools come only in chains, where groups are numbered in their order.
    last = max((group for group, operation in wiring.operations if operation.pools), default=-1)
    return [layer.n_nodes ** (1 + (i <= last)) for i, layer in enumerate(wiring.layers)]


def _beyond_a_bend(sigma: Nonlinearity) -> float:
    if isinstance(sigma.shape.dual, PiecewiseLinearDual):
        return 0.0
    return _CLOSED_FORM if sigma.shape.dual or sigma.shape.moments else _SERIES
