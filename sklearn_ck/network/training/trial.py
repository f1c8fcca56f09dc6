"""A network's errors beside those of kernel ridge with its own kernel, on a small sample.

Only a rival tells a network that failed from a task that is noise. Of the 54 runs over activations
and scales in the tests, 10 fail. This finds them all, where a look at the rows alone finds 4.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.extmath import row_norms

from ..._base.targets import LabelCode
from ..._base.types import Array, Matrix
from ...kernel.cost import estimate_seconds
from ...kernel.kernels import ConjugateKernel
from ...kernel.operator import operator_of
from ...skeleton.architecture import Architecture
from ...tuning.columns import describe, in_unit_range, typical_norm
from ...tuning.leave_one_out import LeaveOneOut
from ...tuning.sample import Observations, observe
from ...ridge.solvers.problem import Problem
from .batches import Examples

#: The sample's rows, and down to so many if their kernel's estimated time would exceed this.
_ROWS, _LEAST_ROWS, _SECONDS = 400, 100, 0.4

#: A network is far worse if it keeps this much more of a constant's error than the kernel does on
#: rows left out, and if that is this many standard errors.
_FAR, _STANDARD_ERRORS = 0.07, 2.0

#: Where a few rows carry the error, no gain is two standard errors. But chance does not give this.
_BEYOND_CHANCE = 0.5

#: The rounding in a kernel's entry.
_ROUNDING = 1e-13


class Verdict(NamedTuple):
    """The shares of a constant prediction's error that the network and the kernel keep."""

    ours: float
    theirs: float
    #: Whether the kernel needed scaled rows for that.
    scaled: bool


def affordable(kernel: ConjugateKernel) -> tuple[ConjugateKernel, int]:
    """Return the kernel for a trial, and its rows. A dense one stands in for a costly one."""
    architecture = Architecture.of(kernel)
    seconds = estimate_seconds(architecture, 1)
    n_rows = int(min(_ROWS, math.sqrt(_SECONDS / seconds) if seconds else _ROWS))
    # A series may refuse the rows that the network takes.
    sure = all(sigma.shape.dual or sigma.shape.moments for sigma in architecture.sigmas)
    if n_rows < _LEAST_ROWS or (not architecture.on_spheres and not sure):
        return ConjugateKernel(), _ROWS
    return kernel, n_rows


def input_gap(architecture: Architecture, X: Matrix, shares: Array) -> float:
    """Return the mean of 1 − ρ between two embedded rows."""
    rows = architecture.embedder(X.shape[1])(X)
    centre = rows.T @ shares
    return float(1 - centre @ centre / (shares @ row_norms(rows, squared=True) or np.inf))


class Trial:
    """Holds the distinct rows `X` of a sample. Real targets' errors are `absolute`, or squared."""

    def __init__(self, kernel: ConjugateKernel, data: Examples, absolute: bool) -> None:
        self._power = 1 if absolute else 2
        self._kernel, self._code = kernel, data.code
        targets, weights = data.take(data.rows)
        self._unit = np.abs(targets).max() or 1.0  # Keeps the squares in range.
        problem = Problem(operator_of(kernel), data.X[data.rows], targets / self._unit, weights)
        self._sample = observe(problem, len(problem), np.random.RandomState(0))
        problem = self._sample.problem
        self.X, self._targets = problem.X, problem.targets
        self._shares = problem.weights / problem.weights.sum()

    def errors(self, scores: Array) -> Array:
        """Return each row's wrong labels, or its error."""
        scores = scores / self._unit
        if not isinstance(self._code, LabelCode):
            return (np.abs(scores - self._targets) ** self._power).sum(axis=1)
        wrong = self._code.decode(scores) != self._code.decode(self._targets)
        return wrong.reshape(len(scores), -1).sum(axis=1, dtype=float)

    def verdict(self, ours: Array) -> Verdict | None:
        """Return the two sides' errors if `ours` are far worse, on these rows or on scaled ones."""
        shares, baseline = self._shares, self._baseline()
        if not shares @ ours > _FAR * baseline > 0:
            return None
        for scaled in (False, True) if self._kernel.embedding != "none" else (False,):
            theirs = self._held_out_errors(
                *self._scaled() if scaled else (self._kernel, self._sample)
            )
            gain = shares @ (ours - theirs)
            error = np.linalg.norm(shares * (ours - theirs - gain))
            if gain > np.clip(_STANDARD_ERRORS * error, _FAR * baseline, _BEYOND_CHANCE * baseline):
                return Verdict(shares @ ours / baseline, shares @ theirs / baseline, scaled)
        return None

    def learned_nothing(self, ours: Array) -> bool:
        """Return whether `ours` are about a constant prediction's errors."""
        return self._shares @ ours > (1 - _FAR) * self._baseline() > 0

    def _baseline(self) -> float:
        shares = self._shares
        constants = self._unit * np.array(
            [shares @ self._targets, np.median(self._targets, axis=0)]
        )
        return min(shares @ self.errors(np.tile(c, (len(shares), 1))) for c in constants)

    def mean_gaps(self) -> tuple[float, float]:
        """Return the mean of 1 − ρ between two rows: at the input nodes, and at the output."""
        gram, shares = self._kernel(self.X), self._shares
        at_output = 1 - shares @ gram @ shares / (shares @ gram.diagonal() or np.inf)
        return input_gap(Architecture.of(self._kernel), self.X, shares), at_output

    def spread_ratio(self) -> float:
        """Return the largest spread of a column over the median one; 1 for sparse rows."""
        if sparse.issparse(self.X):
            return 1.0
        spread = describe(self.X, self._shares, self.X).spread / self._kernel.length_scale
        return float(spread.max() / np.median(spread[spread > 0])) if spread.any() else 1.0

    def _scaled(self) -> tuple[ConjugateKernel, Observations]:
        if sparse.issparse(self.X):
            sample = self._sample.with_rows(in_unit_range)
        else:
            sample = self._sample.with_rows(describe(self.X, self._shares, self.X).standardise)
        norm = typical_norm(sample.problem.X, self._shares)
        scale = Architecture.of(self._kernel).unit_length_scale(norm, self.X.shape[1])
        return clone(self._kernel).set_params(length_scale=scale), sample

    def _held_out_errors(self, kernel: ConjugateKernel, sample: Observations) -> Array:
        held_out = LeaveOneOut(_centred(kernel(sample.problem.X)), sample)
        predictions = self._unit * held_out.predictions(held_out.best_alphas(per_output=False))
        return np.average([self.errors(p) for p in predictions], axis=0, weights=held_out.weights)


def _centred(gram: Array) -> Array:
    """Take the mean out of a Gram matrix, so that alpha is measured against what little varies."""
    floor = _ROUNDING * len(gram) * gram.max()
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    return gram + floor * np.eye(len(gram))
