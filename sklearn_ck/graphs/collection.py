"""Many graphs held as one, whose adjacency matrix has a block for each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._base.types import Array, Matrix

#: The code of an edge without a label.
UNLABELLED = -1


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
    #: Each edge's place in `edge_labels`, or `UNLABELLED`, and the distinct labels as text.
    edge_codes: Array
    edge_labels: Array

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def n_features(self) -> int:
        """The length of a node's row, which for a label is one-hot."""
        return len(self.labels) or self.nodes.shape[1]

    def owner(self, node: int) -> int:
        """Return the index of the graph that has a node."""
        return int(np.searchsorted(self.starts, node, side="right")) - 1

    def propagation(self, aggregation: str) -> tuple[Matrix, Array]:
        """Return P, and each edge's part of it.

        P is A + I, D⁻¹·(A + I) or D^(−1/2)·(A + I)·D^(−1/2) for the row sums D.
        """
        n = int(self.starts[-1])
        P = sparse.csr_array((self.weights, tuple(self.edges)), shape=(n, n))
        P = P + sparse.csr_array(sparse.identity(n))
        if aggregation == "sum":
            return P, self.weights
        with np.errstate(over="ignore"):
            sums = P @ np.ones(n)
        if (wrong := np.flatnonzero(~(np.isfinite(sums) & (sums > 0)))).size:
            raise ValueError(
                f"Graph {self.owner(wrong[0])}: a row of A + I sums to {sums[wrong[0]]:g}, and "
                f"aggregation={aggregation!r} needs positive, finite sums. Pass other weights, or "
                "aggregation='sum'."
            )

        def divisors(i: Array, j: Array) -> Array:
            return sums[i] if aggregation == "mean" else np.sqrt(sums[i]) * np.sqrt(sums[j])

        P.data /= divisors(np.repeat(np.arange(n), np.diff(P.indptr)), P.indices)
        return P, self.weights / divisors(*self.edges)

    @property
    def edge_kinds(self) -> list[bool]:
        """True if some edge has a label, and False if some edge has none."""
        return np.unique(self.edge_codes != UNLABELLED).tolist()

    def require_edge_kinds(self, fitted: list[bool]) -> None:
        """Refuse labelled edges after a fit to unlabelled ones alone, and the reverse."""
        labelled = self.edge_codes != UNLABELLED
        if fitted and (wrong := np.flatnonzero(~np.isin(labelled, fitted))).size:
            own, others = ("a label", "none") if labelled[wrong[0]] else ("no label", "one")
            raise ValueError(
                f"Graph {self.owner(self.edges[0, wrong[0]])}: an edge has {own}, but those at fit "
                f"have {others}. Pass edges of the same kind."
            )
