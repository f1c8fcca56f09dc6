"""The network as a classifier."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.neural_network import MLPClassifier

from .._base.checks import invalid
from .._base.inputs import check_estimator_rows, check_sample_weight
from .._base.prediction import ProbabilityClassifier
from .._base.state import all_or_nothing
from .._base.targets import LabelCode, check_labels, label_array
from .._base.types import Array, Matrix, MatrixLike, Seed
from ..losses import CLASSIFICATION_LOSSES
from ..skeleton.activation import Activation
from ..skeleton.graph import Skeleton
from .fitting import SkeletonNet, naming_validation
from .training.batches import Examples
from .training.mlp import explaining_mlp_names


class SkeletonNetClassifier(ProbabilityClassifier, SkeletonNet):
    """A neural network classifier that can be compared with its infinite-width kernel.

    It takes the data that `MLPClassifier` takes, and wants a scaler in front as that does. Its
    arguments differ: `from_mlp` translates an MLP's. By default it is trained by plain SGD, and the
    wider it is, the more it behaves like a model of ``conjugate_kernel()``, also called the NNGP
    kernel. `fit` warns if it ends far worse than that kernel would do.

    Parameters
    ----------
    depth : int, optional
        The number of fully connected hidden layers. None is 2, or the length of `width` if that is
        a sequence.
    activation : str, Activation or sequence of them, default="relu"
        One for all layers, or one per layer. It cannot be "step".
    width : int, sequence of int, np.inf or "auto", default="auto"
        The neurons of a layer, or the channels of a convolution (the paper's r): one number, or one
        per layer. "auto" is 768 for a dense layer that reads only inputs, 64 for other dense
        layers, and 32 channels. np.inf trains the infinitely wide network on the same batches; an
        epoch then costs a Gram matrix.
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
    loss : {"log_loss", "hinge", "squared_error", "absolute_error"}, default="log_loss"
        Two classes have one output and targets ±1. More have an output each: softmax,
        Crammer–Singer, or one-hot targets. Only "log_loss" gives `predict_proba`.
    learning_rate : float or "auto", default="auto"
        Under "sgd" and the paper's parametrization, a weight moves by this (the paper's η′) over
        the largest width, times the gradient of the batch's mean loss. So good values are near 1,
        not 1e-3. Under "adam" it is in Adam's usual units. "auto" chooses one for either.
    schedule : {"auto", "constant", "adaptive"}, default="auto"
        "constant" keeps the rate, and divergence is an error. "adaptive" halves it when the loss
        stalls, and when it blows up, after going back to the best epoch. "auto" is constant with a
        numeric rate or `n_steps`, and otherwise adaptive.
    batch_size : int or "auto", default=32
        An epoch is cut into near-equal batches of at most so many samples. "auto" is 32.
    max_iter : int, default=500
        The most epochs. It warns if they run out.
    n_steps : int, optional
        If given, `fit` takes exactly so many steps, with no other stopping rule.
    zero_prediction_layer : bool, default=True
        Whether the output layer's weights start at zero, or at random.
    sampling : {"shuffle", "iid", "sequential"}, default="shuffle"
        A new order each epoch, draws with replacement, or the order given.
    train : {"all", "last_layer"}, default="all"
        "last_layer" keeps the hidden weights as they were drawn, which makes the problem convex.
    iterate : {"last", "average", "best"}, default="last"
        The weights that `fit` keeps: the last, the mean over all steps, or those with the least
        training loss at the end of an epoch.
    norm_penalty : float, default=0.0
        Adds to the mean loss this multiple of the last layer's width times the sum of the squared
        output weights, which is about the function's squared RKHS norm.
    early_stopping : bool, default=False
        Whether to hold samples out, and stop when neither their loss nor their accuracy improves.
        It keeps the last epoch whose validation loss is within a standard error of the least.
    validation_fraction : float, default=0.1
        The share of the samples held out.
    n_iter_no_change : int, default=5
        Training stops after this many epochs without progress; under "adaptive", only once stalls
        have halved the rate four times. Early stopping does not wait for the halvings, but for at
        least 50 steps per such epoch, unless the training loss has converged.
    tol : float, default=1e-3
        The least fall in the loss, or rise in the validation score, that is progress. "adaptive"
        also asks each epoch for a share of the loss, at most 1000·tol and at most a tenth.
    class_weight : dict or "balanced", optional
        A factor on the loss of each class's samples.
    warm_start : bool, default=False
        Whether `fit` continues from the fitted weights, with a fresh rate and stopping state.
    verbose : bool, default=False
        Whether to show a progress bar with the loss.
    random_state : int or RandomState, optional
        Draws the initial weights, the batches and the validation samples.
    parametrization : {"auto", "paper", "tangent", "mean_field"}, default="auto"
        How SGD's step is shared among the layers. A wide network follows the conjugate kernel
        under "paper", can follow the tangent kernel under "tangent", and learns features under
        "mean_field". "auto" is "paper", but "mean_field" if the rate, the width and the steps are
        all automatic and there are more features than the first layer has neurons.
    solver : {"sgd", "adam"}, default="sgd"
        Plain stochastic gradient descent (the paper's Algorithm 1), or Adam.
    momentum : float, default=0.0
        For "sgd", the share of the last step that each step adds, in [0, 1).
    weight_decay : float, default=0.0
        Adds half this multiple of every weight's square to the mean loss. Biases are free.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        An array per hidden layer, and then the output layer's. A dense layer is
        ``σ(a @ coefs_[l] + intercepts_[l])``, where ``a`` joins its predecessors in their order.
        A shared filter has shape (window · channels, width), channels last; unshared filters and
        their intercepts have a first axis for the position. Without a bias the intercepts are zero.
    X_fit_, dual_coef_ : {ndarray, sparse matrix}, ndarray
        In their place at infinite width: the outputs are the sum of ``dual_coef_[i]`` times
        ``conjugate_kernel()`` with ``X_fit_[i]``.
    widths_ : tuple of int
        The width of each layer.
    parametrization_ : str
        The parametrization that was used.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    n_outputs_ : int
        The number of output neurons.
    loss_curve_ : list of float
        For each epoch so far, the mean loss of its batches, with the penalty.
    loss_, best_loss_ : float
        The last of those, and the least since the last `fit` began.
    validation_scores_, validation_loss_curve_ : list of float or None
        Each epoch's accuracy and mean loss on `X_val`, or on the samples that were held out.
    best_validation_score_ : float or None
        The score of the epoch that early stopping kept. Without early stopping, the highest.
    n_iter_ : int
        The epochs of the last call.
    n_steps_, t_ : int
        The updates made and the samples seen, in all.
    learning_rate_ : float
        The rate when training ended.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` had column names that are all strings.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from sklearn_ck import SkeletonNetClassifier
    >>> X, y = make_moons(400, noise=0.1, random_state=0)
    >>> SkeletonNetClassifier(random_state=0).fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.95
    True
    """

    _losses = CLASSIFICATION_LOSSES
    _mlp = MLPClassifier

    @explaining_mlp_names
    def __init__(
        self,
        depth: int | None = None,
        activation: str | Activation | Sequence[str | Activation] = "relu",
        *,
        width: float | Sequence[float] | str = "auto",
        bias_fraction: ArrayLike = 0.0,
        skeleton: Skeleton | None = None,
        embedding: str = "lift",
        length_scale: ArrayLike = 1.0,
        loss: str = "log_loss",
        learning_rate: float | str = "auto",
        schedule: str = "auto",
        batch_size: int | str = 32,
        max_iter: int = 500,
        n_steps: int | None = None,
        zero_prediction_layer: bool = True,
        sampling: str = "shuffle",
        train: str = "all",
        iterate: str = "last",
        norm_penalty: float = 0.0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        tol: float = 1e-3,
        class_weight: Mapping[Any, float] | str | None = None,
        warm_start: bool = False,
        verbose: bool = False,
        random_state: Seed = None,
        parametrization: str = "auto",
        solver: str = "sgd",
        momentum: float = 0.0,
        weight_decay: float = 0.0,
    ) -> None:
        self.depth = depth
        self.activation = activation
        self.width = width
        self.bias_fraction = bias_fraction
        self.skeleton = skeleton
        self.embedding = embedding
        self.length_scale = length_scale
        self.loss = loss
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.n_steps = n_steps
        self.zero_prediction_layer = zero_prediction_layer
        self.sampling = sampling
        self.train = train
        self.iterate = iterate
        self.norm_penalty = norm_penalty
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.verbose = verbose
        self.random_state = random_state
        self.parametrization = parametrization
        self.solver = solver
        self.momentum = momentum
        self.weight_decay = weight_decay

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: MatrixLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> SkeletonNetClassifier:
        """Train the network. Ctrl-C ends training, and keeps the weights so far.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples. Training is in float32 if they are.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            The labels, or a multilabel indicator matrix.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight in the mean loss.
        X_val, y_val, sample_weight_val : array-like, optional
            Validation samples, with their targets and weights. They are scored after each epoch,
            and replace the split of `early_stopping`.

        Returns
        -------
        SkeletonNetClassifier
            This estimator.
        """
        with all_or_nothing(self):
            self._fit(X, y, None, sample_weight, (X_val, y_val, sample_weight_val), partial=False)
        return self

    def partial_fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> SkeletonNetClassifier:
        """Take one pass of SGD over these samples, from the weights so far.

        It keeps the last weights, and ignores `max_iter`, `n_steps` and `early_stopping`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples. Training is in float32 if they are.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            The labels, or a multilabel indicator matrix.
        classes : array-like of shape (n_classes,), optional
            Every class that will ever occur. The first call needs it.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight in the mean loss.

        Returns
        -------
        SkeletonNetClassifier
            This estimator.
        """
        if isinstance(self.class_weight, str):
            wanted = "a dict to partial_fit, which never sees all labels: see compute_class_weight"
            raise invalid("class_weight", self.class_weight, wanted)
        with all_or_nothing(self):
            self._fit(X, y, classes, sample_weight, (None, None, None), partial=True)
        return self

    def _fit(
        self,
        X: MatrixLike,
        y: Any,
        classes: Any,
        sample_weight: Any,
        val: tuple[Any, Any, Any],
        partial: bool,
    ) -> None:
        resumes = self._resumes(partial)
        X = check_estimator_rows(self, X, reset=not resumes)
        labels = check_labels(y, X.shape[0])
        if classes is not None:
            classes = label_array(list(classes) if isinstance(classes, Set) else classes, "classes")
        code = self._code if resumes else _first_code(labels, classes, partial)
        listed = code.classes if classes is None or code.multilabel else np.unique(classes)
        if not np.array_equal(listed, code.classes):
            raise invalid("classes", classes, f"those of the first call, {code.classes.tolist()}")
        data, validation = self._examples(X, labels, sample_weight, code), None
        if (rows := self._validation_rows(*val)) is not None:
            with naming_validation():
                validation = self._examples(rows, check_labels(val[1], rows.shape[0]), val[2], code)
        self._train(data, validation, partial)
        self._keep_code(code)

    def _examples(self, X: Matrix, labels: Array, sample_weight: Any, code: LabelCode) -> Examples:
        indices, weights = code.indices(labels), check_sample_weight(sample_weight, len(labels))
        return Examples.of(X, indices, code, code.weigh(self.class_weight, indices, weights))


def _first_code(labels: Array, classes: Any, partial: bool) -> LabelCode:
    if not partial or labels.ndim == 2:
        return LabelCode.of(labels)
    if classes is None:
        raise ValueError("classes must be passed on the first call to partial_fit: list them all.")
    return LabelCode.of(np.ravel(classes))
