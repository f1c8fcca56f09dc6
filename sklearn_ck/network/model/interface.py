"""What Algorithm 1 and its training loop need of a network, finite or not."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from ..._base.types import Array, Matrix
from ...skeleton.architecture import Architecture
from .parameters import Gradient, Parameters, Slot


class Network(ABC):
    """A function of rows and parameters, which it does not hold."""

    architecture: Architecture
    widths: tuple[Any, ...]
    #: The largest 1/variance of a weight.
    most_inputs: float

    @abstractmethod
    def slots(self, norm_penalty: float, weight_decay: float) -> list[Slot]:
        """Return the groups of parameters that gradients are for, in the order of their numbers."""

    @abstractmethod
    def penalties(
        self, parameters: Parameters, norm_penalty: float, weight_decay: float
    ) -> tuple[float, float]:
        """Return what each of the two adds to the mean loss."""

    @abstractmethod
    def inputs(self, X: Matrix, rows: Array, dtype: Any) -> Any:
        """Return some rows of `X` as `forward` takes them. The result can be sliced."""

    @abstractmethod
    def forward(self, parameters: Parameters, inputs: Any) -> tuple[Array, Any]:
        """Return the scores, and a tape for `backward`."""

    @abstractmethod
    def backward(self, parameters: Parameters, tape: Any, by_score: Array) -> Iterator[Gradient]:
        """Yield the gradient of each slot, given ∂loss/∂scores.

        Each comes when its parameters have been read for the last time, so they may move at once.
        """

    @abstractmethod
    def scores(self, parameters: Parameters, X: Matrix, rows: Array) -> Array:
        """Return the scores of some rows of `X`."""

    @abstractmethod
    def kernel_spectrum(
        self, parameters: Parameters, X: Matrix, rows: Array, shares: Array
    ) -> Array:
        """Return the rising eigenvalues of the kernel on a few rows, weighted by their `shares`."""

    @abstractmethod
    def curvature(self, squared_norm: float, zero_prediction: bool) -> float:
        """Return the loss's curvature per unit of η′, over the kernel's alone, at this ‖h‖²."""

    @abstractmethod
    def live_neurons(self, parameters: Parameters, X: Matrix) -> Array:
        """Return for each layer how many neurons tell any of a few rows apart."""

    @abstractmethod
    def rows_per_block(self, X: Matrix) -> int:
        """Return for how many rows to ask `inputs` or `scores` at a time."""

    @abstractmethod
    def threads(self) -> AbstractContextManager[Any]:
        """Return the context in which to run."""
