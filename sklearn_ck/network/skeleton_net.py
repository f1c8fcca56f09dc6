"""What the classifier and the regressor share: starting, continuing and recording a run."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._base.checks import check_bool, invalid
from .._base.inputs import check_estimator_rows
from .._base.state import State
from .._base.types import Matrix
from ..kernel.kernels import ConjugateKernel
from ..losses import make_loss
from ..skeleton.architecture import ARGUMENTS, Architecture
from .descent import Descent
from .diagnosis import complaint, habitual_rate
from .examples import Examples
from .fitted_net import FittedNet
from .mlp import TRANSLATIONS, nearest_arguments
from .parameters import FlatParameters, Parameters
from .realisation import Realisation, automatic_parametrization
from .run import Run
from .run_state import RunState
from .settings import Settings
from .skeleton_model import working_dtype
from .supervision import IS_SUPERVISED

#: The current, initial, safe, best, averaged and previous parameters, their moments, and room.
_COPIES = 12


class SkeletonNet(FittedNet):
    """A network that is trained by Algorithm 1."""

    loss: str
    warm_start: bool
    _losses: tuple[str, ...]

    loss_curve_: list[float]
    learning_rate_: float
    n_steps_: int
    t_: int
    best_loss_: float
    _code: Any
    _mlp: type

    @classmethod
    def from_mlp(cls, mlp: Any) -> Any:
        """Return the unfitted network nearest to a scikit-learn MLP's arguments.

        It warns of any argument that it cannot honour. Fitted weights are not carried over.

        Parameters
        ----------
        mlp : MLPClassifier or MLPRegressor
            Of the same kind as this class.

        Returns
        -------
        SkeletonNetClassifier or SkeletonNetRegressor
            A network of the same layers, solver, batches and limits.

        Examples
        --------
        >>> from sklearn.neural_network import MLPClassifier
        >>> from sklearn_ck import SkeletonNetClassifier
        >>> network = SkeletonNetClassifier.from_mlp(MLPClassifier((64, 32)))
        >>> network.width, network.solver
        ((64, 32), 'adam')
        """
        if not isinstance(mlp, cls._mlp):
            raise invalid("mlp", mlp, f"an {cls._mlp.__name__}")
        return cls(**nearest_arguments(mlp))

    def set_params(self, **params: Any) -> Any:
        """Set the arguments. One that only an MLP has is refused with its translation.

        Parameters
        ----------
        **params : dict
            The new values.

        Returns
        -------
        estimator
            This estimator.
        """
        for name in params.keys() & TRANSLATIONS.keys() - self.get_params(deep=False).keys():
            raise ValueError(f"{name} is an MLP's argument: pass {TRANSLATIONS[name]}.")
        return super().set_params(**params)

    def _resumes(self, partial: bool) -> bool:
        """Return whether this call continues from fitted weights."""
        return (check_bool("warm_start", self.warm_start) or partial) and hasattr(self, "coefs_")

    def _validation_rows(self, X_val: Any, y_val: Any, weights: Any) -> Matrix | None:
        """Return the checked `X_val`, if there is one."""
        if X_val is None and y_val is None and weights is None:
            return None
        if X_val is None or y_val is None:
            raise ValueError("Validation needs both X_val and y_val: pass both, or neither.")
        return check_estimator_rows(self, X_val, reset=False, name="X_val")

    def _train(self, data: Examples, validation: Examples | None, partial: bool) -> None:
        settings = Settings.of(self).for_one_pass() if partial else Settings.of(self)
        architecture, resumes = Architecture.of(self), self._resumes(partial)
        architecture.require_derivatives("a network")
        n_features, name = data.X.shape[1], settings.parametrization
        if name is None:
            name = (
                self.parametrization_
                if resumes
                else automatic_parametrization(architecture, n_features)
            )
        settings, self.parametrization_ = replace(settings, parametrization=name), name
        network = Realisation(
            architecture, self.width, n_features, name, settings.train == "last_layer"
        )
        if resumes:
            self._require_same(network)
        else:
            self._initialise(network, data, settings)
        rng = np.random.default_rng([self._state.seed, self.n_steps_, 1])
        loss = make_loss(settings.loss, data.code.multiclass)
        descent = Descent(network, FlatParameters.pack(self._parameters()), loss, settings, rng)
        streams = partial and resumes
        run = Run(descent, data, validation, self._state, streams)
        self._record(run, _finish(run, self._kernel, streams), streams)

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
        self.validation_scores_ = scores or None
        self.validation_loss_curve_ = run.selection.losses or None
        self.best_validation_score_ = max(scores, default=None)
        self.n_iter_, self.learning_rate_ = len(run.losses), run.schedule.rate
        self.n_steps_, self.t_ = self.n_steps_ + run.descent.n_steps, self.t_ + run.descent.n_rows
        self._state = run.state

    @staticmethod
    def _to_format_2(state: State) -> None:
        state.update(parametrization="auto", solver="sgd", momentum=0.0, weight_decay=0.0)
        if "coefs_" in state:
            state.update(parametrization_="paper", validation_loss_curve_=None)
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
                frozen=state["train"] == "last_layer",
            )


@contextmanager
def naming_validation() -> Iterator[None]:
    """Say that an error about y or the weights is about the validation rows'."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In y_val or sample_weight_val: {error}") from error


def _finish(run: Run, kernel: ConjugateKernel, streams: bool) -> Parameters:
    """Train, say what went wrong, and return the parameters to keep."""
    settings = run.descent.settings
    try:
        run.train()
    except KeyboardInterrupt:
        if settings.partial or IS_SUPERVISED.get():  # It is the caller's loop that should stop.
            raise
        warnings.warn("Training was interrupted; the weights so far are kept.", stacklevel=5)
        return run.guard.usable(run.selection.parameters)
    parameters, message = run.selection.parameters, None
    if settings.n_steps is None and not streams:
        message = habitual_rate(run) if settings.partial else complaint(run, parameters, kernel)
    if message:
        warnings.warn(message, ConvergenceWarning, stacklevel=5)
    return parameters
