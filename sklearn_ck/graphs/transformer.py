"""What the two transformers share: their arguments, and reading graphs as at fit."""

from collections.abc import Hashable
from typing import Any

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base.checks import check_verbose, invalid
from .._base.parallel import check_n_jobs
from .._base.warn import warn
from .._stored.formats import Versioned
from ..kernel.kernels import ConjugateKernel, SkeletonKernel
from .collection import Graphs
from .network import GraphNetwork, check_network
from .reading import read_graphs


class GraphTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Versioned, BaseEstimator):
    """A transformer on lists of graphs."""

    kernel: SkeletonKernel | None
    aggregation: str
    readout: str
    normalize: bool | str
    node_attribute: Hashable
    edge_attribute: Hashable
    n_jobs: int | None
    verbose: bool

    def set_params(self, **params: Any) -> Any:
        """Set the arguments, and the kernel's as ``kernel__depth``, even while it is None.

        Parameters
        ----------
        **params : dict
            The new values.

        Returns
        -------
        estimator
            This transformer.
        """
        nested = any(name.startswith("kernel__") for name in params)
        if nested and params.get("kernel", self.kernel) is None:
            params["kernel"] = ConjugateKernel()
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    def _read_by_arguments(self, X: Any) -> tuple[Graphs, SkeletonKernel, GraphNetwork]:
        """Return the graphs, the kernel and the network, as the present arguments have them."""
        kernel = ConjugateKernel() if self.kernel is None else self.kernel
        checked = check_network(kernel, self.aggregation, self.readout, self.normalize)
        self._running()
        for name in ("node_attribute", "edge_attribute"):
            if not isinstance(attribute := getattr(self, name), Hashable):
                raise invalid(name, attribute, "one attribute's name, or None")
        graphs = read_graphs(X, self.node_attribute, self.edge_attribute)
        network = GraphNetwork(*checked, graphs.n_features)
        if graphs.labels.size and len(scales := network.architecture.length_scale) > 1:
            raise invalid("length_scale", scales, "one number, or features in place of labels")
        return graphs, kernel, network

    def _read_at_fit(self, X: Any) -> Graphs:
        """Record the arguments too, so that later changes of them alter no result."""
        graphs, kernel, network = self._read_by_arguments(X)
        architecture = network.architecture
        scale_free = all(a.name in ("relu", "leaky_relu", "abs") for a in architecture.activations)
        alike = len(graphs.labels) == 1 and len(graphs) > 1 and not graphs.edge_labels.size
        if alike and network.normalize is True and scale_free and not any(architecture.biases):
            warn(
                "All nodes are alike, so the normalised kernel is 1 for every pair of graphs: give "
                "the nodes their degrees as labels, or pass normalize='auto'."
            )
        self.kernel_, self._choices = (
            clone(kernel),
            (self.aggregation, self.readout, self.normalize),
        )
        self._attributes = self.node_attribute, self.edge_attribute
        self._kind, self._n_features = graphs.kind, graphs.n_features
        self._edge_kinds, self._casts_labels = graphs.edge_kinds, False
        return graphs

    def _read(self, X: Any) -> Graphs:
        check_is_fitted(self)
        graphs = read_graphs(X, *self._attributes, self._kind, self._casts_labels)
        graphs.require_edge_kinds(self._edge_kinds)
        return graphs

    def _network(self) -> GraphNetwork:
        return GraphNetwork(*check_network(self.kernel_, *self._choices), self._n_features)

    def _running(self) -> tuple[int | None, bool]:
        return check_n_jobs(self.n_jobs), check_verbose(self.verbose)
