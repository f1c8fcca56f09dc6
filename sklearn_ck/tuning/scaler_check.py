"""Whether a scaler in front would do better, measured by leave-one-out on a few observations."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from sklearn.base import clone

from .._base.types import Array
from ..kernel.kernels import SkeletonKernel, resolve
from .columns import comparable, typical_norm
from .leave_one_out import LeaveOneOut
from .sample import Sample

#: The observations that such a trial takes.
TRIAL_ROWS = 400


def behind_a_scaler(kernel: SkeletonKernel, sample: Sample) -> tuple[SkeletonKernel, Sample]:
    """Return the sample with its columns scaled, and the kernel with a length scale to suit."""
    X = comparable(sample.X)
    scale = resolve(kernel).unit_length_scale(typical_norm(X, sample.masses), X.shape[1])
    return clone(kernel).set_params(length_scale=scale), replace(sample, X=X)


def held_out_errors(
    kernel: SkeletonKernel, sample: Sample, errors: Callable[[Array], Array]
) -> Array:
    """Return each observation's `errors` under ridge at its best alpha, when it is left out."""
    gram = kernel(sample.X)
    rounding = 1e-13 * len(gram) * gram.max()
    gram -= gram.mean(axis=0)  # Alpha is then measured against what varies, however little.
    gram -= gram.mean(axis=1, keepdims=True)
    held_out = LeaveOneOut(sample, [gram + rounding * np.eye(len(gram))])
    predictions = held_out.predictions(held_out.best_alphas(per_output=False))
    return np.average([errors(p) for p in predictions], axis=0, weights=held_out.masses)


def is_clear(gains: Array, sample: Sample, least: float, standard_errors: float) -> bool:
    """Return whether `gains`, as shares of a constant's error, surely have a mean above `least`."""
    shares = sample.masses / len(sample)
    gain = shares @ gains
    error = np.linalg.norm(shares * (gains - gain))
    return bool(gain > max(standard_errors * error, least))
