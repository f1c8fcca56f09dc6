"""Learning a length scale for each feature, by L-BFGS on a sample."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import linalg, optimize
from tqdm.auto import tqdm

from .._base.budget import Share
from .._base.checks import invalid
from .._base.cholesky import cholesky
from .._base.threads import one_blas_thread
from .._base.types import Array
from ..kernel.gradients.pullback import pull_back
from ..kernel.gram import compute_gram
from ..skeleton.architecture import Architecture
from ..tuning.columns import Columns, typical_norm
from ..tuning.criteria import Criterion
from .solvers.problem import Options, Problem

#: The scales of so many rows are about as good as those of more, and an evaluation is cubic.
MAX_ROWS = 1000

#: A skeleton of many nodes gets fewer rows: about this many nodes and pairs, and at least so many.
_NODE_PAIRS, _LEAST_ROWS = 2e7, 100

#: A two-valued column's unit, as a share of its step. Its deviation would inflate a rare category.
_STEP_SHARE = 0.7

#: An offset of more than this many spreads widens a column's unit, lest it flatten all the others.
_OFFSET = 10

#: A constant column gets a scale this many times its size, and so no say.
_IGNORED = 1e6

#: The prior is Student's t. Its narrow middle keeps many weak features from fitting the noise, and
#: its heavy tails let the few go far whose evidence is plain.
_DEGREES, _DEVIATION = 3, 0.35

#: The optimiser moves the common log scale and the log noise in these units, which evens out the
#: curvature. The common scale has a normal prior of this deviation.
_COMMON_UNIT, _NOISE_UNIT, _COMMON_DEVIATION = 0.5, 0.7, 2.0

#: The noise at the start and at the least, as shares of the kernel's variation among the rows.
_FIRST_NOISE, _LEAST_NOISE = 0.1, 1e-6

#: No variable moves farther than this from its start.
_REACH = 12


def require_scales(architecture: Architecture) -> None:
    """Refuse a kernel that has no gradient by its length scales."""
    architecture.require_derivatives("learn_scales=True")
    if architecture.embedding == "none":
        raise invalid("learn_scales", True, "False: embedding='none' has no length scales")
    if not architecture.on_spheres and architecture.wiring.n_inputs > 1:
        beyond = ", ".join(architecture.beyond_paper)
        raise invalid("learn_scales", True, f"False: on a grid, {beyond} makes them too costly")


def affordable_rows(architecture: Architecture, n_features: int, options: Options) -> int:
    """Return on how many rows to learn."""
    wiring = architecture.wiring
    nodes = wiring.n_nodes if wiring.n_inputs > 1 else 1  # A chain is one table.
    if not architecture.on_spheres:  # The gradient takes two Gram matrices for each feature.
        nodes = 2 * n_features * wiring.n_nodes
    by_time = max(math.isqrt(int(_NODE_PAIRS / nodes)), _LEAST_ROWS)
    return max(min(MAX_ROWS, by_time, options.numbers(Share.SAMPLE_ROWS) // n_features), 2)


def first_scales(architecture: Architecture, sample: Problem, columns: Columns) -> Array:
    """Return scales under which the features count alike, and an input node's norm is about 1."""
    if len(architecture.length_scale) > 1:  # The user's own.
        return np.array(architecture.length_scale)
    units = np.where(columns.step > 0, _STEP_SHARE * columns.step, columns.spread)
    units = np.maximum(units, np.abs(columns.mean) / _OFFSET)
    units[columns.spread == 0] = _IGNORED * np.clip(units[columns.spread == 0], 1, 1e280)
    norm = typical_norm(sample.X / units, sample.weights)
    return units * architecture.unit_length_scale(norm, len(units))


def learn_scales(
    architecture: Architecture,
    sample: Problem,
    columns: Columns,
    criterion: Criterion,
    verbose: bool,
) -> Array:
    """Return the scales that minimise the criterion plus their prior. The rows are dense."""
    n, start = len(sample), first_scales(architecture, sample, columns)
    variances = sample.weights.mean() / sample.weights

    def scales(variables: Array) -> Array:
        return start * np.exp(variables[:-2] + _COMMON_UNIT * variables[-2])

    def scaled(variables: Array) -> Architecture:
        return replace(architecture, length_scale=tuple(scales(variables).tolist()))

    if not np.ptp(sample.targets, axis=0).any():  # There is nothing to explain.
        return start
    origin = np.zeros(len(start) + 2)
    gram_of = partial(compute_gram, X=sample.X, Y=None, n_calls=criterion.n_evaluations)
    gram = gram_of(scaled(origin))
    variation = max(gram.diagonal().mean() - gram.mean(), np.finfo(np.float64).eps)

    def objective(variables: Array) -> tuple[float, Array]:
        current, noise = scaled(variables), _FIRST_NOISE * math.exp(_NOISE_UNIT * variables[-1])
        system = gram_of(current)
        system.flat[:: n + 1] += (noise + _LEAST_NOISE) * variation * variances
        value, by_entry = criterion.evaluate(sample, *_inverse_and_log_det(system))
        by_scale = pull_back(current, sample.X, by_entry)
        prior, by_prior = _prior(variables[:-2])
        common = _COMMON_UNIT * variables[-2] / _COMMON_DEVIATION
        by_common = _COMMON_UNIT * (by_scale.sum() + common / _COMMON_DEVIATION)
        by_noise = _NOISE_UNIT * noise * variation * (by_entry.diagonal() @ variances)
        bar.update()
        return (value + prior + common**2 / 2) / n, np.r_[
            by_scale + by_prior, by_common, by_noise
        ] / n

    limits = {"maxfun": criterion.n_evaluations - 1, "ftol": 1e-6, "gtol": 0}
    bounds = optimize.Bounds(origin - _REACH, origin + _REACH)
    bar = tqdm(desc="Length scales", total=criterion.n_evaluations, disable=not verbose)
    with bar, one_blas_thread():
        found = optimize.minimize(
            objective, origin, method="L-BFGS-B", jac=True, bounds=bounds, options=limits
        )
    return scales(found.x)


def importances(columns: Columns, scales: Array) -> Array:
    """Return (spread / length scale)², scaled to sum to 1."""
    shares = np.square(columns.spread / scales)
    return shares / shares.sum() if shares.any() else np.full_like(shares, 1 / len(shares))


def _prior(logs: Array) -> tuple[float, Array]:
    """Return the negated log density of the log scales about the common one, and its gradient."""
    width, factor = _DEGREES * _DEVIATION**2, _DEGREES + 1
    return factor / 2 * np.log1p(logs**2 / width).sum(), factor * logs / (width + logs**2)


def _inverse_and_log_det(system: Array) -> tuple[Array, float]:
    factor, _ = cholesky(system, 0.0)
    log_det = 2 * float(np.log(factor.diagonal()).sum())
    inverse, _ = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)
    return np.where(np.tri(len(inverse), dtype=bool), inverse, inverse.T).T, log_det
