"""The network as a regressor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike
from sklearn.neural_network import MLPRegressor

from .._base.checks import check_bool, invalid
from .._base.inputs import check_estimator_rows, check_sample_weight
from .._base.prediction import ScoreRegressor
from .._base.state import all_or_nothing
from .._base.targets import TargetCode, check_targets
from .._base.types import Matrix, MatrixLike, Seed
from ..losses import REGRESSION_LOSSES
from ..skeleton.activation import Activation
from ..skeleton.graph import Skeleton
from .fitting import SkeletonNet, naming_validation
from .training.batches import Examples
from .training.mlp import explaining_mlp_names


class SkeletonNetRegressor(ScoreRegressor, SkeletonNet):
    """A neural network regressor that can be compared with its infinite-width kernel.

    It takes the data that `MLPRegressor` takes, and wants a scaler in front as that does. Its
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
    loss : {"squared_error", "absolute_error"}, default="squared_error"
        Summed over the outputs. The squared error has no factor ½.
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
        Whether to hold samples out, and stop when neither their loss nor their R² improves.
        It keeps the epoch with the least validation loss.
    validation_fraction : float, default=0.1
        The share of the samples held out.
    n_iter_no_change : int, default=5
        Training stops after this many epochs without progress; under "adaptive", only once stalls
        have halved the rate four times. Early stopping does not wait for the halvings, but for at
        least 50 steps per such epoch, unless the training loss has converged.
    tol : float, default=1e-4
        The least fall in the loss, or rise in the validation score, that is progress. "adaptive"
        also asks each epoch for a share of the loss, at most 1000·tol and at most a tenth.
    normalize_y : bool, default=True
        Whether to centre and scale the targets for training, and undo that in `predict`.
        `partial_fit` keeps running statistics.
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
    n_outputs_ : int
        The number of output neurons.
    loss_curve_ : list of float
        For each epoch so far, the mean loss of its batches, with the penalty. Losses are on
        the scaled targets.
    loss_, best_loss_ : float
        The last of those, and the least since the last `fit` began.
    validation_scores_, validation_loss_curve_ : list of float or None
        Each epoch's R² and mean loss on `X_val`, or on the samples that were held out.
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
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_ck import SkeletonNetRegressor
    >>> X, y = make_friedman1(600, random_state=0)
    >>> SkeletonNetRegressor(random_state=0).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.7
    True
    """

    _losses = REGRESSION_LOSSES
    _mlp = MLPRegressor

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
        loss: str = "squared_error",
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
        tol: float = 1e-4,
        normalize_y: bool = True,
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
        self.normalize_y = normalize_y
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
    ) -> SkeletonNetRegressor:
        """Train the network. Ctrl-C ends training, and keeps the weights so far.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples. Training is in float32 if they are.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight in the mean loss.
        X_val, y_val, sample_weight_val : array-like, optional
            Validation samples, with their targets and weights. They are scored after each epoch,
            and replace the split of `early_stopping`.

        Returns
        -------
        SkeletonNetRegressor
            This estimator.
        """
        with all_or_nothing(self):
            self._fit(X, y, sample_weight, (X_val, y_val, sample_weight_val), partial=False)
        return self

    def partial_fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> SkeletonNetRegressor:
        """Take one pass of SGD over these samples, from the weights so far.

        It keeps the last weights, and ignores `max_iter`, `n_steps` and `early_stopping`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples. Training is in float32 if they are.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight in the mean loss.

        Returns
        -------
        SkeletonNetRegressor
            This estimator.
        """
        with all_or_nothing(self):
            self._fit(X, y, sample_weight, (None, None, None), partial=True)
        return self

    def _fit(
        self, X: MatrixLike, y: Any, sample_weight: Any, val: tuple[Any, Any, Any], partial: bool
    ) -> None:
        resumes, normalize = self._resumes(partial), check_bool("normalize_y", self.normalize_y)
        X = check_estimator_rows(self, X, reset=not resumes)
        targets = check_targets(y, X.shape[0])
        weights = check_sample_weight(sample_weight, len(targets))
        code = TargetCode.of(targets, weights, normalize)
        if resumes:
            code = self._resumed_code(code, weights.sum(), partial)
        validation = None
        if (rows := self._validation_rows(*val)) is not None:
            with naming_validation():
                validation = _validation_examples(rows, val[1], val[2], code)
        self._train(Examples.of(X, targets, code, weights), validation, partial)
        self._keep_code(code)

    def _resumed_code(self, new: TargetCode, weight: float, partial: bool) -> TargetCode:
        """Return the scaling under which to go on, given that of the `new` targets alone."""
        if new.n_outputs != self.n_outputs_:
            raise ValueError(
                f"y has {new.n_outputs} outputs, but the fitted network has {self.n_outputs_}: "
                "pass as many, or call fit with warm_start=False."
            )
        if self.normalize_y != self._state.normalize_y:
            raise invalid("normalize_y", self.normalize_y, "the value of the earlier calls")
        if partial and self.normalize_y:
            return self._code.merged(new, weight / (weight + self._state.weight_seen))
        # The weights mean nothing under another scaling, so keep it unless it is far off.
        return self._code if self._code.suits(new) else new


def _validation_examples(X: Matrix, y: Any, sample_weight: Any, code: TargetCode) -> Examples:
    targets = check_targets(y, X.shape[0])
    examples = Examples.of(X, targets, code, check_sample_weight(sample_weight, len(targets)))
    if targets[0].size != code.n_outputs or len(examples) < 2:
        wanted = f"at least two rows with weight, of {code.n_outputs} outputs each"
        raise ValueError(f"y has shape {targets.shape}: pass {wanted}.")
    return examples
