"""The recursion on covariances, for a tile of row pairs.

C(p, q) is the covariance of node p on one row with node q on the other, and N = C + Θ the same for
the tangent kernel. Inputs have C = N = ⟨xᵖ, y^q⟩. An operation is its map L, and a layer goes on:

    Z = (1 − β)·L(C) + β·B                T = (1 − β)·L(N) + β·B
    Z ← γ·Z′ + (1 − γ)·Z                  T ← γ·T′ + (1 − γ)·T           under a skip
    C = E σ(u)σ(v)                        N = C + T·E σ′(u)σ′(v)

B is 1, but the identity for an unshared convolution, and (u, v) is normal with the covariances Z.
Arrays have the shape (pairs on the first axis, pairs on the second, pairs of rows).
"""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np

from ..._base.threads import checkpoint
from ..._base.types import Array
from ...skeleton.activations.duals import PiecewiseLinearDual
from ...skeleton.activations.moments import correlation, moments
from ...skeleton.architecture import Architecture
from ..loops import Loops, Places
from .plan import Band, Segment
from .steps import Step

#: C, and N for the tangent kernel; or Z and T.
Covariances = list[Array]

#: For each step that needs them, √Z(p, p) in the shape (height, width, rows).
Deviations = dict[int, Array]

#: Maps a band of each axis to the state at a segment's source.
Reader = Callable[[Band, Band], Covariances]


class Recursion:
    """Takes each row of `left` with each of `right`, or with itself if `right` is None."""

    def __init__(
        self,
        architecture: Architecture,
        loops: Loops,
        lanes: tuple[int, int],
        left: Deviations,
        right: Deviations | None,
    ) -> None:
        self._architecture, self._loops, self._lanes = architecture, loops, lanes
        self._left, self._right = left, right
        self._per_lane: dict[int, tuple[Array, Array]] = {}

    def run(self, segments: list[Segment], source: Reader, n_states: int) -> Covariances:
        """Return the state at the output, and note in `left` any deviations that it lacks."""
        for segment in segments:
            if segment.diagonal:
                self._run_block(segment, source, *segment.diagonal)
            result = list(np.zeros((n_states, *segment.shape, self._lanes[0] * self._lanes[1])))
            for rows, columns in product(*segment.bands):
                state = self._run_block(segment, source, rows, columns)
                for total, part in zip(result, state, strict=True):
                    self._loops.add_mix(
                        rows.pool, columns.pool, part, total, rows.writes, columns.writes
                    )
            source = partial(_read, result)
        return result

    def note_deviations(self, k: int, Z: Array) -> None:
        """Keep the deviations of step k, from the first block that reaches it."""
        self._left[k] = np.sqrt(np.maximum(Z, 0))

    def to_lanes(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Repeat the last axis of two arrays, from one entry per row to one per pair of rows."""
        x, y = np.ascontiguousarray(x), np.ascontiguousarray(y)
        if self._right is None:
            return x, x
        return np.repeat(x, self._lanes[1], axis=-1), np.tile(y, self._lanes[0])

    def _run_block(
        self, segment: Segment, source: Reader, rows: Band, columns: Band
    ) -> Covariances:
        state = source(rows, columns)
        values = {segment.source: (state, state)}
        for k, step in segment.steps.items():
            checkpoint()
            places = Places(*rows.pairs[k], *columns.pairs[k])
            state = before = self.linear(step, values, rows.maps[k], columns.maps[k], places)
            if step.needs_variances and state[0].size:
                if k not in self._left:
                    self.note_deviations(k, state[0])
                state = self._nonlinear(k, step, state, places)
            values[k] = before, state
            for read in segment.frees[k]:
                del values[read]
        return state

    def linear(
        self,
        step: Step,
        values: dict[int, tuple[Covariances, Covariances]],
        row_maps: list[Array],
        column_maps: list[Array],
        places: Places,
    ) -> Covariances:
        """Return Z and T of a step, from the values before and after each earlier step's σ."""
        beta = 0.0 if step.layer is None else self._architecture.biases[step.layer]
        state: Covariances = []
        for term, A, B in zip(step.terms, row_maps, column_maps, strict=True):
            before, after = values[term.reads]
            read, weight = (before, term.share) if term.skip else (after, term.share * (1 - beta))
            mixed = [self._loops.mix(A, B, part, weight) for part in read]
            state = list(map(np.add, state, mixed, state)) if state else mixed
        if beta and step.layer is not None:
            shared = self._architecture.wiring.layers[step.layer].shared
            bias = beta * step.terms[0].share * (1 if shared else places.equal[:, :, None])
            for part in state:
                part += bias
        return state

    def _nonlinear(self, k: int, step: Step, state: Covariances, places: Places) -> Covariances:
        left = self._left[k]
        right = left if self._right is None else self._right[k]
        sigma = None if step.layer is None else self._architecture.sigmas[step.layer]
        if sigma is not None and isinstance(sigma.shape.dual, PiecewiseLinearDual):
            if k not in self._per_lane:
                self._per_lane[k] = self.to_lanes(left, right)
            return self._loops.bend(state, *self._per_lane[k], places, sigma.shape.dual.bend)
        s, t = places.pick(left, right)
        s, t = s[..., None], t[..., None] if self._right is None else t[:, :, None]
        Z, *tangent = (part.reshape(*part.shape[:2], *self._lanes) for part in state)
        if sigma is None:
            scale = s * t
            result = [correlation(Z, scale)]
            result += [N / np.where(scale > 0, scale, np.inf) for N in tangent]
        else:
            value, slope = moments(sigma, Z, s, t)
            result = [value, *(value + T * slope for T in tangent)]
        return [np.ascontiguousarray(part).reshape(state[0].shape) for part in result]


def _read(stored: Covariances, rows: Band, columns: Band) -> Covariances:
    return [part[rows.reads[:, None], columns.reads] for part in stored]
