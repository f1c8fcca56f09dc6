"""The least mean loss over the ball ‖h‖ ≤ M, with a certificate.

With √W·K·√W = UΛUᵀ, the functions that matter are h = Φv on the rows, where Φ = W^(-1/2)·U·√Λ and
‖h‖ = ‖v‖. ADMM alternates between the loss's prox, row by row, and least squares within the ball,
which is diagonal in that basis. So its pace hardly depends on the conditioning of K.

The certificate is convexity. For any scores z with subgradient g, and every h in the ball,

    mean ℓ(h) ≥ mean [ℓ(z) − ⟨g, z⟩] − M·‖ΦᵀWg‖.
"""

import math
from dataclasses import dataclass

import numpy as np

from .._base.spectrum import Spectrum, weighted
from .._base.types import Array
from ..losses import Loss, ProximalLoss

_CHECK_EVERY = 10  # A certificate costs about as much as a step.
_RELAXATION = 1.7  # ADMM converges for any below 2, and is usually faster above 1.

#: A matched norm's loss is found to this share of its room, and no finer than this of the zero
#: function's loss. Losses within the last share of each other differ by rounding.
_PRECISION, _FINEST, _ROUNDING = 1e-3, 1e-7, 1e-12

#: A larger norm needs eigenvalues that float64 does not resolve, so it counts as infinite.
_LARGEST_NORM = 1e8

_NEWTON_STEPS = 100  # Only a safeguard.


@dataclass(frozen=True)
class Floor:
    """A certified lower bound on the least loss: offset − slope·M, for every M."""

    offset: float = 0.0
    slope: float = 0.0

    def at(self, bound: float) -> float:
        """Return the bound for one M."""
        return self.offset - self.slope * bound


@dataclass(frozen=True)
class Solution:
    """A function in the ball: its dual coefficients, norm and loss, and how far from the best."""

    coef: Array
    norm: float
    loss: float
    gap: float
    n_iter: int


