"""The kernel of an infinitely wide graph network, as a transformer."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from .._base.state import all_or_nothing
from .._base.types import Array
from ..kernel.kernels import SkeletonKernel
from .collection import Graphs
from .gram import check_graphs, compute_gram, compute_node_kernel
from .transformer import GraphTransformer


class GraphKernel(GraphTransformer):
    """The conjugate (NNGP) or neural tangent kernel of an infinitely wide graph network.

    Each layer combines every node with its neighbours, and then applies a dense layer. The readout
    adds up a graph's nodes. `transform` returns the Gram matrix against the fitted graphs, for an
    estimator with ``kernel="precomputed"``. Its time grows as the product of the numbers of nodes
    in the two lists.

    A graph is a networkx graph, or a pair ``(adjacency, nodes)``. The adjacency A is dense or
    sparse, and node i reads node j with the weight ``A[i, j]``. The nodes are a matrix with a row
    of features for each, a vector of labels (strings or whole numbers), or None if all are alike.
    A triple ``(adjacency, nodes, edge_labels)`` adds a matrix of whole numbers, which is read where
    A has an edge.

    Parameters
    ----------
    kernel : ConjugateKernel or NeuralTangentKernel, optional
        Gives the depth, the activation, the bias and the embedding of the nodes, and tells which of
        the two kernels to compute. None is ``ConjugateKernel()``. A skeleton must be a plain chain
        of dense layers.
    aggregation : {"sum", "mean", "symmetric"}, default="sum"
        How a node combines itself and its neighbours: by A + I, by that with rows scaled to sum to
        1, or by D^(−1/2)·(A + I)·D^(−1/2), where D holds the row sums.
    readout : {"sum", "mean"}, default="sum"
        How a graph's nodes are combined after the last layer. With ``normalize=True`` both agree.
    normalize : bool or "auto", default="auto"
        True scales the kernel so that it is 1 for each graph with itself, which hides a graph's
        size. False leaves it as it is. "auto" is the mean of the two, where the second is divided
        by the geometric mean of its diagonal on the fitted graphs.
    node_attribute : str or None, default="label"
        The attribute that holds the label, or the row of features, of a networkx graph's nodes.
        None ignores all attributes. An edge's weight is its attribute "weight", or 1.
    edge_attribute : str or None, default="label"
        The attribute that holds the label of a networkx graph's edges, such as a bond's type. None
        ignores it. Each label has weights of its own, beside those that all edges share.
    n_jobs : int, optional
        The joblib workers that compute blocks of the matrix. One process already uses as many
        threads as BLAS is allowed, so this is for clusters.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    kernel_ : ConjugateKernel or NeuralTangentKernel
        A copy of the kernel, as it was at `fit`.

    See Also
    --------
    GraphFeatures : The finite network, at a cost linear in the graphs.

    Examples
    --------
    >>> from sklearn_ck import GraphKernel, NeuralTangentKernel
    >>> water = [[0, 1, 1], [1, 0, 0], [1, 0, 0]], ["O", "H", "H"]
    >>> hydrogen = [[0, 1], [1, 0]], ["H", "H"]
    >>> model = GraphKernel(NeuralTangentKernel(depth=2), normalize=True)
    >>> model.fit_transform([water, hydrogen]).round(2)
    array([[1.  , 0.81],
           [0.81, 1.  ]])
    """

    def __init__(
        self,
        kernel: SkeletonKernel | None = None,
        *,
        aggregation: str = "sum",
        readout: str = "sum",
        normalize: bool | str = "auto",
        node_attribute: Hashable = "label",
        edge_attribute: Hashable = "label",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.kernel = kernel
        self.aggregation = aggregation
        self.readout = readout
        self.normalize = normalize
        self.node_attribute = node_attribute
        self.edge_attribute = edge_attribute
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Iterable[Any], y: object = None) -> GraphKernel:
        """Check the graphs, and keep a copy of them.

        Parameters
        ----------
        X : list of graphs
            Each is a networkx graph, a pair ``(adjacency, nodes)``, or a triple with edge labels.
        y : object, optional
            Ignored.

        Returns
        -------
        GraphKernel
            This transformer.
        """
        with all_or_nothing(self):
            graphs = self._keep(X)
            check_graphs(self._network(), graphs)
        return self

    def fit_transform(self, X: Iterable[Any], y: object = None) -> Array:
        """Fit, and return the graphs' own Gram matrix, in half the time of `transform`.

        Parameters
        ----------
        X : list of graphs
            Each is a networkx graph, a pair ``(adjacency, nodes)``, or a triple with edge labels.
        y : object, optional
            Ignored.

        Returns
        -------
        ndarray of shape (n_graphs, n_graphs)
            Symmetric and positive semi-definite.
        """
        with all_or_nothing(self):
            graphs = self._keep(X)
            return compute_gram(self._network(), graphs, None, *self._running())

    def transform(self, X: Iterable[Any]) -> Array:
        """Return the kernel of each graph with each of the fitted ones.

        Parameters
        ----------
        X : list of graphs
            Their nodes have labels, or as many features, as those at `fit`. Labels may be new.

        Returns
        -------
        ndarray of shape (n_graphs, n_fitted_graphs)
            The Gram matrix.
        """
        graphs = self._read(X)
        return compute_gram(self._network(), graphs, Graphs(**self._graphs), *self._running())

    def node_kernel(self, graph: Any) -> Array:
        """Return the kernel among the nodes of one graph, to classify or regress on nodes.

        It needs no `fit`, and reads the present arguments. It comes before the readout, so neither
        `readout` nor `normalize` has a part in it.

        Parameters
        ----------
        graph : networkx graph or tuple
            One graph, as in the list that `fit` takes.

        Returns
        -------
        ndarray of shape (n_nodes, n_nodes)
            Symmetric and positive semi-definite, in the order of the graph's nodes.

        Examples
        --------
        >>> from sklearn_ck import GraphKernel
        >>> water = [[0, 1, 1], [1, 0, 0], [1, 0, 0]], ["O", "H", "H"]
        >>> GraphKernel(aggregation="symmetric").node_kernel(water).shape
        (3, 3)
        """
        graphs, _, network = self._read_by_arguments([graph])
        return compute_node_kernel(network, graphs)

    def _keep(self, X: Iterable[Any]) -> Graphs:
        graphs = self._read_at_fit(X)
        self._graphs, self._n_features_out = dict(vars(graphs)), len(graphs)
        return graphs
