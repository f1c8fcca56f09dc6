"""A tile's gradient with respect to the log hyperparameters, by running the recursion backwards."""

from collections.abc import Callable

import numpy as np

from .._base.inputs import dense
from .._base.types import Array, Matrix
from ..skeleton.architecture import Architecture
from ..skeleton.embedding import Embedding
from ..skeleton.layers import INPUTS
from .pairs import NEAR, Spheres, exact_inputs, gaps_below
from .recursion import Nodes, add_bias, walk


class GradientTiles:
    """Computes the kernel, then its gradient for the biases and for the length scales.

    `bias_groups` lists, for each free bias fraction, the layers that share it.
    """

    def __init__(
        self,
        architecture: Architecture,
        tangent: bool,
        embedding: Embedding,
        bias_groups: list[list[int]],
        n_scales: int,
    ) -> None:
        self._architecture, self._tangent, self._embedding = architecture, tangent, embedding
        self._bias_groups, self._n_scales = bias_groups, n_scales
        wiring = architecture.wiring
        per_pair = 4 * (wiring.n_inputs + wiring.n_nodes)
        self.n_pairs = min(2**14, 2**20 // (per_pair + (n_scales > 1) * embedding.columns.size))

    def __call__(self, X: Matrix, Y: Matrix) -> tuple[Array, Array]:
        """Return the kernel in shape (rows of X, rows of Y), and the gradient with a third axis."""
        x, y = Spheres.embed(self._embedding, X), Spheres.embed(self._embedding, Y)
        inputs = exact_inputs(x, y, gaps_below(x, y, NEAR), self._tangent)
        kernel, by_bias, by_input = _backward(self._architecture, inputs)
        shape = (len(x), len(y))
        gradient = np.zeros((len(self._bias_groups) + self._n_scales, *shape))
        for row, layers in zip(gradient, self._bias_groups, strict=False):
            for i in layers:
                row += by_bias[i].reshape(shape)
        below, by_input = inputs.below.reshape(-1, *shape), by_input.reshape(-1, *shape)
        if self._n_scales == 1:
            gradient[-1] = (by_input * self._by_common_scale(x, y, below)).sum(axis=0)
        elif self._n_scales:
            self._add_by_feature(gradient[len(self._bias_groups) :], X, Y, below, by_input)
        return kernel.reshape(shape), np.moveaxis(gradient, 0, 2)

    def _by_common_scale(self, x: Spheres, y: Spheres, below: Array) -> Array:
        """Return each input node's ∂ρ/∂log ℓ, which depends on the added coordinates alone."""
        a, b = _added_coordinates(x)[:, :, None], _added_coordinates(y)[:, None, :]
        if self._embedding.name == "stereographic":
            return below * (a + b)
        return below * (a * a + b * b) - (a - b) ** 2

    def _add_by_feature(
        self, gradient: Array, X: Matrix, Y: Matrix, below: Array, by_input: Array
    ) -> None:
        embedding = self._embedding
        p, s = (part.T[:, :, None] for part in embedding.homogeneous(dense(X)))
        q, t = (np.ascontiguousarray(part.T)[:, None] for part in embedding.homogeneous(dense(Y)))
        ends = np.cumsum(embedding.sizes)
        for node, (start, stop) in enumerate(zip(ends - embedding.sizes, ends, strict=True)):
            j = slice(start, stop)
            by_scale = (p[j] * t[j] - q[j] * s[j]) ** 2 - below[node] * (p[j] ** 2 + q[j] ** 2)
            gradient[embedding.columns[j]] += by_input[node] * by_scale


def _backward(architecture: Architecture, inputs: Nodes) -> tuple[Array, dict[int, Array], Array]:
    """Return the kernel, and its derivatives by each layer's log β and by each input node's ρ."""
    wiring, n_pairs = architecture.wiring, inputs.below.shape[1]
    steps = list(walk(architecture, inputs))
    by_kappa, by_ntk_term = (_Zeros(lambda g: (wiring.size(g), n_pairs)) for _ in range(2))
    by_kappa[wiring.output] += 1
    by_ntk_term[wiring.output] += 1
    by_bias = {}
    for i, mean, _ in reversed(steps):
        layer, beta = wiring.layers[i], architecture.biases[i]
        dual = architecture.sigmas[i].dual
        below, above, carried = add_bias(mean, beta)
        slope = dual.slope(below, above)
        by_rho = by_kappa.pop(i) * slope
        by_beta = 0.0
        if carried is not None:
            with np.errstate(divide="ignore", invalid="ignore"):
                # σ̂″ may be infinite at ±1, where ρ is at an extremum and so does not move.
                curvature = np.where((below > 0) & (above > 1e-16), dual.curvature(below, above), 0)
            upstream = by_ntk_term.pop(i)
            by_rho += upstream * (slope + curvature * (1 - below + carried))
            by_beta = -upstream * slope * mean.ntk_term
            layer.spread((1 - beta) * upstream * slope, by_ntk_term)
        by_rho[below == 0] = 0  # Equal rows stay equal; a deep chain would overflow here.
        by_bias[i] = beta * (by_beta + by_rho * mean.below).sum(axis=0)
        layer.spread((1 - beta) * by_rho, by_kappa)
    return steps[-1][2].kernel[0], by_bias, by_kappa[INPUTS]


class _Zeros(dict[int, Array]):
    """Arrays by group, which start as zeros when they are first used."""

    def __init__(self, shape: Callable[[int], tuple[int, int]]) -> None:
        self._shape = shape

    def __missing__(self, group: int) -> Array:
        return self.setdefault(group, np.zeros(self._shape(group)))


def _added_coordinates(rows: Spheres) -> Array:
    if isinstance(rows.blocks, list):
        return np.array([dense(block[:, -1:]).ravel() for block in rows.blocks])
    return rows.blocks[:, :, -1]
