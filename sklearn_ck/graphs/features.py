"""The untrained graph network as a transformer."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from .._base.checks import check_int, invalid
from .._base.inputs import check_seed
from .._base.state import all_or_nothing
from .._base.types import Array, Seed
from ..kernel.kernels import SkeletonKernel
from .collection import Graphs
from .finite import Parameters, compute_features, draw_parameters
from .transformer import GraphTransformer


class GraphFeatures(GraphTransformer):
    """Random features of graphs: the readout of an untrained graph network.

    Each layer combines every node with its neighbours, and then applies a random dense layer. The
    features' inner products approach `GraphKernel` with the same arguments at the rate 1/√width,
    and their cost is linear in the number of nodes and edges.

    A graph is a networkx graph, or a pair ``(adjacency, nodes)``. The adjacency A is dense or
    sparse, and node i reads node j with the weight ``A[i, j]``. The nodes are a matrix with a row
    of features for each, a vector of labels (strings or whole numbers), or None if all are alike.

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
        How a graph's nodes are combined after the last layer. It matters only without `normalize`.
    normalize : bool, default=True
        Whether to scale each graph's features to a norm of 1.
    node_attribute : str or None, default="label"
        The attribute that holds the label, or the row of features, of a networkx graph's nodes.
        None ignores all attributes. An edge's weight is its attribute "weight", or 1.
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
        normalize: bool = True,
        node_attribute: Hashable = "label",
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
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Iterable[Any], y: object = None) -> GraphFeatures:
        """Check the graphs, and draw the weights.

        Parameters
        ----------
        X : list of graphs
            Each is a networkx graph, or a pair ``(adjacency, nodes)``. Only the kind of their
            nodes matters, and the number of features or of labels.
        y : object, optional
            Ignored.

        Returns
        -------
        GraphFeatures
            This transformer.
        """
        with all_or_nothing(self):
            self._draw(X).propagation(self.aggregation)  # Refuses rows that cannot be scaled.
        return self

    def fit_transform(self, X: Iterable[Any], y: object = None) -> Array:
        """Fit, and return the graphs' features. The graphs are read only once.

        Parameters
        ----------
        X : list of graphs
            Each is a networkx graph, or a pair ``(adjacency, nodes)``.
        y : object, optional
            Ignored.

        Returns
        -------
        ndarray of shape (n_graphs, width)
            The features.
        """
        with all_or_nothing(self):
            return self._features(self._draw(X))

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
        return self._features(self._read(X))

    def _draw(self, X: Iterable[Any]) -> Graphs:
        width, rng = check_int("width", self.width), check_seed(self.random_state)
        graphs, network = self._read_at_fit(X), self._network()
        if network.architecture.tangent:
            wanted = "a ConjugateKernel, which is what features approach, or use GraphKernel"
            raise invalid("kernel", self.kernel, wanted)
        seed = int(rng.randint(2**31 - 1))
        parameters = draw_parameters(network, graphs.labels.size > 0, width, seed)
        self._parameters: tuple[Any, ...] = tuple(parameters)  # A pickle names no private class.
        self._n_features_out = width
        return graphs

    def _features(self, graphs: Graphs) -> Array:
        parameters = Parameters(*self._parameters)
        return compute_features(self._network(), parameters, graphs, *self._running())
