"""A network's errors beside those of kernel ridge with its own kernel, on a small sample.

Only a rival tells a network that failed from a task that is noise. Of the 54 runs over activations
and scales in the tests, 10 fail. This finds them all, where a look at the rows alone finds 4.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from ..._base.targets import LabelCode
from ..._base.types import Array, Matrix
from ...kernel.cost import estimate_seconds
from ...kernel.kernels import ConjugateKernel
from ...skeleton.architecture import Architecture
from ...tuning.columns import describe
from ...tuning.sample import draw, observe
from ...tuning.scaler_check import TRIAL_ROWS, behind_a_scaler, held_out_errors, is_clear
from .batches import Examples

#: A trial takes fewer rows, down to so many, if their kernel's estimated time would exceed this.
_LEAST_ROWS, _SECONDS = 100, 0.4

#: A network is far worse if it clearly keeps this much more of a constant's error than the kernel
#: does on rows left out.
_FAR = 0.07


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
    n_rows = int(min(TRIAL_ROWS, math.sqrt(_SECONDS / seconds) if seconds else TRIAL_ROWS))
    # A series may refuse the rows that the network takes.
    sure = all(sigma.shape.dual or sigma.shape.moments for sigma in architecture.sigmas)
    if n_rows < _LEAST_ROWS or (not architecture.on_spheres and not sure):
        return ConjugateKernel(), TRIAL_ROWS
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
        X, targets = data.X[data.rows], targets / self._unit
        seen = observe(X, targets, weights, isinstance(data.code, LabelCode))
        self._sample = sample = draw(X, seen, len(data), seed=0)
        self.X, self._targets = sample.X, sample.targets
        self._shares: Any = sample.masses / len(sample)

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
            rival = self._kernel, self._sample
            theirs = held_out_errors(
                *behind_a_scaler(*rival) if scaled else rival,
                lambda outputs: self.errors(self._unit * outputs),
            )
            if is_clear((ours - theirs) / baseline, self._sample, _FAR, standard_errors=2):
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
