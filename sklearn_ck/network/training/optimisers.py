"""What a step does with the gradients that `backward` hands it."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..._base.memory import slices
from ..._base.types import Array
from ..model.blas import add_multiple
from ..model.parameters import FlatParameters, Gradient, Slot

#: Adam's two rates of forgetting and its ε, as Kingma and Ba 2015 and every library have them.
BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8

#: Adam passes over its arrays nine times, so it takes them in pieces that stay in the cache.
_PIECE = 2**14

#: A moment that no gradient feeds decays into denormal numbers, which are slow. At 0.9 a step it
#: falls by 1e-12 in this many, so what is under the threshold is zeroed that often.
_FLUSH_STEPS, _NEGLIGIBLE = 256, 1e-25


class Moments(NamedTuple):
    """What an optimiser remembers: flat sums of earlier gradients, and their number."""

    sums: tuple[Array, ...] = ()
    n_steps: int = 0


class SGD:
    """The update of Algorithm 1, w ← w − η·v. It moves `parameters` in place."""

    #: How many sums it keeps.
    n_sums = 0

    def __init__(self, parameters: FlatParameters, slots: Sequence[Slot]) -> None:
        self._parameters, self._slots = parameters, slots
        self._values = [slot.of(parameters) for slot in slots]
        self._sums = tuple(np.zeros_like(parameters.flat) for _ in range(self.n_sums))
        self._n_steps = 0

    def update(self, gradients: Iterable[Gradient], rate: float) -> None:
        """Take one step at the rate η′."""
        for gradient in gradients:
            values, (_, _, step, decay) = self._values[gradient.slot], self._slots[gradient.slot]
            if decay:
                values *= 1 - rate * step * decay
            gradient.add_to(values, -rate * step)

    @property
    def moments(self) -> Moments:
        """The sums themselves, to be kept when training ends."""
        return Moments(self._sums, self._n_steps)

    def remember(self, moments: Moments) -> None:
        """Go on from a copy of earlier `moments`, or from none if they are empty."""
        self._n_steps = moments.n_steps
        for i, total in enumerate(self._sums):
            total[:] = 0
            if moments.sums:
                total[: len(moments.sums[i])] = moments.sums[i]

    def _views(self, flat: Array) -> list[Array]:
        arrays = FlatParameters(self._parameters.shapes, flat)
        return [slot.of(arrays) for slot in self._slots]

    def _accumulate(self, gradient: Gradient, total: Array) -> None:
        """Add the gradient of the loss and of the penalties."""
        gradient.add_to(total, 1.0)
        if decay := self._slots[gradient.slot].decay:
            add_multiple(total, decay, self._values[gradient.slot])

    def _count_step(self) -> None:
        self._n_steps += 1
        if self._n_steps % _FLUSH_STEPS == 0:
            self._sums[0][np.abs(self._sums[0]) < _NEGLIGIBLE] = 0


class Momentum(SGD):
    """The heavy ball: u ← μ·u + v, and w ← w − η·u."""

    n_sums = 1

    def __init__(self, parameters: FlatParameters, slots: Sequence[Slot], momentum: float) -> None:
        super().__init__(parameters, slots)
        self._momentum, self._velocities = momentum, self._views(self._sums[0])

    def update(self, gradients: Iterable[Gradient], rate: float) -> None:
        self._count_step()
        for gradient in gradients:
            velocity = self._velocities[gradient.slot]
            velocity *= self._momentum
            self._accumulate(gradient, velocity)
            add_multiple(
                self._values[gradient.slot], -rate * self._slots[gradient.slot].step, velocity
            )


class Adam(SGD):
    """m ← β₁·m + v, s ← β₂·s + v², and w ← w − rate·m̂/(√ŝ + ε), where hats mark weighted means."""

    n_sums = 2

    def __init__(self, parameters: FlatParameters, slots: Sequence[Slot]) -> None:
        super().__init__(parameters, slots)
        flat = np.zeros_like(parameters.flat)
        self._gradients, arrays = self._views(flat), (parameters.flat, flat, *self._sums)
        self._pieces = [[array[part] for array in arrays] for part in slices(len(flat), _PIECE)]

    def update(self, gradients: Iterable[Gradient], rate: float) -> None:
        self._count_step()
        for gradient in gradients:
            self._accumulate(gradient, self._gradients[gradient.slot])
        to_mean = (1 - BETA_1) / (1 - BETA_1**self._n_steps)
        to_root = math.sqrt((1 - BETA_2) / (1 - BETA_2**self._n_steps))
        for w, v, m, s in self._pieces:  # Once it is used, v is room to work in.
            m *= BETA_1
            m += v
            s *= BETA_2
            s += np.square(v, out=v)
            np.sqrt(s, out=v)
            v += EPSILON / to_root
            add_multiple(w, -rate * to_mean / to_root, np.divide(m, v, out=v))
            v.fill(0)


def make_optimiser(
    solver: str, momentum: float, parameters: FlatParameters, slots: Sequence[Slot]
) -> SGD:
    """Return the optimiser that the arguments ask for."""
    if solver == "adam":
        return Adam(parameters, slots)
    return Momentum(parameters, slots, momentum) if momentum else SGD(parameters, slots)
