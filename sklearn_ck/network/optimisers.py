"""What a step does with the gradients that `backward` hands it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .._base.types import Array
from .parameters import Gradient


class Trainable(NamedTuple):
    """A slot as an optimiser sees it."""

    values: Array
    #: η/η′.
    step: Any
    #: The penalties' gradient is this multiple of the values.
    decay: float


class SGD:
    """The update of Algorithm 1, w ← w − η·v."""

    def __init__(self, slots: Sequence[Trainable]) -> None:
        self._slots = slots

    def update(self, gradients: Iterable[Gradient], rate: float) -> None:
        """Move the parameters in place, at the rate η′."""
        for gradient in gradients:
            values, step, decay = self._slots[gradient.slot]
            if decay:
                values *= 1 - rate * step * decay
            gradient.add_to(values, -rate * step)
