"""The (r, k)-fold realisation of a skeleton (Definition 2): W₀, forward and backward."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import linalg

from ..._base.inputs import dense, numbers_per_row
from ..._base.memory import keep_freed_pages, require_memory, slices
from ..._base.threads import one_blas_thread
from ..._base.types import Array, Matrix
from ...skeleton.architecture import Architecture
from ...skeleton.layers import INPUTS
from .blas import product, product_with_transpose
from .interface import Network
from .layers import Deltas, Group, realise_layer
from .operations import Operations
from .parameters import FlatParameters, Gradient, Parameters, Slot
from .parametrizations import PARAMETRIZATIONS
from .widths import layer_widths

#: Rows are taken in blocks whose values come to about this many numbers.
_BLOCK = 2**19

#: Up to this many multiplications per layer and row, BLAS's threads gain little. Without them the
#: rounding, and so the model, is the same to the last bit in any worker.
_THREADED_WORK = 2**18

#: In a step, a sparse row costs at least as much as so many dense numbers for each that it stores,
#: and as if it stored so many more. That is for a narrow network: a wide one gains sooner.
_SPARSE_COST, _SPARSE_OVERHEAD = 12, 8

#: The number of the prediction layer's slot.
_PREDICTION = 0

#: A neuron whose range is under this share of its layer's widest is dead or saturated.
_LIFELESS = 1e-4


class Realisation(Network):
    """The network of an architecture, for given widths and rows of `n_features`.

    If it is `frozen`, only its prediction layer has a gradient.
    """

    def __init__(
        self,
        architecture: Architecture,
        width: Any,
        n_features: int,
        parametrization: str = "paper",
        frozen: bool = False,
    ) -> None:
        self.architecture, self.frozen, wiring = architecture, frozen, architecture.wiring
        self.widths = layer_widths(architecture, width)
        self.embedding = architecture.embedder(n_features)
        groups = {INPUTS: Group(self.embedding.offsets, 1, 1.0)}
        for i, (r, activation) in enumerate(zip(self.widths, architecture.sigmas, strict=True)):
            groups[i] = Group(r * np.arange(wiring.layers[i].n_nodes + 1), r, 1 / activation.norm)
        self._operations = {i: Operations(wiring.after(i), groups[i]) for i, _ in wiring.operations}
        groups |= {i: operations.result for i, operations in self._operations.items()}
        self._skips = {i: layer.skip for i, layer in enumerate(wiring.layers) if layer.skip}
        self._skipped_to = {skip.layer for skip in self._skips.values()}
        self._linears = [
            realise_layer(layer, groups, r)
            for layer, r in zip(wiring.layers, self.widths, strict=True)
        ]
        self._gains = {i: a.gain * groups[i].scale for i, a in enumerate(architecture.sigmas)}
        self._order, self._output = wiring.order, wiring.output
        self._scale = groups[wiring.output].scale
        #: r of the representation layer.
        self.n_components = self.widths[wiring.output]
        #: The numbers in a row's representation: r, times the positions that `flatten` joined.
        self.n_columns = int(groups[wiring.output].offsets[-1])
        self.parametrization = PARAMETRIZATIONS[parametrization](
            self.n_components, max(self.widths)
        )
        self.most_inputs = max(self.n_components, *(linear.fan_in for linear in self._linears))
        self._size = sum(linear.size for linear in self._linears)
        counts = [
            len(a.slots) + (beta > 0)
            for a, beta in zip(self._linears, architecture.biases, strict=True)
        ]
        self._first_slots = list(accumulate(counts, initial=_PREDICTION + 1))
        keep_freed_pages()

    def slots(self, norm_penalty: float, weight_decay: float) -> list[Slot]:
        n_layers, (step, prediction_step, _) = len(self._linears), self.parametrization
        decay = 2 * norm_penalty * self.n_components + weight_decay
        slots = [Slot(n_layers, slice(None), prediction_step, decay)]
        for i, (linear, beta) in enumerate(
            zip(self._linears, self.architecture.biases, strict=True)
        ):
            slots += [Slot(i, rows, step((1 - beta) * v), weight_decay) for rows, v in linear.slots]
            slots += [Slot(n_layers + 1 + i, slice(None), step(beta))] * (beta > 0)
        return slots

    def penalties(
        self, parameters: Parameters, norm_penalty: float, weight_decay: float
    ) -> tuple[float, float]:
        def times_squares(factor: float, arrays: list[Array]) -> float:
            return factor * sum(float(np.square(a).sum()) for a in arrays) if factor else 0.0

        coefs = parameters.coefs
        return (
            times_squares(norm_penalty * self.n_components, coefs[-1:]),
            times_squares(weight_decay / 2, coefs[-1:] if self.frozen else coefs),
        )

    def curvature(self, squared_norm: float, zero_prediction: bool) -> float:
        # Per unit of its step, the prediction layer is r times as curved as the kernel, and a
        # hidden layer about fan-in·‖W_pred‖² times, where ‖W_pred‖² = ‖h‖²/r.
        r, (step, prediction_step, variance) = self.n_components, self.parametrization
        prediction = squared_norm / r + r * variance * (not zero_prediction)
        hidden = sum(linear.fan_in * step(1 / linear.fan_in) for linear in self._linears)
        return r * prediction_step + (not self.frozen) * hidden * prediction

    def kernel_spectrum(
        self, parameters: Parameters, X: Matrix, rows: Array, shares: Array
    ) -> Array:
        features = self.outputs(parameters, X[rows], predict=False).astype(np.float64)
        features *= np.sqrt(shares / self.n_components)[:, None]
        with one_blas_thread():
            tall = len(features) > features.shape[1]
            return linalg.eigvalsh(features.T @ features if tall else features @ features.T)

    def live_neurons(self, parameters: Parameters, X: Matrix) -> Array:
        tape: list[Any] = []
        X = X[: self._rows_at_once(X)]
        self.represent(parameters, self.embed(X, parameters.dtype), tape)
        ranges = [np.ptp(value.reshape(-1, self.widths[i]), axis=0) for i, _, _, value, _ in tape]
        return np.array([np.count_nonzero(each > _LIFELESS * each.max()) for each in ranges])

    def require_memory(self, dtype: Any, n_outputs: int, copies: int, batch_size: int) -> None:
        """Refuse a network of which `copies` of the weights and one batch do not fit."""
        n_parameters = sum(math.prod(shape) for shape in self._shapes(n_outputs))
        require_memory(
            np.dtype(dtype).itemsize * (copies * n_parameters + 4 * batch_size * self._size),
            f"A network of width {max(self.widths):,} with {n_parameters:,} weights",
            "Pass a smaller width or batch_size, or use ConjugateKernel for infinite width.",
        )

    def initialise(
        self, seed: int, dtype: Any, n_outputs: int, zero_prediction: bool
    ) -> FlatParameters:
        """Return W₀. Its hidden layers depend on the seed and the architecture alone."""
        rng, shapes = np.random.default_rng(seed), self._shapes(n_outputs)
        parameters = FlatParameters(shapes, np.zeros(sum(map(math.prod, shapes)), dtype))
        for i, (linear, beta) in enumerate(
            zip(self._linears, self.architecture.biases, strict=True)
        ):
            coefs, intercepts = parameters.coefs[i], parameters.intercepts[i]
            deviations = np.sqrt((1 - beta) * linear.variances())
            np.multiply(rng.standard_normal(coefs.shape), deviations, out=coefs)
            intercepts += math.sqrt(beta) * rng.standard_normal(intercepts.shape)
        if not zero_prediction:
            deviation = math.sqrt(self.parametrization.prediction_variance)
            parameters.coefs[-1] += rng.normal(0, deviation, parameters.coefs[-1].shape)
        return parameters

    def embed(self, X: Matrix, dtype: Any) -> Matrix:
        """Return the input neurons' values."""
        return self.embedding(X).astype(dtype, copy=False)

    def inputs(self, X: Matrix, rows: Array, dtype: Any) -> Matrix:
        chosen = X[rows]
        if _faster_dense(X) and math.prod(chosen.shape) <= 4 * _BLOCK:  # A batch may be larger.
            chosen = dense(chosen)
        return self.embed(chosen, dtype)

    def scores(self, parameters: Parameters, X: Matrix, rows: Array) -> Array:
        return self.outputs(parameters, X[rows], predict=True)

    def rows_per_block(self, X: Matrix) -> int:
        numbers = X.shape[1] if _faster_dense(X) else numbers_per_row(X)
        return max(_BLOCK // (numbers + 64), 16)

    def threads(self) -> AbstractContextManager[Any]:
        work = max(linear.work for linear in self._linears)
        return one_blas_thread() if work <= _THREADED_WORK else nullcontext()

    def represent(
        self, parameters: Parameters, inputs: Matrix, tape: list[Any] | None = None
    ) -> Array:
        """Return the last layer's unscaled values, noting on the `tape` what `backward` needs."""
        if INPUTS in self._operations:
            inputs = self._operations[INPUTS].forward(inputs)[0]
        values, architecture, earlier = {INPUTS: inputs}, self.architecture, dict[int, Array]()
        for i in self._order:
            sigma, intercepts = architecture.sigmas[i], parameters.intercepts[i]
            z, read = self._linears[i].forward(values, parameters.coefs[i])
            if architecture.biases[i]:
                z.reshape(-1, *intercepts.shape)[...] += intercepts
            if skip := self._skips.get(i):
                z *= math.sqrt(1 - skip.fraction)
                z += math.sqrt(skip.fraction) * earlier[skip.layer]
            if i in self._skipped_to:
                earlier[i] = z.copy()
            if sigma.gain != 1:
                z *= sigma.gain
            value = sigma.shape.function(z)
            operations = self._operations.get(i)
            values[i], pullbacks = operations.forward(value) if operations else (value, [])
            if tape is not None:
                tape.append((i, read, z, value, pullbacks))
        return values[self._output]

    def forward(self, parameters: Parameters, inputs: Matrix) -> tuple[Array, list[Any]]:
        tape: list[Any] = []
        top = self.represent(parameters, inputs, tape)
        return product(top, parameters.coefs[-1], self._scale), [*tape, top]

    def backward(
        self, parameters: Parameters, tape: list[Any], by_score: Array
    ) -> Iterator[Gradient]:
        *layers, top = tape
        coefs, deltas, skipped = parameters.coefs, Deltas(self._gains), Deltas({})
        if not self.frozen:
            gain = self._gains[self._output]
            deltas[self._output] = product_with_transpose(by_score, coefs[-1], gain)
        yield Gradient(_PREDICTION, self._scale, top, by_score)
        for i, read, z, value, pullbacks in () if self.frozen else reversed(layers):
            delta, derivative = deltas.pop(i), self.architecture.sigmas[i].shape.derivative
            assert derivative is not None
            for pullback in pullbacks:
                delta = pullback(delta)
            delta *= derivative(z, value)
            if i in skipped:
                delta += skipped.pop(i)
            if skip := self._skips.get(i):
                skipped.add(skip.layer, math.sqrt(skip.fraction) * delta)
                delta *= math.sqrt(1 - skip.fraction)
            slot, linear = self._first_slots[i], self._linears[i]
            yield from linear.backward(delta, read, coefs[i], deltas, slot)
            if self.architecture.biases[i]:
                by_bias = delta.reshape(-1, *linear.shapes[1])
                yield Gradient(slot + len(linear.slots), 1.0, None, by_bias)

    def outputs(self, parameters: Parameters, X: Matrix, predict: bool) -> Array:
        """Return R_x(W) for each row, or the scores if `predict`, computed in blocks."""
        dtype = parameters.dtype
        shape = (X.shape[0], parameters.coefs[-1].shape[1] if predict else self.n_columns)
        remedy = "Pass fewer rows at a time."
        require_memory(math.prod(shape) * dtype.itemsize, f"A result of shape {shape}", remedy)
        result, size = np.empty(shape, dtype), self._rows_at_once(X)
        with self.threads():
            for rows in slices(X.shape[0], size):
                top = self.represent(parameters, self.embed(X[rows], dtype))
                if predict:
                    result[rows] = product(top, parameters.coefs[-1], self._scale)
                else:
                    np.multiply(top, self._scale, out=result[rows])
        return result

    def numbers_per_gradient(self) -> int:
        """Return how many numbers one row's own gradients take, where they are not factors."""
        return self._size + max(linear.gradient_size for linear in self._linears)

    def _rows_at_once(self, X: Matrix) -> int:
        """Return how many rows to send through the layers at a time."""
        # A weight should serve 16 products for each time that it is fetched.
        uses = min(linear.uses for linear in self._linears)
        return max(_BLOCK // (numbers_per_row(X) + max(self._size, 64)), -(-16 // uses))

    def _shapes(self, n_outputs: int) -> list[tuple[int, ...]]:
        coefs, intercepts = zip(*(linear.shapes for linear in self._linears), strict=True)
        return [*coefs, (self.n_columns, n_outputs), *intercepts, (n_outputs,)]


def _faster_dense(X: Matrix) -> bool:
    """Return whether steps on these rows are faster on a dense block of them."""
    return X.shape[1] <= _SPARSE_COST * (numbers_per_row(X) + _SPARSE_OVERHEAD)
