"""The untrained graph network as a transformer."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from .._base.checks import check_int, invalid, is_auto
from .._base.inputs import check_seed
from .._base.state import all_or_nothing
from .._base.types import Array, Seed
from ..kernel.kernels import SkeletonKernel
from .collection import Graphs
from .finite import (
    Parameters,
    compute_features,
    compute_node_features,
    draw_parameters,
    normalise,
    typical_norm,
)
from .transformer import GraphTransformer


class GraphFeatures(GraphTransformer):
    """Random features of graphs: the readout of an untrained graph network.

    Each layer combines every node with its neighbours, and then applies a random dense layer. The
    features' inner products approach `GraphKernel` with the same arguments at the rate 1/√width,
    and their cost is linear in the number of nodes and edges.

    A graph is a networkx graph, or a pair ``(adjacency, nodes)``. The adjacency A is dense or
    sparse, and node i reads node j with the weight ``A[i, j]``. The nodes are a matrix with a row
    of features for each, a vector of labels (strings or whole numbers), or None if all are alike.
    A triple ``(adjacency, nodes, edge_labels)`` adds a matrix of whole numbers, which is read where
    A has an edge.

    Parameters
    ----------
    kernel : ConjugateKernel, optional
        Gives the depth, the activation, the bias and the embedding of the nodes. None is
        ``ConjugateKernel()``. A skeleton must be a plain chain of dense layers.
    width : int, default=512
        The neurons in each layer, and so the number of features. Past the first layer, the time
        grows as its square.
    random_state : int or RandomState, optional
        Draws the weights.
    aggregation : {"sum", "mean", "symmetric"}, default="sum"
        How a node combines itself and its neighbours: by A + I, by that with rows scaled to sum to
        1, or by D^(−1/2)·(A + I)·D^(−1/2), where D holds the row sums.
    readout : {"sum", "mean"}, default="sum"
        How a graph's nodes are combined after the last layer. With ``normalize=True`` both agree.
    normalize : bool or "auto", default="auto"
        True scales each graph's features to a norm of 1, which hides its size. False leaves them as
        they are. "auto" normalises the first half of the features, and divides the second by its
        typical norm on the fitted graphs, which approaches the mean of both kernels.
    node_attribute : str or None, default="label"
        The attribute that holds the label, or the row of features, of a networkx graph's nodes.
        None ignores all attributes. An edge's weight is its attribute "weight", or 1.
    edge_attribute : str or None, default="label"
        The attribute that holds the label of a networkx graph's edges, such as a bond's type. None
        ignores it. Each label has weights of its own, beside those that all edges share.
    n_jobs : int, optional
        The joblib workers that share the graphs. One process already uses as many threads as BLAS
        is allowed, so this is for clusters.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    kernel_ : ConjugateKernel
        A copy of the kernel, as it was at `fit`.

    See Also
    --------
    GraphKernel : The limit of infinite width.

    Examples
    --------
    >>> from sklearn_ck import GraphFeatures
    >>> water = [[0, 1, 1], [1, 0, 0], [1, 0, 0]], ["O", "H", "H"]
    >>> hydrogen = [[0, 1], [1, 0]], ["H", "H"]
    >>> GraphFeatures(width=100, random_state=0).fit_transform([water, hydrogen]).shape
    (2, 100)
    """

    def __init__(
        self,
        kernel: SkeletonKernel | None = None,
        *,
        width: int = 512,
        random_state: Seed = None,
        aggregation: str = "sum",
        readout: str = "sum",
        normalize: bool | str = "auto",
        node_attribute: Hashable = "label",
        edge_attribute: Hashable = "label",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.kernel = kernel
        self.width = width
        self.random_state = random_state
        self.aggregation = aggregation
        self.readout = readout
        self.normalize = normalize
        self.node_attribute = node_attribute
        self.edge_attribute = edge_attribute
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Iterable[Any], y: object = None) -> GraphFeatures:
        """Check the graphs, draw the weights, and for ``normalize="auto"`` find the typical norm.

        Parameters
        ----------
        X : list of graphs
            Each is a networkx graph, a pair ``(adjacency, nodes)``, or a triple with edge labels.
        y : object, optional
            Ignored.

        Returns
        -------
        GraphFeatures
            This transformer.
        """
        with all_or_nothing(self):
            graphs = self._draw(X)
            graphs.propagation(self.aggregation)  # Refuses rows that cannot be scaled.
            if is_auto(self.normalize):
                self._unit = typical_norm(self._features(graphs))
        return self

    def fit_transform(self, X: Iterable[Any], y: object = None) -> Array:
        """Fit, and return the graphs' features. The graphs are read only once.

        Parameters
        ----------
        X : list of graphs
            Each is a networkx graph, a pair ``(adjacency, nodes)``, or a triple with edge labels.
        y : object, optional
            Ignored.

        Returns
        -------
        ndarray of shape (n_graphs, width)
            The features.
        """
        with all_or_nothing(self):
            features = self._features(self._draw(X))
            self._unit = typical_norm(features)
            return normalise(features, self._network().normalize, self._unit)

    def transform(self, X: Iterable[Any]) -> Array:
        """Return the features.

        Parameters
        ----------
        X : list of graphs
            Their nodes have labels, or as many features, as those at `fit`. Labels may be new.

        Returns
        -------
        ndarray of shape (n_graphs, width)
            The features.
        """
        return normalise(self._features(self._read(X)), self._network().normalize, self._unit)

    def node_features(self, graph: Any) -> Array:
        """Return the last layer's values at each node of one graph, before the readout.

        Their inner products approach `GraphKernel.node_kernel`.

        Parameters
        ----------
        graph : networkx graph or tuple
            One graph, of the same kind as those at `fit`.

        Returns
        -------
        ndarray of shape (n_nodes, width)
            The features, in the order of the graph's nodes.
        """
        graphs = self._read([graph])
        return compute_node_features(self._network(), Parameters(*self._parameters), graphs)

    def _draw(self, X: Iterable[Any]) -> Graphs:
        width, rng = check_int("width", self.width), check_seed(self.random_state)
        graphs, network = self._read_at_fit(X), self._network()
        if network.architecture.tangent:
            wanted = "a ConjugateKernel, which is what features approach, or use GraphKernel"
            raise invalid("kernel", self.kernel, wanted)
        seed = int(rng.randint(2**31 - 1))
        parameters = draw_parameters(network, graphs.labels.size > 0, width, seed)
        self._parameters: tuple[Any, ...] = tuple(parameters)  # A pickle names no private class.
        self._n_features_out, self._unit = width, 1.0
        return graphs

    def _features(self, graphs: Graphs) -> Array:
        parameters = Parameters(*self._parameters)
        return compute_features(self._network(), parameters, graphs, *self._running())
