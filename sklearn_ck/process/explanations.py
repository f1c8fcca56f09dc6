"""Integrated gradients of a kernel expansion, from the mean encoded row.

Along x_t = t·x, S_xy becomes t·S_xy and S_xx becomes t²·S_xx. With r_t = 1/√(1 + t²·S_xx), group g
adds to K(x, y)

    v_g·S_g(x, y) + w_g·∫ K′(ρ_t)·(r_t·r_y·S_g(x, y) − t·r_t²·ρ_t·S_g(x, x)) dt.

Under a turn, a line's w_g·S_g(x, y) is x_g times the derivative of S(x, y) by x_g.
"""

import numpy as np
from scipy.special import roots_legendre

from .._base.memory import slices
from .._base.threads import run_in_threads
from .._base.types import Array
from .kernel import SHRINK, TILE, Prepared, TableKernel
from .rows import Rows

_NODES = 5


def attributions(kernel: TableKernel, X: Rows, y: Prepared, coef: Array) -> Array:
    """Return each group's part of K(X, y)·coef, in shape (rows, outputs, groups)."""
    x, p = kernel.prepare(X), X.lines.shape[1]
    weights = kernel.weights[:, None, p:]
    loops, table = kernel.loops(X, _NODES * len(X) * len(coef)), kernel.table("slope")
    result = np.empty((len(X), coef.shape[1], kernel.weights.shape[1]))
    centres = np.c_[y.centres, np.ones(len(coef))]

    def fill(rows: slice) -> None:
        part, own = x.part(rows), X[rows]
        at_end = (1 - kernel.gaps(part, y, loops)[0]) / part.radii[:, None]
        at_start = (1 - SHRINK) * y.radii
        rise = at_end - at_start
        across, along = np.zeros_like(rise), np.zeros((len(own), coef.shape[1]))
        for t, weight in zip(*_path(part.squares), strict=True):
            radii = (1 + t**2 * part.squares) ** -0.5
            rho = rise * (t * radii)[:, None]
            rho += radii[:, None] * at_start
            slope = table(np.maximum(1 - rho, SHRINK), loops)["slope"]
            rho *= slope
            along += (weight * t * radii**2)[:, None] * (rho @ coef)
            slope *= (weight * radii)[:, None]
            across += slope
        across *= at_start
        squares = np.c_[part.weighted[0, :, :p] * own.lines, 2 * weights[0] * own.centres]
        both = np.empty((2, *across.shape))
        for k, column in enumerate(coef.T):
            np.multiply(across, column, out=both[0])
            both[1] = column
            sums = both @ centres
            of_marks = sums[..., :-1] + sums[..., -1:] * own.centres
            of_marks -= loops.distance_sums(part.marks, y.marks, both)
            of_lines = both @ y.weighted[..., :p] * own.lines
            parts = np.dstack([of_lines, of_marks * weights])
            result[rows, k] = parts.sum(axis=0) - along[:, k, None] * squares

    run_in_threads(fill, list(slices(len(X), TILE // len(coef))))
    return result


def _path(squares: Array) -> tuple[Array, Array]:
    """Return Gauss's nodes and weights for each row, even in the angle that the row turns by."""
    norms = np.sqrt(squares + 1e-12)
    nodes, weights = (each[:, None] for each in roots_legendre(_NODES))
    angles = np.arctan(norms) * (1 + nodes) / 2
    return np.tan(angles) / norms, weights / 2 * np.arctan(norms) / norms / np.cos(angles) ** 2
