"""Whether a scaler in front would have done better, measured by leave-one-out on a sample."""

import math

import numpy as np
from scipy import sparse

from .._base.inputs import dense
from .._base.types import Array
from .._base.warn import warn
from ..kernel.operator import Operator
from .columns import describe, in_unit_range
from .leave_one_out import LeaveOneOut
from .sample import Observations
from ..ridge.solvers.problem import Problem

#: Columns are unscaled if their spreads differ by this factor, and uncentred if one is off zero by
#: this many spreads. Up to that a scaler gains little, so nothing is measured.
_UNEQUAL, _OFF_CENTRE = 3, 1

#: A scaler is worth a warning if it gains this share of the targets' variance, and if that is this
#: many standard errors.
_WORTH_SCALING, _STANDARD_ERRORS = 0.01, 1.5


def behind_a_scaler(whole: Problem, given: Observations) -> Observations | None:
    """Return the observations as a scaler would give them, or None if all rows are nearly so."""
    if sparse.issparse(given.problem.X):
        peaks = np.ravel(dense(abs(given.problem.X).max(axis=0)))
        unequal = peaks.any() and peaks.max() / _UNEQUAL**2 > np.median(peaks[peaks > 0])
        return given.with_rows(in_unit_range) if unequal else None
    mean, spread, step = columns = describe(whole.X, whole.weights, given.problem.X, wild=math.inf)
    sizes, varies = np.maximum(spread, step), spread > 0  # A one-hot column is fine as it is.
    if not varies.any():
        return None
    sizes[~varies] = sizes.max()
    if spread.max() / _UNEQUAL <= sizes.min() and (np.abs(mean) / _OFF_CENTRE <= sizes).all():
        return None
    return given.with_rows(columns.standardise)


def warn_if_a_scaler_helps(
    given: tuple[Operator, Observations], scaled: tuple[Operator, Observations]
) -> None:
    """Compare the two on the same observations, each under its own kernel."""
    sample = given[1].problem
    shares = sample.weights / sample.weights.sum()
    gains = _squared_errors(*given) - _squared_errors(*scaled)
    gain, variance = (
        shares @ gains,
        shares @ np.square(sample.targets - shares @ sample.targets).sum(axis=1),
    )
    error = gains.std() * np.linalg.norm(shares)
    if gain > max(_WORTH_SCALING * variance, _STANDARD_ERRORS * error):
        remedy = "MaxAbsScaler" if sparse.issparse(sample.X) else "StandardScaler"
        warn(
            "The columns of X are not scaled or not centred, which costs about "
            f"{gain / variance:.2f} of the outputs' R² on held-out rows: put a {remedy} in front."
        )


def _squared_errors(operator: Operator, observations: Observations) -> Array:
    held_out = LeaveOneOut(operator.gram(observations.problem.X), observations)
    predictions = held_out.predictions(held_out.best_alphas(per_output=False))
    squares = np.square(predictions - observations.problem.targets).sum(axis=2)
    return np.average(squares, axis=0, weights=held_out.weights)
