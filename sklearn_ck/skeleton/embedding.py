"""From rows to the paper's input space: one unit vector per input node."""

import numpy as np
from scipy import sparse

from .._base.checks import invalid
from .._base.memory import slices
from .._base.types import Array, Matrix
from .wiring import Wiring

EMBEDDINGS = ("lift", "stereographic", "normalize", "none", "raw")

#: These divide a block by the root of its number of features.
PER_FEATURE = ("stereographic", "raw")

_CHUNK = 2**16  # Numbers embedded at a time, so that the temporaries stay in the cache.

_LARGEST_RAW = 1e75  # The product of two variances must be a float.
_OVERFLOW = "X / length_scale overflows: scale X down, or raise length_scale."


class Embedding:
    """Maps each input node's block of a row to a sphere, or under "raw" to x / √d.

    In the result, node i owns the columns ``offsets[i]:offsets[i + 1]``: its block, and then one
    added coordinate unless the embedding is "none" or "raw".
    """

    def __init__(self, name: str, length_scale: Array, wiring: Wiring, n_features: int) -> None:
        if length_scale.size not in (1, n_features):
            wanted = f"one number, or one per feature ({n_features}, not {length_scale.size})"
            raise invalid("length_scale", length_scale.tolist(), wanted)
        self.name = name
        #: The number of columns of each node, and the columns of one node after another.
        self.sizes, self.columns = _blocks(wiring, n_features)
        self._consecutive = wiring.columns is None
        self._starts = np.concatenate([[0], np.cumsum(self.sizes + 1)])
        self._adds = name not in ("none", "raw")
        self.offsets = self._starts - (not self._adds) * np.arange(len(self._starts))
        self._places = np.arange(self.columns.size) + self.spread(np.arange(self.sizes.size))
        self._scales = np.ones(self.columns.size)
        if name != "none":
            self._scales *= np.broadcast_to(length_scale, n_features)[self.columns]
        if name in PER_FEATURE:
            self._scales *= self.spread(np.sqrt(self.sizes))

    @property
    def n_outputs(self) -> int:
        """The number of columns of the result."""
        return int(self.offsets[-1])

    def spread(self, per_node: Array) -> Array:
        """Repeat each node's value, along the last axis, for each of its `columns`."""
        return np.repeat(per_node, self.sizes, axis=-1)

    def __call__(self, X: Matrix) -> Matrix:
        """Return the embedded rows in float64, sparse if `X` is."""
        embedded = self._embed(X, self.name)
        return embedded if self._adds else embedded[:, self._places]

    def homogeneous(self, X: Array) -> tuple[Array, Array]:
        """Return (p, s), one per column: the coordinates in which ρ is a form of degree two."""
        if self.name != "stereographic":
            p = self(X)[:, self._places]
            return p, np.ones_like(p)
        lifted = np.sqrt(2) * self._embed(X, "lift")
        return lifted[:, self._places], self.spread(lifted[:, self._starts[1:] - 1])

    def _embed(self, X: Matrix, name: str) -> Matrix:
        if sparse.issparse(X):
            return self._embed_sparse(X, name)
        result = np.empty((X.shape[0], self._starts[-1]))
        for rows in slices(X.shape[0], _CHUNK // result.shape[1]):
            part, n_nodes = result[rows], self.sizes.size
            with np.errstate(over="ignore"):
                if self._consecutive:
                    shape = (len(part), n_nodes, -1)
                    scales, out = self._scales.reshape(shape[1:]), part.reshape(shape)[:, :, :-1]
                    np.divide(X[rows].reshape(shape), scales, out=out)
                else:
                    part[:, self._places] = X[rows][:, self.columns] / self._scales
            part[:, self._starts[1:] - 1] = 0
            _to_spheres(part.ravel(), np.tile(self.sizes + 1, len(part)), name)
        return result

    def _embed_sparse(self, X: Matrix, name: str) -> Matrix:
        n_rows, n_nodes = X.shape[0], self.sizes.size
        X = sparse.csr_array(X, dtype=np.float64)
        cells = (X if self._consecutive else X[:, self.columns]).tocoo()
        rows = np.r_[cells.row, np.repeat(np.arange(n_rows), n_nodes)]
        places = np.r_[self._places[cells.col], np.tile(self._starts[1:] - 1, n_rows)]
        with np.errstate(over="ignore"):
            values = np.r_[cells.data / self._scales[cells.col], np.zeros(n_rows * n_nodes)]
        # Building from triples sums duplicate entries and sorts each row.
        result = sparse.csr_array((values, (rows, places)), shape=(n_rows, self._starts[-1]))
        ends = np.flatnonzero(np.isin(result.indices, self._starts[1:] - 1)) + 1
        _to_spheres(result.data, np.diff(ends, prepend=0), name)
        return result


def _blocks(wiring: Wiring, n_features: int) -> tuple[Array, Array]:
    if wiring.columns is None:
        if n_features % wiring.n_inputs:
            raise ValueError(
                f"X has {n_features} features, which the skeleton's {wiring.n_inputs} input nodes "
                f"cannot share equally: pass a multiple of {wiring.n_inputs}, or name `columns`."
            )
        return np.full(wiring.n_inputs, n_features // wiring.n_inputs), np.arange(n_features)
    columns = np.concatenate(wiring.columns)
    if n_features != columns.max() + 1:
        raise ValueError(
            f"X has {n_features} features, but the skeleton's columns end at {columns.max()}: "
            f"pass rows of {columns.max() + 1} features."
        )
    return np.array([len(block) for block in wiring.columns]), columns


def _to_spheres(values: Array, lengths: Array, name: str) -> None:
    """Embed consecutive runs of `values` in place. Each ends in a zero: the added coordinate."""
    if name == "raw":
        if not np.abs(values).max() < _LARGEST_RAW:
            raise ValueError(_OVERFLOW)
        return
    ends = np.cumsum(lengths)
    length, norm = _norms(values, ends - lengths, lengths)
    if name == "none":
        _check_unit(norm)
    if name in ("normalize", "none"):
        radius, added = np.ones_like(norm), norm == 0
    else:
        added = 1 / np.hypot(1, norm)
        radius = norm * added
        if name == "stereographic":  # The lift's angle from the pole, doubled.
            radius, added = 2 * radius * added, (added - radius) * (added + radius)
    values *= np.repeat(radius / np.where(length > 0, length, 1), lengths)
    values[ends - 1] = added


def _norms(values: Array, starts: Array, lengths: Array) -> tuple[Array, Array]:
    """Rescale the runs whose squares leave the floats' range. Return norms after and before."""
    with np.errstate(over="ignore"):
        squares = np.add.reduceat(values * values, starts)
        unsafe = (squares < 1e-200) | (squares > 1e200)
        if not unsafe.any():
            return (np.sqrt(squares),) * 2
        peak = np.maximum.reduceat(np.abs(values), starts)
        if not np.isfinite(peak).all():
            raise ValueError(_OVERFLOW)
        peak[~unsafe | (peak == 0)] = 1
        values /= np.repeat(peak, lengths)
        length = np.sqrt(np.add.reduceat(values * values, starts))
        return length, np.minimum(length * peak, 1e300)


def _check_unit(norms: Array) -> None:
    worst = norms[np.abs(norms - 1).argmax()]
    if abs(worst - 1) > 1e-5:
        raise ValueError(
            f"embedding='none' needs a unit vector at every input node, but one has norm "
            f"{worst:.7g}: normalise the rows, or pass embedding='lift' or 'normalize'."
        )
