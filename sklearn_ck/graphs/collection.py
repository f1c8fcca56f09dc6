"""Many graphs held as one, whose adjacency matrix has a block for each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._base.types import Array, Matrix


@dataclass(frozen=True)
class Graphs:
    """Checked graphs. Graph g has the nodes from `starts[g]` to `starts[g + 1]`."""

    starts: Array
    #: The row and the column of each entry of A, in the shape (2, edges), and the entries.
    edges: Array
    weights: Array
    #: A row of features for each node, or else its place in `labels`.
    nodes: Matrix
    #: The distinct labels, as text. There are none beside features.
    labels: Array
    #: What the nodes of every graph have, in words.
    kind: str

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def n_features(self) -> int:
        """The length of a node's row, which for a label is one-hot."""
        return len(self.labels) or self.nodes.shape[1]

    def owner(self, node: int) -> int:
        """Return the index of the graph that has a node."""
        return int(np.searchsorted(self.starts, node, side="right")) - 1

    def propagation(self, aggregation: str) -> Matrix:
        """Return P, which is A + I, D⁻¹·(A + I) or D^(−1/2)·(A + I)·D^(−1/2) for the row sums D."""
        n = int(self.starts[-1])
        P = sparse.csr_array((self.weights, tuple(self.edges)), shape=(n, n))
        P = P + sparse.csr_array(sparse.identity(n))
        if aggregation == "sum":
            return P
        with np.errstate(over="ignore"):
            sums = P @ np.ones(n)
        if (wrong := np.flatnonzero(~(np.isfinite(sums) & (sums > 0)))).size:
            raise ValueError(
                f"Graph {self.owner(wrong[0])}: a row of A + I sums to {sums[wrong[0]]:g}, and "
                f"aggregation={aggregation!r} needs positive, finite sums. Pass other weights, or "
                "aggregation='sum'."
            )
        own = np.repeat(sums, np.diff(P.indptr))
        P.data /= own if aggregation == "mean" else np.sqrt(own) * np.sqrt(sums[P.indices])
        return P
