"""The (r, k)-fold realisation of a skeleton (Definition 2): W₀, forward and backward."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np

from .._base.checks import check_int, one_or_each
from .._base.inputs import numbers_per_row
from .._base.memory import keep_freed_pages, require_memory, slices
from .._base.threads import one_blas_thread
from .._base.types import Array, Matrix
from ..skeleton.architecture import Architecture
from ..skeleton.layers import INPUTS, Dense, Layer
from .blas import add_outer, product, product_with_transpose
from .layers import ConvLinear, Deltas, DenseLinear, Group

#: Rows are taken in blocks whose values come to about this many numbers.
_BLOCK = 2**19

#: Up to this many multiplications per layer and row, BLAS's threads gain little. Without them the
#: rounding, and so the model, is the same to the last bit in any worker.
_THREADED_WORK = 2**18


class Weights:
    """A network's `coefs` and `intercepts`, as views of one `flat` vector."""

    def __init__(self, shapes: Sequence[tuple[int, ...]], flat: Array) -> None:
        self.shapes, self.flat = shapes, flat
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        views = [a.reshape(shape) for a, shape in zip(np.split(flat, ends), shapes, strict=False)]
        self.coefs, self.intercepts = views[: len(shapes) // 2], views[len(shapes) // 2 :]

    @classmethod
    def pack(cls, coefs: Sequence[Array], intercepts: Sequence[Array]) -> Weights:
        """Return a copy of separate arrays."""
        arrays = [*coefs, *intercepts]
        return cls([a.shape for a in arrays], np.concatenate([a.ravel() for a in arrays]))

    def copy(self) -> Weights:
        """Return an independent copy."""
        return Weights(self.shapes, self.flat.copy())


class Realisation:
    """The network of an architecture, for given widths and rows of `n_features`."""

    def __init__(self, architecture: Architecture, width: Any, n_features: int) -> None:
        self.architecture, wiring = architecture, architecture.wiring
        self.widths = layer_widths(architecture, width)
        self.embedding = architecture.embedder(n_features)
        groups = {INPUTS: Group(self.embedding.offsets, 1, 1.0)}
        for i, (r, activation) in enumerate(zip(self.widths, architecture.sigmas, strict=True)):
            groups[i] = Group(r * np.arange(wiring.size(i) + 1), r, 1 / activation.norm)
        self._linears = [
            DenseLinear(layer, groups, r)
            if isinstance(layer, Dense)
            else ConvLinear(layer, groups, r)
            for layer, r in zip(wiring.layers, self.widths, strict=True)
        ]
        self._gains = {i: a.gain * groups[i].scale for i, a in enumerate(architecture.sigmas)}
        self._order, self._output = wiring.order, wiring.output
        self._scale = groups[wiring.output].scale
        #: r of the representation layer.
        self.n_components = self.widths[wiring.output]
        #: The expected squared norm of what a node reads, summed over the layers.
        self.fan_in = sum(linear.fan_in for linear in self._linears)
        self._size = sum(linear.size for linear in self._linears)
        keep_freed_pages()

    def require_memory(self, dtype: Any, n_outputs: int, copies: int, batch_size: int) -> None:
        """Refuse a network of which `copies` of the weights and one batch do not fit."""
        n_weights = sum(math.prod(shape) for shape in self._shapes(n_outputs))
        require_memory(
            np.dtype(dtype).itemsize * (copies * n_weights + 4 * batch_size * self._size),
            f"A network of width {max(self.widths):,} with {n_weights:,} weights",
            "Pass a smaller width or batch_size, or use ConjugateKernel for infinite width.",
        )

    def initialise(self, seed: int, dtype: Any, n_outputs: int, zero_prediction: bool) -> Weights:
        """Return W₀. Its hidden layers depend on the seed and the architecture alone."""
        rng, shapes = np.random.default_rng(seed), self._shapes(n_outputs)
        weights = Weights(shapes, np.zeros(sum(map(math.prod, shapes)), dtype))
        for i, (linear, beta) in enumerate(
            zip(self._linears, self.architecture.biases, strict=True)
        ):
            coefs, intercepts = weights.coefs[i], weights.intercepts[i]
            deviations = np.sqrt((1 - beta) * linear.variances())
            np.multiply(rng.standard_normal(coefs.shape), deviations, out=coefs)
            intercepts += math.sqrt(beta) * rng.standard_normal(intercepts.shape)
        if not zero_prediction:
            weights.coefs[-1] += rng.normal(0, self.n_components**-0.5, weights.coefs[-1].shape)
        return weights

    def embed(self, X: Matrix, dtype: Any) -> Matrix:
        """Return the input neurons' values."""
        return self.embedding(X).astype(dtype, copy=False)

    def rows_per_block(self, X: Matrix, forward: bool = True) -> int:
        """Return how many rows to embed, and perhaps to send `forward`, at a time."""
        return max(_BLOCK // (numbers_per_row(X) + max(forward * self._size, 64)), 16)

    def threads(self) -> AbstractContextManager[Any]:
        """Return the context in which to run this network."""
        work = max(linear.work for linear in self._linears)
        return one_blas_thread() if work <= _THREADED_WORK else nullcontext()

    def forward(
        self,
        coefs: Sequence[Array],
        intercepts: Sequence[Array],
        inputs: Matrix,
        tape: list[Any] | None = None,
    ) -> Array:
        """Return the last layer's unscaled values, noting on the `tape` what `step` needs."""
        values, architecture = {INPUTS: inputs}, self.architecture
        for i in self._order:
            activation = architecture.sigmas[i]
            z, read = self._linears[i].forward(values, coefs[i])
            if architecture.biases[i]:
                z.reshape(-1, *intercepts[i].shape)[...] += intercepts[i]
            if activation.gain != 1:
                z *= activation.gain
            values[i] = activation.shape.function(z)
            if tape is not None:
                tape.append((i, read, z, values[i]))
        return values[self._output]

    def step(
        self,
        weights: Weights,
        inputs: Matrix,
        gradient: Callable[[Array], Array],
        rate: float,
        decay: float = 0.0,
        hidden: bool = True,
    ) -> Array:
        """Take one step of Algorithm 1 in place, and return the scores from before it.

        `gradient` maps the scores to ∂loss/∂scores. The prediction layer also shrinks by the share
        `decay`, and the other layers move only if `hidden`.
        """
        tape: list[Any] = []
        coefs, biases = weights.coefs, self.architecture.biases
        top = self.forward(coefs, weights.intercepts, inputs, tape)
        scores = product(top, coefs[-1], self._scale)
        by_score, deltas = gradient(scores), Deltas(self._gains)
        if hidden:
            gain = self._gains[self._output]
            deltas[self._output] = product_with_transpose(by_score, coefs[-1], gain)
        if decay:
            coefs[-1] *= 1 - decay
        add_outer(coefs[-1], -rate * self._scale, top, by_score)
        for i, read, z, value in reversed(tape) if hidden else ():
            delta, shape = deltas.pop(i), self.architecture.sigmas[i].shape
            assert shape.derivative is not None
            delta *= shape.derivative(z, value)
            self._linears[i].backward(delta, read, coefs[i], rate, deltas)
            if biases[i]:
                intercepts = weights.intercepts[i]
                intercepts -= rate * delta.reshape(-1, *intercepts.shape).sum(axis=0)
        return scores

    def outputs(
        self,
        coefs: Sequence[Array],
        intercepts: Sequence[Array],
        X: Matrix,
        prediction: Array | None = None,
    ) -> Array:
        """Return R_x(W) for each row, or its product with `prediction`, computed in blocks."""
        dtype = coefs[0].dtype
        shape = (X.shape[0], self.n_components if prediction is None else prediction.shape[1])
        remedy = "Pass fewer rows at a time."
        require_memory(math.prod(shape) * dtype.itemsize, f"A result of shape {shape}", remedy)
        result, size = np.empty(shape, dtype), self.rows_per_block(X)
        with self.threads():
            for rows in slices(X.shape[0], size):
                top = self.forward(coefs, intercepts, self.embed(X[rows], dtype))
                if prediction is None:
                    np.multiply(top, self._scale, out=result[rows])
                else:
                    result[rows] = product(top, prediction, self._scale)
        return result

    def _shapes(self, n_outputs: int) -> list[tuple[int, ...]]:
        coefs, intercepts = zip(*(linear.shapes for linear in self._linears), strict=True)
        return [*coefs, (self.n_components, n_outputs), *intercepts, (n_outputs,)]


def layer_widths(architecture: Architecture, width: Any) -> tuple[int, ...]:
    """Return the width of each layer.

    Algorithm 1 hardly moves a dense layer that reads the inputs, so under "auto" that is wide
    enough to lose little of them. The layers that learn are narrow, which is faster.
    """
    layers = architecture.wiring.layers
    if isinstance(width, str) and width == "auto":
        return tuple(map(_automatic_width, layers))
    return one_or_each(
        "width", width, len(layers), "layer", partial(check_int, "width", high=2**31)
    )


def _automatic_width(layer: Layer) -> int:
    if not isinstance(layer, Dense):
        return 32
    return 768 if all(source.group == INPUTS for source in layer.sources) else 64
