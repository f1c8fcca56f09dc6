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
    """The network of a skeleton (Definition 2), trained by plain SGD (Algorithm 1).

    It takes the data that `MLPRegressor` takes, and wants a scaler in front as that does; for the
    arguments, see `from_mlp`.

    Parameters
    ----------
    depth, activation, bias_fraction, skeleton, embedding, length_scale
        The architecture, as in `ConjugateKernel`. The activation cannot be "step".
    loss : {"squared_error", "absolute_error"}, default="squared_error"
        Summed over the outputs. The squared error has no factor ½.
    normalize_y : bool, default=True
        Whether to centre and scale the targets for training, and undo that in `predict`.
        `partial_fit` keeps running statistics.
    width, learning_rate, schedule, batch_size, max_iter, n_steps, zero_prediction_layer
        As in `SkeletonNetClassifier`.
    sampling, train, iterate, norm_penalty, early_stopping, validation_fraction
        As in `SkeletonNetClassifier`.
    n_iter_no_change, tol, warm_start, verbose, random_state
        As in `SkeletonNetClassifier`, but `tol` is 1e-4: a small loss still matters here.
    parametrization, solver, momentum, weight_decay
        As in `SkeletonNetClassifier`.

    Attributes
    ----------
    coefs_, intercepts_, widths_, n_outputs_, n_iter_, n_steps_, t_, learning_rate_
        As in `SkeletonNetClassifier`.
    X_fit_, dual_coef_, parametrization_, validation_loss_curve_
        As in `SkeletonNetClassifier`.
    loss_curve_, loss_, best_loss_, validation_scores_, best_validation_score_
        Likewise. Losses are on the scaled targets, and validation scores are R².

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
            The rows. Training is in float32 if they are.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight in the mean loss.
        X_val, y_val, sample_weight_val : array-like, optional
            Validation rows, with their targets and weights. They are scored after each epoch, and
            replace the split of `early_stopping`.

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
        """Take one pass of SGD over these rows, from the weights so far.

        It keeps the last weights, and ignores `max_iter`, `n_steps` and `early_stopping`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. Training is in float32 if they are.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight in the mean loss.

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
