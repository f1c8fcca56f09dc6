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
    """The network of a skeleton (Definition 2), trained by plain SGD (Algorithm 1).

    It takes the data that `MLPClassifier` takes, and wants a scaler in front as that does; for the
    arguments, see `from_mlp`. The wider it is, the more it behaves like a function of
    ``conjugate_kernel()``. A run that ends far worse than that kernel would do warns.

    Parameters
    ----------
    depth, activation, bias_fraction, skeleton, embedding, length_scale
        The architecture, as in `ConjugateKernel`. The activation cannot be "step".
    width : int, sequence of int, np.inf or "auto", default="auto"
        r, the neurons per node: one number, or one per layer, which sets the depth if nothing else
        does. "auto" is 768 for a dense layer that reads only inputs, 64 for other dense layers,
        and 32 channels for a convolution. np.inf is the limit of Algorithm 1 from a zero
        prediction layer, on the same batches; an epoch then costs a Gram matrix.
    loss : {"log_loss", "hinge", "squared_error", "absolute_error"}, default="log_loss"
        Two classes have one output and targets ±1. More have an output each: softmax,
        Crammer–Singer, or one-hot targets.
    learning_rate : float or "auto", default="auto"
        η′. Each weight moves by η′ / max width times the gradient of the batch's mean loss, so
        good values are near 1, not 1e-3. "auto" derives it from the initial empirical kernel.
        Under "adam" it is in Adam's usual units.
    schedule : {"auto", "constant", "adaptive"}, default="auto"
        "constant" is Algorithm 1, and divergence is an error. "adaptive" halves η′ when the loss
        stalls, and when it blows up, after going back to the best epoch. "auto" is constant with a
        numeric rate or `n_steps`, and otherwise adaptive.
    batch_size : int or "auto", default=32
        m. An epoch is cut into near-equal batches of at most this size. "auto" is 32.
    max_iter : int, default=500
        The most epochs. It warns if they run out.
    n_steps : int, optional
        T. If given, `fit` takes exactly so many steps, with no other stopping rule.
    zero_prediction_layer : bool, default=True
        Whether the prediction layer starts at zero, or at random.
    sampling : {"shuffle", "iid", "sequential"}, default="shuffle"
        A new order each epoch, draws with replacement, or the order given.
    train : {"all", "last_layer"}, default="all"
        "last_layer" keeps the hidden weights at W₀, which makes the problem convex.
    iterate : {"last", "average", "best"}, default="last"
        The weights that `fit` keeps: the last, the mean over all steps, or those with the least
        training loss at the end of an epoch.
    norm_penalty : float, default=0.0
        Adds this multiple of r·‖W_pred‖² to the mean loss: about ‖h‖² in the kernel's norm.
    early_stopping : bool, default=False
        Whether to hold rows out, stop when their score stalls, and keep the best weights on them.
    validation_fraction : float, default=0.1
        The share of rows held out.
    n_iter_no_change : int, default=5
        Training stops after this many epochs without progress; under "adaptive", only once stalls
        have halved η′ four times.
    tol : float, default=1e-3
        The least fall in the loss, or rise in the validation score, that is progress. "adaptive"
        also asks each epoch for a share of the loss, at most 1000·tol and at most a tenth.
    class_weight : dict or "balanced", optional
        A factor on the loss of each class's rows.
    warm_start : bool, default=False
        Whether `fit` continues from the fitted weights, with a fresh rate and stopping state.
    verbose : bool, default=False
        Whether to show a progress bar with the loss.
    random_state : int or RandomState, optional
        Draws W₀, the batches and the validation rows.
    parametrization : {"auto", "paper", "tangent", "mean_field"}, default="auto"
        How SGD's step is shared among the layers. A wide network follows the conjugate kernel
        under "paper", can follow the tangent kernel under "tangent", and learns features under
        "mean_field". "auto" is "paper", but "mean_field" if the rate, the width and the steps are
        all automatic and the rows have more features than the first layer has neurons.
    solver : {"sgd", "adam"}, default="sgd"
        Algorithm 1's update, or Adam's.
    momentum : float, default=0.0
        μ in [0, 1), for "sgd": each step adds this share of the last.
    weight_decay : float, default=0.0
        Adds half this multiple of every weight's square to the mean loss. Biases are free.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        An array per layer, and then the prediction layer's. A dense layer is
        ``σ(a @ coefs_[l] + intercepts_[l])``, where ``a`` joins its predecessors in their order.
        A shared filter has shape (window · channels, r), channels last; unshared filters and their
        intercepts have a first axis for the position. Without a bias the intercepts are zero.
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
        k, the number of output neurons.
    loss_curve_ : list of float
        For each epoch so far, the mean loss of its batches, with the penalty.
    loss_, best_loss_ : float
        The last of those, and the least since the last `fit` began.
    validation_scores_, validation_loss_curve_ : list of float or None
        Each epoch's accuracy and mean loss on `X_val`, or on the rows that early stopping held out.
    best_validation_score_ : float or None
        The highest of those scores.
    n_iter_ : int
        The epochs of the last call.
    n_steps_, t_ : int
        The updates made and the rows seen, in all.
    learning_rate_ : float
        η′ when training ended.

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
            The rows. Training is in float32 if they are.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            The labels, or a multilabel indicator matrix.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight in the mean loss.
        X_val, y_val, sample_weight_val : array-like, optional
            Validation rows, with their targets and weights. They are scored after each epoch, and
            replace the split of `early_stopping`.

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
        """Take one pass of SGD over these rows, from the weights so far.

        It keeps the last weights, and ignores `max_iter`, `n_steps` and `early_stopping`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. Training is in float32 if they are.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            The labels, or a multilabel indicator matrix.
        classes : array-like of shape (n_classes,), optional
            Every class that will ever occur. The first call needs it.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight in the mean loss.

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
