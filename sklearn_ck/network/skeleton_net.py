"""What the classifier and the regressor share: starting, continuing and recording a run."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._base.checks import check_bool, check_choice
from .._base.inputs import check_rows
from .._base.memory import require_gram_result
from .._base.state import State
from .._base.types import Array, MatrixLike
from ..losses import make_loss
from ..skeleton.architecture import ARGUMENTS, Architecture
from .descent import Descent
from .examples import Examples
from .parameters import FlatParameters, Parameters
from .realisation import Realisation
from .run import Run
from .run_state import RunState
from .settings import Settings
from .skeleton_model import SkeletonModel, working_dtype
from .supervision import IS_SUPERVISED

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
    best_loss_: float
    _state: RunState
    _code: Any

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
        return self._outputs(self._checked(X), self._parameters(at), predict=False)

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

    def _parameters(self, at: str = "trained") -> Parameters:
        if check_choice("at", at, ("trained", "init")) == "init":
            return Parameters(*self._state.initial)
        return Parameters(self.coefs_, self.intercepts_)

    def _scores(self, X: MatrixLike) -> Array:
        return self._outputs(self._checked(X), self._parameters(), predict=True)

    def _resumes(self, partial: bool) -> bool:
        """Return whether this call continues from fitted weights."""
        return (check_bool("warm_start", self.warm_start) or partial) and hasattr(self, "coefs_")

    def _train(self, data: Examples, partial: bool) -> None:
        settings = Settings.of(self).for_one_pass() if partial else Settings.of(self)
        network = self._requested_network(data.X, frozen=settings.train == "last_layer")
        network.architecture.require_derivatives("a network")
        if resumes := self._resumes(partial):
            self._require_same(network)
        else:
            self._initialise(network, data, settings)
        rng = np.random.default_rng([self._state.seed, self.n_steps_, 1])
        loss = make_loss(settings.loss, data.code.multiclass)
        descent = Descent(network, FlatParameters.pack(self._parameters()), loss, settings, rng)
        streams = partial and resumes
        run = Run(descent, data, self._state, streams)
        self._record(run, _finish(run, settings), streams)

    def _initialise(self, network: Realisation, data: Examples, settings: Settings) -> None:
        dtype, n_outputs = working_dtype(data.X), data.code.n_outputs
        batch = settings.batch_size
        if settings.sampling != "iid":
            batch = min(batch, len(data))
        network.require_memory(dtype, n_outputs, _COPIES, batch)
        self._keep_network(network)
        seed = self._draw_seed()
        drawn = network.initialise(seed, dtype, n_outputs, settings.zero_prediction_layer)
        self.coefs_, self.intercepts_ = initial = drawn.coefs, drawn.intercepts
        self._state = RunState(seed, initial, bool(getattr(self, "normalize_y", False)))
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

    def _record(self, run: Run, parameters: Parameters, streams: bool) -> None:
        self.coefs_, self.intercepts_ = parameters.coefs, parameters.intercepts
        losses, scores = run.losses or [run.guard.initial_loss], run.selection.scores
        self.loss_curve_, self.loss_ = self.loss_curve_ + run.losses, losses[-1]
        self.best_loss_ = min([*losses, self.best_loss_] if streams else losses)
        self.validation_scores_ = scores if run.descent.settings.early_stopping else None
        self.best_validation_score_ = max(scores, default=None)
        self.n_iter_, self.learning_rate_ = len(run.losses), run.schedule.rate
        self.n_steps_, self.t_ = self.n_steps_ + run.descent.n_steps, self.t_ + run.descent.n_rows
        self._state = run.state

    @staticmethod
    def _to_format_2(state: State) -> None:
        if "coefs_" in state:
            weight_seen, rows_seen = state.pop("_weight_seen")
            state["_state"] = RunState(
                state.pop("_seed"),
                state.pop("_initial"),
                state.pop("_normalized", False),
                weight_seen,
                rows_seen,
                requested_rate=state.pop("_requested_rate"),
                full_rate=state.pop("_full_rate"),
                reference_loss=state.pop("_reference_loss"),
                held_out=state.pop("_held_out"),
            )


def _finish(run: Run, settings: Settings) -> Parameters:
    """Train, and return the parameters to keep."""
    try:
        run.train()
    except KeyboardInterrupt:
        if settings.partial or IS_SUPERVISED.get():  # It is the caller's loop that should stop.
            raise
        warnings.warn("Training was interrupted; the weights so far are kept.", stacklevel=5)
        return run.guard.usable(run.selection.parameters)
    if not (settings.partial or settings.n_steps) and (complaint := run.complaint()):
        warnings.warn(complaint, ConvergenceWarning, stacklevel=5)
    return run.selection.parameters
