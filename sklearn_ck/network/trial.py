"""A network's errors beside those of kernel ridge with its own kernel, on a small sample."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone

from .._base.targets import LabelCode
from .._base.types import Array
from ..kernel.kernels import ConjugateKernel
from ..kernel.operator import operator_of
from ..kernel_class.ridge.columns import describe, in_unit_range, typical_norm
from ..kernel_class.ridge.leave_one_out import LeaveOneOut
from ..kernel_class.ridge.observations import Observations, observe
from ..kernel_class.ridge.problem import Problem
from ..skeleton.architecture import Architecture
from .examples import Examples

#: The sample's rows, and fewer if their pairs times the skeleton's nodes would exceed this.
_ROWS, _NODE_PAIRS = 400, 4e7

#: A network is far worse if it keeps this much more of a constant's error than the kernel does on
#: rows left out, and if that is this many standard errors.
_FAR, _STANDARD_ERRORS = 0.07, 2.0

#: The rounding in a kernel's entry.
_ROUNDING = 1e-13


class Verdict(NamedTuple):
    """The shares of a constant prediction's error that the network and the kernel keep."""

    ours: float
    theirs: float
    #: Whether the kernel needed scaled rows for that.
    scaled: bool


def affordable_rows(architecture: Architecture) -> int:
    """Return how many rows a trial can take."""
    nodes = architecture.skeleton.n_nodes if architecture.wiring.n_inputs > 1 else 1
    return min(_ROWS, math.isqrt(int(_NODE_PAIRS / nodes)))


class Trial:
    """Holds the distinct rows `X` of a sample."""

    def __init__(self, kernel: ConjugateKernel, data: Examples) -> None:
        self._kernel, self._code = kernel, data.code
        targets, weights = data.take(data.rows)
        self._unit = np.abs(targets).max() or 1.0  # Keeps the squares in range.
        problem = Problem(operator_of(kernel), data.X[data.rows], targets / self._unit, weights)
        self._sample = observe(problem, len(problem), np.random.RandomState(0))
        problem = self._sample.problem
        self.X, self._targets = problem.X, problem.targets
        self._shares = problem.weights / problem.weights.sum()

    def errors(self, scores: Array) -> Array:
        """Return each row's wrong labels, or its squared error."""
        scores = scores / self._unit
        if not isinstance(self._code, LabelCode):
            return np.square(scores - self._targets).sum(axis=1)
        wrong = self._code.decode(scores) != self._code.decode(self._targets)
        return wrong.reshape(len(scores), -1).sum(axis=1, dtype=float)

    def verdict(self, ours: Array) -> Verdict | None:
        """Return the two sides' errors if `ours` are far worse, on these rows or on scaled ones."""
        shares = self._shares
        constant = np.broadcast_to(self._unit * (shares @ self._targets), self._targets.shape)
        baseline = shares @ self.errors(constant)
        if not shares @ ours > _FAR * baseline > 0:
            return None
        for scaled in (False, True) if self._kernel.embedding != "none" else (False,):
            theirs = self._held_out_errors(
                *self._scaled() if scaled else (self._kernel, self._sample)
            )
            gain = shares @ (ours - theirs)
            error = np.linalg.norm(shares * (ours - theirs - gain))
            if gain > max(_FAR * baseline, _STANDARD_ERRORS * error):
                return Verdict(shares @ ours / baseline, shares @ theirs / baseline, scaled)
        return None

    def mean_gaps(self) -> tuple[float, float]:
        """Return the mean of 1 − ρ between two rows: at the input nodes, and at the output."""
        architecture = Architecture.of(self._kernel)
        centre = architecture.embedder(self.X.shape[1])(self.X).T @ self._shares
        at_output = self._shares @ self._kernel(self.X) @ self._shares
        return 1 - centre @ centre / architecture.wiring.n_inputs, 1 - at_output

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
            mean, spread, _ = describe(self.X, self._shares, self.X)
            sample = self._sample.with_rows(
                lambda X: (X - mean) / np.where(spread > 0, spread, np.inf)
            )
        norm = typical_norm(sample.problem.X, self._shares)
        n_inputs = Architecture.of(self._kernel).wiring.n_inputs
        return clone(self._kernel).set_params(length_scale=norm / math.sqrt(n_inputs)), sample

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
