"""The empirical tangent kernel, Σ over the parameters of (η/η′)·∂f(x)/∂w·∂f(y)/∂w."""

import numpy as np

from ..._base.inputs import dense
from ..._base.memory import slices
from ..._base.types import Array, Matrix
from .parameters import Gradient, Parameters
from .realisation import Realisation

#: A block of rows holds about this many numbers, at most: a shared filter has a gradient per row.
_BLOCK = 2**23


def tangent_gram(network: Realisation, parameters: Parameters, X: Matrix, Y: Matrix) -> Array:
    """Return the kernel between checked rows, as a mean over the outputs."""
    result, slots = np.zeros((X.shape[0], Y.shape[0])), network.slots(0, 0)
    outputs = np.eye(parameters.coefs[-1].shape[1], dtype=parameters.dtype)
    size = min(_BLOCK // network.numbers_per_gradient(), 1024)

    def gradients(rows: Matrix, output: Array) -> list[Gradient]:
        """Back-propagate one output of every row. The factors still tell the rows apart."""
        scores, tape = network.forward(parameters, network.embed(rows, parameters.dtype))
        return list(network.backward(parameters, tape, np.tile(output, (len(scores), 1))))

    for rows in slices(X.shape[0], size):
        for output in outputs:
            left = gradients(X[rows], output)
            for columns in slices(Y.shape[0], size):
                block = result[rows, columns]
                for a, b in zip(left, gradients(Y[columns], output), strict=True):
                    block += a.scale**2 * _products(a, b, slots[a.slot].step, *block.shape)
    result /= len(outputs)
    return result


def _products(a: Gradient, b: Gradient, step: Array | float, n: int, m: int) -> Array:
    """Return the inner products of the gradients of n rows and of m rows, times the step."""
    if a.inputs is not None and a.inputs.ndim == 3:  # Unshared filters: a dense layer a position.
        assert b.inputs is not None
        steps = np.broadcast_to(np.ravel(step), len(a.inputs))
        parts = zip(steps, a.inputs, b.inputs, a.deltas, b.deltas, strict=True)
        return np.asarray(sum(s * (x @ y.T) * (d @ e.T) for s, x, y, d, e in parts))
    if a.inputs is not None and a.inputs.shape[0] == n:
        assert b.inputs is not None
        return step * dense(a.inputs @ b.inputs.T) * (a.deltas @ b.deltas.T)
    return step * (_by_row(a, n) @ _by_row(b, m).T)


def _by_row(gradient: Gradient, n: int) -> Array:
    """Return each row's own gradient of a bias or a shared filter: a sum over the positions."""
    deltas = gradient.deltas.reshape(n, -1, gradient.deltas[0].size)
    if gradient.inputs is None:
        return deltas.sum(axis=1)
    return (gradient.inputs.reshape(*deltas.shape[:2], -1).swapaxes(1, 2) @ deltas).reshape(n, -1)
