"""Learning a length scale for each feature."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._base.checks import invalid
from .._base.cholesky import inverse_and_log_det
from .._base.threads import one_blas_thread
from .._base.types import Array
from ..kernel.gradients.pullback import gram_and_pullback
from ..kernel.gram import compute_gram
from ..skeleton.architecture import Architecture
from ..tuning import priors
from ..tuning.columns import Columns, typical_norm
from ..tuning.criteria import Criterion
from ..tuning.folds import N_FOLDS
from ..tuning.optimisers import lbfgs
from ..tuning.sample import Sample

#: A fold learns on at most so many observations, since an evaluation is cubic. A skeleton of many
#: nodes gets fewer: about this many nodes and pairs.
MAX_ROWS, _NODE_PAIRS = 750, 8e6

#: An offset of more than this many spreads widens a column's unit, lest it flatten all the others.
_OFFSET = 10

#: The scale of the prior on each log scale, about the common one.
_DEVIATION = 0.35


def require_scales(architecture: Architecture) -> None:
    """Refuse a kernel that has no gradient by its length scales."""
    architecture.require_derivatives("learn_scales=True")
    if architecture.embedding == "none":
        raise invalid("learn_scales", True, "False: embedding='none' has no length scales")
    if not architecture.on_spheres and architecture.wiring.n_inputs > 1:
        beyond = ", ".join(architecture.beyond_paper)
        raise invalid("learn_scales", True, f"False: on a grid, {beyond} makes them too costly")


def affordable_rows(architecture: Architecture, n_features: int) -> int:
    """Return on how many observations a fold learns."""
    wiring = architecture.wiring
    nodes = wiring.n_nodes if wiring.n_inputs > 1 else 1  # A chain is one table.
    if not architecture.on_spheres:  # The gradient takes two Gram matrices for each feature.
        nodes = 2 * n_features * wiring.n_nodes
    return int(np.clip(math.sqrt(_NODE_PAIRS / nodes), MAX_ROWS / 10, MAX_ROWS))


def first_scales(architecture: Architecture, sample: Sample, columns: Columns) -> Array:
    """Return scales under which the features count alike, and an input node's norm is about 1."""
    if len(architecture.length_scale) > 1:  # The user's own.
        return np.array(architecture.length_scale)
    units = np.maximum(columns.unit, np.abs(columns.mean) / _OFFSET)
    constant = columns.spread == 0
    units[constant] = 1e6 * np.clip(units[constant], 1, 1e280)  # It gets no say.
    norm = typical_norm(sample.X / units, sample.masses)
    return units * architecture.unit_length_scale(norm, len(units))


def learn_scales(
    architecture: Architecture, sample: Sample, criterion: Criterion, tick: Callable[[], object]
) -> Array:
    """Return the log factors on the scales that minimise the criterion plus their prior.

    The variables are each feature's own term, twice a common one, and the log of the noise over a
    tenth of the kernel's variation. In these units their curvatures are alike.
    """
    n, start = len(sample), np.array(architecture.length_scale)
    if n < 2 or not np.ptp(sample.targets, axis=0).any():  # There is nothing to explain.
        return np.zeros(len(start))
    n_calls = N_FOLDS * criterion.n_evaluations
    gram = compute_gram(architecture, sample.X, None, n_calls=n_calls)
    variation = max(gram.diagonal().mean() - gram.mean(), np.finfo(np.float64).eps)
    variances = variation / 10 * sample.weights.mean() / sample.weights

    def objective(variables: Array) -> tuple[float, Array]:
        own, common, noise = variables[:-2], variables[-2] / 2, math.exp(variables[-1])
        current = replace(architecture, length_scale=tuple((start * np.exp(own + common)).tolist()))
        system, pullback = gram_and_pullback(current, sample.X, n_calls)
        system.flat[:: n + 1] += (noise + 1e-5) * variances
        value, by_entry = criterion.evaluate(sample, *inverse_and_log_det(system))
        by_scale = pullback(by_entry.T)  # It is symmetric, and comes in column-major order.
        of_own, by_own = priors.student(own, _DEVIATION)
        of_common, by_common = priors.normal(common, 2.0)
        by_noise = noise * (by_entry.diagonal() @ variances)
        gradient = np.r_[by_scale + by_own, (by_scale.sum() + by_common) / 2, by_noise]
        tick()
        return (value + of_own + of_common) / n, gradient / n

    with one_blas_thread():
        found = lbfgs(objective, np.zeros(len(start) + 2), criterion.n_evaluations)
    return found[:-2] + found[-2] / 2
