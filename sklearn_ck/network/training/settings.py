"""The training arguments of a network, checked."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

from ..._base.checks import (
    check_bool,
    check_choice,
    check_int,
    check_real,
    check_real_or_auto,
    check_verbose,
    invalid,
    is_auto,
)
from ..model.parametrizations import PARAMETRIZATIONS
from .mlp import refuse_mlp_values

_BATCH_SIZE = 32


@dataclass(frozen=True)
class Settings:
    """The arguments of the same names, with "auto" resolved or replaced by None."""

    #: Whether this is a call of `partial_fit`.
    partial: bool
    loss: str
    learning_rate: float | None
    adaptive: bool
    batch_size: int
    max_iter: int
    n_steps: int | None
    zero_prediction_layer: bool
    sampling: str
    train: str
    iterate: str
    norm_penalty: float
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: float
    tol: float
    verbose: bool
    #: None is "auto", where that may differ from "paper".
    parametrization: str | None
    solver: str
    momentum: float
    weight_decay: float

    @classmethod
    def of(cls, model: Any) -> Settings:
        """Check the arguments that a network holds."""
        refuse_mlp_values(model)
        rate = check_real_or_auto("learning_rate", model.learning_rate)
        n_steps = None if model.n_steps is None else check_int("n_steps", model.n_steps)
        early_stopping = check_bool("early_stopping", model.early_stopping)
        if early_stopping and n_steps is not None:
            raise invalid("n_steps", n_steps, "either n_steps or early_stopping=True, not both")
        schedule = check_choice("schedule", model.schedule, ("auto", "constant", "adaptive"))
        adaptive = (
            rate is None and n_steps is None if schedule == "auto" else schedule == "adaptive"
        )
        patience = model.n_iter_no_change
        endless = isinstance(patience, float) and patience == math.inf
        solver = check_choice("solver", model.solver, ("sgd", "adam"))
        momentum = check_real("momentum", model.momentum, 0, 1, closed=True)
        if momentum and solver == "adam":
            raise invalid(
                "momentum", momentum, "0, or solver='sgd': Adam has a momentum of its own"
            )
        name = check_choice("parametrization", model.parametrization, ("auto", *PARAMETRIZATIONS))
        free = rate is None and n_steps is None and is_auto(model.width) and solver == "sgd"
        batch_size = _BATCH_SIZE if is_auto(model.batch_size) else model.batch_size
        return cls(
            partial=False,
            loss=check_choice("loss", model.loss, model._losses),
            learning_rate=rate,
            adaptive=adaptive,
            batch_size=check_int("batch_size", batch_size),
            max_iter=check_int("max_iter", model.max_iter),
            n_steps=n_steps,
            zero_prediction_layer=check_bool("zero_prediction_layer", model.zero_prediction_layer),
            sampling=check_choice("sampling", model.sampling, ("shuffle", "iid", "sequential")),
            train=check_choice("train", model.train, ("all", "last_layer")),
            iterate=check_choice("iterate", model.iterate, ("last", "average", "best")),
            norm_penalty=check_real("norm_penalty", model.norm_penalty, closed=True),
            early_stopping=early_stopping,
            validation_fraction=check_real("validation_fraction", model.validation_fraction, 0, 1),
            n_iter_no_change=patience if endless else check_int("n_iter_no_change", patience),
            tol=check_real("tol", model.tol, closed=True),
            verbose=check_verbose(model.verbose),
            parametrization=name if name != "auto" else None if free else "paper",
            solver=solver,
            momentum=momentum,
            weight_decay=check_real("weight_decay", model.weight_decay, closed=True),
        )

    @property
    def stops_on_loss(self) -> bool:
        """Whether a stall in the training loss ends training."""
        return self.n_steps is None and not self.early_stopping

    @property
    def stepping(self) -> tuple[str, str, float]:
        """What gives a rate its meaning."""
        return self.solver, self.parametrization or "auto", self.momentum

    def for_one_pass(self) -> Settings:
        """Return the settings of `partial_fit`, which has no epochs to choose among."""
        return replace(
            self, partial=True, max_iter=1, n_steps=None, iterate="last", early_stopping=False
        )


def require_limit(settings: Settings) -> None:
    """Refuse by name what has no limit of this kind."""
    lacking = {
        "zero_prediction_layer": (not settings.zero_prediction_layer, "True"),
        "solver": (settings.solver == "adam", "'sgd'"),
        "parametrization": (settings.parametrization == "mean_field", "'paper'"),
        "weight_decay": (settings.weight_decay > 0, "0 and a norm_penalty"),
    }
    for name, (lacks, instead) in lacking.items():
        if lacks:
            wanted = f"{instead}, or a finite width: width=inf is the limit of Algorithm 1 alone"
            raise invalid(name, getattr(settings, name), wanted)
