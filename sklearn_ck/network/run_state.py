"""What a network remembers from one call of `fit` or `partial_fit` to the next."""

from dataclasses import dataclass

from .._base.types import Array
from .._stored.formats import Versioned


@dataclass(frozen=True)
class RunState(Versioned):
    """All of it but the public attributes. A call replaces it, and never edits it."""

    #: Draws W₀, the batches and the held-out rows.
    seed: int
    #: The coefficients and the intercepts of W₀; none at infinite width.
    initial: tuple[list[Array], list[Array]]
    #: Whether the targets are standardised.
    normalize_y: bool
    #: The total weight and the number of the rows since the last `fit` began.
    weight_seen: float = 0.0
    rows_seen: int = 0
    #: The last call's `learning_rate`, None for "auto", and its final rate for a full batch.
    requested_rate: float | None = None
    full_rate: float | None = None
    #: The largest loss of an untrained network on any of those rows' calls.
    reference_loss: float = 0.0
    #: The rows that the last call held out for early stopping.
    held_out: Array | None = None
    #: The last call's solver, parametrization and momentum, under which alone its rate and its
    #: optimiser's `Moments` mean anything.
    stepping: tuple[str, str, float] = ("sgd", "paper", 0.0)
    moments: tuple[tuple[Array, ...], int] = ((), 0)
    #: Whether it kept the hidden layers still.
    frozen: bool = False
