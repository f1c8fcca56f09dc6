"""The untrained network as a transformer."""

from __future__ import annotations

import math
from collections.abc import Sequence

from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from .._base.checks import invalid
from .._base.inputs import check_estimator_rows, working_dtype
from .._base.state import all_or_nothing
from .._base.types import Array, MatrixLike, Seed
from ..skeleton.activation import Activation
from ..skeleton.architecture import Architecture
from ..skeleton.graph import Skeleton
from .initial_network import SkeletonModel
from .model.parameters import Parameters
from .model.realisation import Realisation
from .model.widths import layer_widths


class SkeletonFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SkeletonModel):
    """Random features of the conjugate kernel: R_x(W₀)/√r.

    These are the last hidden layer of an untrained network. Their inner products approach
    ``conjugate_kernel()`` at the rate 1/√r. With a pooled skeleton this is the fast way to use
    that kernel on many images.

    Parameters
    ----------
    depth, activation, bias_fraction, skeleton, embedding, length_scale
        The architecture, as in `ConjugateKernel`.
    width : int, sequence of int or "auto", default="auto"
        As in `SkeletonNetClassifier`. The last layer's is the number of features, times the
        positions if the skeleton ends in `flatten`.
    random_state : int or RandomState, optional
        Draws W₀: the same as a network's of this architecture, width and `random_state`.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        The hidden layers' weights, laid out as in `SkeletonNetClassifier`.
    widths_ : tuple of int
        The width of each layer.

    Examples
    --------
    >>> from sklearn_ck import SkeletonFeatures
    >>> SkeletonFeatures(width=100, random_state=0).fit_transform([[0, 1], [2, 3]]).shape
    (2, 100)
    """

    def __init__(
        self,
        depth: int | None = None,
        activation: str | Activation | Sequence[str | Activation] = "relu",
        *,
        width: int | Sequence[int] | str = "auto",
        bias_fraction: ArrayLike = 0.0,
        skeleton: Skeleton | None = None,
        embedding: str = "lift",
        length_scale: ArrayLike = 1.0,
        random_state: Seed = None,
    ) -> None:
        self.depth = depth
        self.activation = activation
        self.width = width
        self.bias_fraction = bias_fraction
        self.skeleton = skeleton
        self.embedding = embedding
        self.length_scale = length_scale
        self.random_state = random_state

    def fit(self, X: MatrixLike, y: object = None) -> SkeletonFeatures:
        """Draw the weights.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows, of which only the number of features and the precision matter.
        y : object, optional
            Ignored.

        Returns
        -------
        SkeletonFeatures
            This transformer.
        """
        with all_or_nothing(self):
            X, architecture = check_estimator_rows(self, X, reset=True), Architecture.of(self)
            if math.inf in layer_widths(architecture, self.width):
                raise invalid("width", self.width, "a finite one, or use conjugate_kernel()")
            network, dtype = Realisation(architecture, self.width, X.shape[1]), working_dtype(X)
            network.require_memory(dtype, n_outputs=0, copies=3, batch_size=16)
            drawn = network.initialise(self._draw_seed(), dtype, 0, zero_prediction=True)
            self._keep_network(network.widths)
            self.coefs_, self.intercepts_ = drawn.coefs[:-1], drawn.intercepts[:-1]
            self._n_features_out = network.n_columns
        return self

    def transform(self, X: MatrixLike) -> Array:
        """Return the features.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            In float32 if the rows were at `fit`. The rows go through the network in small blocks.
        """
        rows = self._checked(X)
        features = self._outputs(rows, Parameters(self.coefs_, self.intercepts_), predict=False)
        features /= math.sqrt(self._last_width)
        return features

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
