"""The gradient with respect to the log hyperparameters, entry by entry."""

import numpy as np

from ..._base.inputs import dense
from ..._base.memory import keep_freed_pages, require_memory
from ..._base.threads import run_in_threads
from ..._base.types import Array, Matrix
from ...skeleton.architecture import Architecture
from ..gram import Tile, compute_diag, compute_gram, cut_into_tiles, store
from ..spheres.pairs import Spheres
from .derivatives import BiasGroups, DerivativeTiles
from .differences import by_differences
from .scales import by_common_scale, by_scale


def compute_gram_with_gradient(
    architecture: Architecture, X: Matrix, bias_groups: BiasGroups, n_scales: int
) -> tuple[Array, Array]:
    """Return the kernel among checked rows, and its gradient for the log biases and log scales."""
    n, n_free = X.shape[0], len(bias_groups) + n_scales
    if n_free == 0:
        return compute_gram(architecture, X, None), np.empty((n, n, 0))
    remedy = "Pass fewer rows, or fix some hyperparameters."
    require_memory(8 * n * n * (1 + n_free), f"A {n:,} x {n:,} x {n_free:,} gradient", remedy)
    gradient = np.empty((n, n, n_free))
    if not architecture.on_spheres:
        for k, part in enumerate(by_differences(architecture, X, bias_groups, n_scales)):
            gradient[:, :, k] = part
        return compute_gram(architecture, X, None), gradient
    on_diagonal, result = compute_diag(architecture, X), np.empty((n, n))
    keep_freed_pages()
    tiles = GradientTiles(architecture, X, bias_groups, n_scales)

    def fill(tile: Tile) -> None:
        for whole, part in zip((result, gradient), tiles(X[tile[0]], X[tile[1]]), strict=True):
            store(whole, whole, tile, part, tile[0] == tile[1])

    run_in_threads(fill, cut_into_tiles(n, n, tiles.n_pairs, True))
    np.fill_diagonal(result, on_diagonal)
    return result, gradient


class GradientTiles:
    """Computes the kernel, then its gradient for the biases and for the length scales."""

    def __init__(
        self, architecture: Architecture, X: Matrix, groups: BiasGroups, n_scales: int
    ) -> None:
        self._embedding, self._n_scales = architecture.embedder(X.shape[1]), n_scales
        self._derivatives = DerivativeTiles(architecture, groups, X.shape[0] ** 2 // 2)
        self.n_pairs = min(self._derivatives.n_pairs, max(2**20 // max(n_scales, 1), 1))

    def __call__(self, X: Matrix, Y: Matrix) -> tuple[Array, Array]:
        """Return the kernel in shape (rows of X, rows of Y), and the gradient with a third axis."""
        x, y = Spheres.embed(self._embedding, X), Spheres.embed(self._embedding, Y)
        below, kernel, by_bias, by_input = (
            rows.reshape(len(rows), len(x), len(y)) for rows in self._derivatives(x, y)
        )
        gradient = np.zeros((len(by_bias) + self._n_scales, len(x), len(y)))
        gradient[: len(by_bias)] = by_bias
        if self._n_scales == 1:
            a, b = _added_coordinates(x)[:, :, None], _added_coordinates(y)[:, None, :]
            rates = by_common_scale(self._embedding.name, a, b, below)
            gradient[-1] = (by_input * rates).sum(axis=0)
        elif self._n_scales:
            self._add_by_feature(gradient[len(by_bias) :], X, Y, below, by_input)
        return kernel[0], np.moveaxis(gradient, 0, 2)

    def _add_by_feature(
        self, gradient: Array, X: Matrix, Y: Matrix, below: Array, by_input: Array
    ) -> None:
        embedding = self._embedding
        p, s = (part.T[:, :, None] for part in embedding.homogeneous(dense(X)))
        q, t = (np.ascontiguousarray(part.T)[:, None] for part in embedding.homogeneous(dense(Y)))
        ends = np.cumsum(embedding.sizes)
        for node, (start, stop) in enumerate(zip(ends - embedding.sizes, ends, strict=True)):
            j = slice(start, stop)
            rates = by_scale(p[j], s[j], q[j], t[j], below[node])
            gradient[embedding.columns[j]] += by_input[node] * rates


def _added_coordinates(rows: Spheres) -> Array:
    if isinstance(rows.blocks, list):
        return np.array([dense(block[:, -1:]).ravel() for block in rows.blocks])
    return rows.blocks[:, :, -1]
