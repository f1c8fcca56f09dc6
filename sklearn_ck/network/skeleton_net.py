"""What the classifier and the regressor share: starting, continuing and recording a run."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._base.checks import check_bool, check_choice
from .._base.inputs import check_rows
from .._base.memory import require_gram_result
from .._base.types import Array, MatrixLike
from ..losses import make_loss
from ..skeleton.architecture import ARGUMENTS, Architecture
from .descent import SGD
from .examples import Examples
from .realisation import Realisation, Weights
from .run import Training
from .schedule import short_call_factor
from .settings import Settings
from .skeleton_model import SkeletonModel, working_dtype

#: The current, initial, safe, best, averaged and previous weights, and room to draw them.
_COPIES = 8


class SkeletonNet(SkeletonModel):
    """A network that is trained by Algorithm 1."""

    loss: str
    warm_start: bool
    _losses: tuple[str, ...]

    coefs_: list[Array]
    intercepts_: list[Array]
    loss_curve_: list[float]
    learning_rate_: float
    n_steps_: int
    t_: int
    _seed: int
    _requested_rate: float | None
    _full_rate: float
    _reference_loss: float

    def representation(self, X: MatrixLike, at: str = "trained") -> Array:
        """Return R_x(W), the values of the last hidden layer.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        at : {"trained", "init"}, default="trained"
            Which weights to use.

        Returns
        -------
        ndarray of shape (n_samples, r)
            A row of mean square about 1 for each row.
        """
        check_is_fitted(self)
        trained = check_choice("at", at, ("trained", "init")) == "trained"
        coefs, intercepts = (self.coefs_, self.intercepts_) if trained else self._initial
        return self._outputs(X, coefs, intercepts, predict=False)

    def empirical_kernel(
        self, X: MatrixLike, Y: MatrixLike | None = None, at: str = "trained"
    ) -> Array:
        """Return ⟨R_x, R_y⟩/r, which at W₀ approaches ``conjugate_kernel()`` as the width grows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n, n_features)
            The left rows.
        Y : {array-like, sparse matrix} of shape (m, n_features), optional
            The right rows; `X` if not given.
        at : {"trained", "init"}, default="trained"
            Which weights to use.

        Returns
        -------
        ndarray of shape (n, m)
            The Gram matrix.
        """
        check_is_fitted(self)
        n, m = (check_rows(rows).shape[0] for rows in (X, X if Y is None else Y))
        require_gram_result(n, m, "Pass fewer rows at a time.")
        left = self.representation(X, at)
        result = left @ (left if Y is None else self.representation(Y, at)).T
        result /= left.shape[1]
        return result

    def _scores(self, X: MatrixLike) -> Array:
        check_is_fitted(self)
        return self._outputs(X, self.coefs_, self.intercepts_, predict=True)

    def _resumes(self, partial: bool) -> bool:
        """Return whether this call continues from fitted weights."""
        return (check_bool("warm_start", self.warm_start) or partial) and hasattr(self, "coefs_")

    def _train(self, data: Examples, partial: bool) -> None:
        settings, resumes = Settings.of(self), self._resumes(partial)
        if partial:  # One pass, and nothing to choose among.
            settings = replace(
                settings, max_iter=1, n_steps=None, iterate="last", early_stopping=False
            )
        loss = make_loss(check_choice("loss", self.loss, self._losses), data.code.multiclass)
        network = self._requested_network(data.X)
        network.architecture.require_derivatives("a network")
        if resumes:
            self._require_same(network)
        else:
            self._initialise(network, data, settings)
        streams = partial and resumes
        before = self._weight_seen if streams else (0.0, 0)
        self._weight_seen: tuple[float, int] = before[0] + data.total_weight, before[1] + len(data)
        rng = np.random.default_rng([self._seed, self.n_steps_, 1])
        sgd = SGD(network, Weights.pack(self.coefs_, self.intercepts_), loss, settings, rng)
        rate, validation = settings.learning_rate, None
        factor = short_call_factor(settings, len(data)) if partial and rate is None else 1.0
        if streams and rate == self._requested_rate and (rate is None or settings.adaptive):
            rate = self._full_rate
        if settings.early_stopping:  # A warm start on the same rows holds the same ones out.
            splitter = np.random.default_rng([self._seed, 0, 2])
            data, validation = data.split(settings.validation_fraction, splitter)
        mean_weight = self._weight_seen[0] / self._weight_seen[1] if streams else None
        reference = self._reference_loss if streams else None
        run = Training(sgd, data, validation, rate, factor, mean_weight, reference)
        self._record(sgd, run, self._run(run, settings, partial), streams)
        self._full_rate = self.learning_rate_ / factor
        self._held_out = None if validation is None else validation.rows

    def _initialise(self, network: Realisation, data: Examples, settings: Settings) -> None:
        dtype, n_outputs = working_dtype(data.X), data.code.n_outputs
        batch = settings.batch_size
        if settings.sampling != "iid":
            batch = min(batch, len(data))
        network.require_memory(dtype, n_outputs, _COPIES, batch)
        self._keep_network(network)
        self._seed = self._draw_seed()
        weights = network.initialise(self._seed, dtype, n_outputs, settings.zero_prediction_layer)
        self.coefs_, self.intercepts_ = self._initial = weights.coefs, weights.intercepts
        self.n_outputs_, self.loss_curve_, self.n_steps_, self.t_ = n_outputs, [], 0, 0

    def _require_same(self, network: Realisation) -> None:
        if network.widths == self.widths_ and network.architecture == Architecture.of(self._kernel):
            return
        then = {"width": self.widths_, **self._kernel.get_params()}
        now = {"width": network.widths, **self.conjugate_kernel().get_params()}
        name = next(name for name in (*ARGUMENTS, "width") if repr(then[name]) != repr(now[name]))
        raise ValueError(
            f"{name}={getattr(self, name)!r} differs from the fitted network's {then[name]!r}, so "
            "training cannot continue: set it back, or call fit with warm_start=False."
        )

    def _run(self, run: Training, settings: Settings, partial: bool) -> Weights:
        try:
            run.run()
        except KeyboardInterrupt:
            if partial:  # It is the caller's loop that should stop.
                raise
            warnings.warn("Training was interrupted; the weights so far are kept.", stacklevel=5)
            return run.result_so_far()
        if not (partial or settings.n_steps) and (complaint := run.complaint()):
            warnings.warn(complaint, ConvergenceWarning, stacklevel=5)
        return run.result()

    def _record(self, sgd: SGD, run: Training, weights: Weights, streams: bool) -> None:
        self.coefs_, self.intercepts_ = weights.coefs, weights.intercepts
        losses = run.losses or [run.initial_loss]
        self.loss_curve_, self.loss_ = self.loss_curve_ + run.losses, losses[-1]
        self.best_loss_: float = min([*losses, self.best_loss_] if streams else losses)
        self.validation_scores_ = run.validation_scores if sgd.settings.early_stopping else None
        self.best_validation_score_ = max(run.validation_scores, default=None)
        self.n_iter_ = len(run.losses)
        self.n_steps_, self.t_ = self.n_steps_ + sgd.n_steps, self.t_ + sgd.n_rows
        self.learning_rate_, self._requested_rate = run.schedule.rate, sgd.settings.learning_rate
        self._reference_loss = run.reference if streams else max(run.reference, run.initial_loss)
