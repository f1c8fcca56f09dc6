"""What the classifier and the regressor share: starting, continuing and recording a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._base.checks import check_bool, invalid, is_auto
from .._base.inputs import check_estimator_rows, working_dtype
from .._base.types import Matrix
from .._base.warn import warn
from ..kernel.kernels import ConjugateKernel
from ..losses import make_loss
from ..skeleton.architecture import ARGUMENTS, Architecture
from .model.infinite import Limit
from .model.interface import Network
from .model.parameters import FlatParameters, Parameters
from .model.widths import automatic_parametrization, layer_widths
from .representation import FittedNet
from .run_state import RunState
from .training.batches import Examples
from .training.descent import Descent
from .training.diagnosis import at_a_glance, complaint, habitual_rate
from .training.mlp import nearest_arguments, refuse_mlp_names
from .training.run import Run
from .training.settings import Settings, require_limit
from .training.supervision import SUPERVISOR

#: The current, initial, safe, best, averaged and previous parameters, their moments, and room.
_COPIES = 12


class SkeletonNet(FittedNet):
    """A network that is trained by Algorithm 1."""

    loss: str
    parametrization: str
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
        own = self.get_params(deep=False)  # A subclass may have such a name.
        refuse_mlp_names(self, params.keys() - own.keys(), ValueError)
        return super().set_params(**params)

    def _resumes(self, partial: bool) -> bool:
        """Return whether this call continues from fitted weights."""
        return (check_bool("warm_start", self.warm_start) or partial) and hasattr(self, "_state")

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
        widths, name = layer_widths(architecture, self.width), settings.parametrization
        if resumes:
            self._require_same(architecture, widths)
            name = self.parametrization_ if is_auto(self.parametrization) else name
        else:
            self._start(widths, data.code.n_outputs)
        self.parametrization_ = name or automatic_parametrization(architecture, data.X.shape[1])
        settings = replace(settings, parametrization=self.parametrization_)
        build = self._infinite_network if self._is_infinite else self._finite_network
        network, parameters = build(data, settings, resumes)
        rng = np.random.default_rng([self._state.seed, self.n_steps_, 1])
        loss, streams = make_loss(settings.loss, data.code.multiclass), partial and resumes
        descent = Descent(network, parameters, loss, settings, rng)
        run = Run(descent, data, validation, self._state, streams)
        kept = _finish(run, self._kernel, streams)
        if isinstance(network, Limit):
            self.X_fit_ = network.X_fit if resumes else network.X_fit.copy()
            self.dual_coef_ = kept.coefs[0].reshape(-1, *data.code.shape)
        else:
            self.coefs_, self.intercepts_ = kept.coefs, kept.intercepts
        self._record(run, streams)

    def _start(self, widths: tuple[Any, ...], n_outputs: int) -> None:
        for name in vars(self).keys() & {"coefs_", "intercepts_", "X_fit_", "dual_coef_"}:
            delattr(self, name)
        self._keep_network(widths)
        normalize_y = bool(getattr(self, "normalize_y", False))
        self._state = RunState(self._draw_seed(), ([], []), normalize_y)
        self.n_outputs_, self.loss_curve_, self.n_steps_, self.t_ = n_outputs, [], 0, 0

    def _finite_network(
        self, data: Examples, settings: Settings, resumes: bool
    ) -> tuple[Network, FlatParameters]:
        network = self._fitted_network(self.parametrization_, settings.train == "last_layer")
        if resumes:
            return network, FlatParameters.pack(self._parameters())
        dtype, batch = working_dtype(data.X), settings.batch_size
        batch = batch if settings.sampling == "iid" else min(batch, len(data))
        network.require_memory(dtype, self.n_outputs_, _COPIES, batch)
        seed, zero = self._state.seed, settings.zero_prediction_layer
        drawn = network.initialise(seed, dtype, self.n_outputs_, zero)
        self._state = replace(self._state, initial=(drawn.coefs, drawn.intercepts))
        return network, drawn.copy()

    def _infinite_network(
        self, data: Examples, settings: Settings, resumes: bool
    ) -> tuple[Network, FlatParameters]:
        require_limit(settings)
        network = Limit(self._kernel, data.X, self.X_fit_ if resumes else None)
        return network, network.extend(self._dual if resumes else np.zeros((0, self.n_outputs_)))

    def _require_same(self, architecture: Architecture, widths: tuple[Any, ...]) -> None:
        if widths == self.widths_ and architecture == Architecture.of(self._kernel):
            return
        then = {"width": self.widths_, **self._kernel.get_params()}
        now = {"width": widths, **self.conjugate_kernel().get_params()}
        changes = (
            f"{name}={getattr(self, name)!r} differs from the fitted network's {then[name]!r}"
            for name in (*ARGUMENTS, "width")
            if repr(then[name]) != repr(now[name])
        )
        change = next(changes, "The architecture differs from the fitted network's")
        raise ValueError(
            f"{change}, so training cannot continue: set it back, or call fit with "
            "warm_start=False."
        )

    def _record(self, run: Run, streams: bool) -> None:
        losses, scores = run.losses or [run.guard.initial_loss], run.selection.scores
        self.loss_curve_, self.loss_ = self.loss_curve_ + run.losses, losses[-1]
        self.best_loss_ = min([*losses, self.best_loss_] if streams else losses)
        self.validation_scores_ = scores or None
        self.validation_loss_curve_ = run.selection.losses or None
        self.best_validation_score_ = run.selection.best_score
        self.n_iter_, self.learning_rate_ = len(run.losses), run.schedule.rate
        self.n_steps_, self.t_ = self.n_steps_ + run.descent.n_steps, self.t_ + run.descent.n_rows
        self._state = run.state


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
        if settings.partial or SUPERVISOR.get():  # It is the caller's loop that should stop.
            raise
        warn("Training was interrupted; the weights so far are kept.")
        return run.guard.usable(run.selection.parameters)
    parameters, message = run.selection.parameters, None
    if settings.partial:
        message = habitual_rate(run) if not streams or run.rate_is_new else ""
        message = message or ("" if streams else at_a_glance(run))
    elif settings.n_steps is None:
        message = complaint(run, parameters, kernel)
    if message:
        warn(message, ConvergenceWarning)
    return parameters