class Ball:
    """One data set and loss, to be solved for any number of bounds. Weights must be positive."""

    def __init__(self, gram: Array, weights: Array, targets: Array, loss: Loss) -> None:
        self._weights, self._targets, self._loss = weights / weights.sum(), targets, loss
        self._spectrum = Spectrum.of(weighted(gram, self._weights)).resolved()
        self._values = self._spectrum.values
        self._roots = np.sqrt(self._weights)[:, None]
        # ADMM's state, kept from one bound to the next: scores, their subgradient, the step.
        self._z, self._slope, self._step = np.zeros_like(targets), np.zeros_like(targets), 0.0
        self._last_bound = 0.0

    def solve(self, bound: float, tol: float, max_iter: int) -> Solution:
        """Return a function within `tol` of the best in the ball, or the best after `max_iter`."""
        v, loss, floor, n_iter = self._minimise(bound, tol, max_iter)
        coef = self._roots * self._spectrum.expand(v / np.sqrt(self._values))
        return Solution(coef, _norm(v), loss, max(loss - floor.at(bound), 0), n_iter)

    def matched_norm(self, target: float, max_iter: int) -> float:
        """Return the least ‖h‖ whose loss is at most `target`, to about a part in a thousand.

        The least loss is convex in M, so Newton's method on the floors rises to the answer.
        """
        zero = np.zeros_like(self._targets)
        loss = self._mean(zero)
        if loss <= target + _ROUNDING * loss:
            return 0.0
        slack = max(_PRECISION * min(target, loss - target), _FINEST * loss)
        bound, floor = 0.0, self._floor(zero, self._loss.gradient(zero, self._targets))
        for _ in range(_NEWTON_STEPS):
            if floor.at(bound) <= target:  # The solver's precision is spent.
                break
            if floor.slope * _LARGEST_NORM < floor.offset - target:
                return math.inf
            bound = (floor.offset - target) / floor.slope
            _, loss, floor, _ = self._minimise(bound, slack, max_iter, target)
            if loss <= target + 2 * slack:
                return max(bound, (floor.offset - target) / floor.slope if floor.slope else 0)
        return bound

    def match(self, target: float, tol: float, max_iter: int) -> tuple[float, Array]:
        """Return the matched norm, and the dual coefficients of the best function within it.

        If the norm is infinite, they are those of the closest fit that its search reached.
        """
        self._last_bound = 0.0
        norm = self.matched_norm(target, max_iter)
        bound = norm if norm < math.inf else self._last_bound
        return norm, self.solve(bound, tol, max_iter).coef if bound else np.zeros_like(self._z)

    def _minimise(
        self, bound: float, tol: float, max_iter: int, target: float = math.inf
    ) -> tuple[Array, float, Floor, int]:
        """Stop at a gap of `tol`, or of a tenth of the certified distance above `target`."""
        self._last_bound = bound
        if not isinstance(self._loss, ProximalLoss):
            return self._least_squares(bound)
        z, slope, step = self._z, self._slope, self._step or bound
        best, least, floor = np.zeros((len(self._values), z.shape[1])), math.inf, Floor()
        for n_iter in range(1, max_iter + 1):
            v, _ = self._nearest(z - step * slope, bound)
            scores, before = self._scores(v), z
            centre = z + _RELAXATION * (scores - z) + step * slope
            z, slope = self._loss.prox(centre, self._targets, step, z)
            if n_iter % _CHECK_EVERY and n_iter < max_iter:
                continue
            if (loss := self._mean(scores)) < least:
                best, least = v, loss
            floor = max(floor, self._floor(z, slope), key=lambda f: f.at(bound))
            if least - floor.at(bound) <= max(tol, (floor.at(bound) - target) / 10):
                break
            step *= self._rebalance(scores, z, before, step * slope, n_iter)
        self._z, self._slope, self._step = z, slope, step
        return best, least, floor, n_iter

    def _rebalance(self, scores: Array, z: Array, before: Array, dual: Array, n_iter: int) -> float:
        """Return the factor on the step that evens out ADMM's two relative residuals."""
        sizes = [_norm(self._roots * a) + 1e-300 for a in (scores - z, z, z - before, dual)]
        limit = 1 + 300 / (n_iter + 50)  # Ever smaller changes, so that ADMM converges.
        return min(max(math.sqrt(sizes[2] / sizes[3] * sizes[1] / sizes[0]), 1 / limit), limit)

    def _least_squares(self, bound: float) -> tuple[Array, float, Floor, int]:
        v, penalty = self._nearest(self._targets, bound)
        loss, norm = self._mean(self._scores(v)), _norm(v)
        # At the optimum ΦᵀWg = −2·penalty·v, which spares the floor any rounding in g.
        return v, loss, Floor(loss + 2 * penalty * norm**2, 2 * penalty * norm), 1

    def _nearest(self, scores: Array, bound: float) -> tuple[Array, float]:
        """Return the v in the ball with Φv nearest to `scores`, and the multiplier of its bound."""
        pulled = self._pull(scores)
        squares, penalty = np.einsum("ij,ij->i", pulled, pulled)[:, None], 0.0
        # Newton's method on 1/‖v‖, which is concave in the multiplier.
        for _ in range(_NEWTON_STEPS):
            shifted = self._values + penalty
            terms = squares / shifted**2
            norm = math.sqrt(terms.sum())
            if norm <= bound * (1 + 1e-13):
                break
            penalty += (norm / bound - 1) * norm**2 / (terms / shifted).sum()
        return pulled / shifted * (bound / max(norm, bound)), penalty

    def _scores(self, v: Array) -> Array:
        """Return Φv."""
        return self._spectrum.expand(np.sqrt(self._values) * v) / self._roots

    def _pull(self, scores: Array) -> Array:
        """Return ΦᵀW·scores."""
        return np.sqrt(self._values) * self._spectrum.project(self._roots * scores)

    def _mean(self, scores: Array) -> float:
        return self._loss.mean(scores, self._targets, self._weights)

    def _floor(self, z: Array, slope: Array) -> Floor:
        offset = self._mean(z) - self._weights @ np.einsum("ij,ij->i", slope, z)
        return Floor(float(offset), _norm(self._pull(slope)))


def _norm(array: Array) -> float:
    return float(np.linalg.norm(array))
