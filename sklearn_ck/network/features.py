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
    """Random features of the conjugate (NNGP) kernel: an untrained network's last hidden layer.

    They are divided by √width, so that their inner products approach ``conjugate_kernel()`` at the
    rate 1/√width. With a pooled skeleton this is the fast way to use that kernel on many images.

    Parameters
    ----------
    depth : int, optional
        The number of fully connected hidden layers. None is 2, or the length of `width` if that is
        a sequence.
    activation : str, Activation or sequence of them, default="relu"
        One for all layers, or one per layer.
    width : int, sequence of int or "auto", default="auto"
        The neurons of a layer, or the channels of a convolution: one number, or one per layer.
        "auto" is 768 for a dense layer that reads only inputs, 64 for other dense layers, and 32
        channels. The last layer's is the number of output features, times the positions if the
        skeleton ends in `flatten`.
    bias_fraction : float or sequence of float, default=0.0
        The share of a neuron's initial input variance that comes from its bias, in [0, 1): one
        number, or one per layer. A layer with 0 has no bias.
    skeleton : Skeleton, optional
        Any other architecture, such as a convolutional one, in place of `depth`.
    embedding : {"lift", "stereographic", "normalize", "none", "raw"}, default="lift"
        How a sample enters the network. "lift" appends a 1 and scales to unit length, "normalize"
        only scales, and "stereographic" projects onto a sphere. "none" takes unit vectors, and
        "raw" divides by the root of the number of features.
    length_scale : float or array-like of shape (n_features,), default=1.0
        The features are divided by it before the embedding.
    random_state : int or RandomState, optional
        Draws the weights: those with which a network of the same arguments starts.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        An array per layer. A dense layer's `coefs_` have shape (inputs, width), and a shared
        filter's (window · channels, width). Unshared filters have a first axis for the position.
    widths_ : tuple of int
        The width of each layer.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` had column names that are all strings.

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
            Samples, of which only the number of features and the precision matter.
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
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            In float32 if `X` was at `fit`. The samples go through the network in small blocks.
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
