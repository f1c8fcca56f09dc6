"""What `theory` and `compare` may know of a network beyond its public attributes."""

from .._base.types import Array, Matrix, MatrixLike
from ..kernel.kernels import ConjugateKernel
from .fitting import SkeletonNet


def fitted_kernel(network: SkeletonNet) -> ConjugateKernel:
    """Return the kernel of the architecture that was fitted, whatever the arguments say now."""
    return network._kernel


def initial_representation(network: SkeletonNet, rows: Matrix) -> Array:
    """Return R_x(W₀) for checked rows."""
    return network._outputs(rows, network._parameters("init"), predict=False)


def last_width(network: SkeletonNet) -> int:
    """Return r."""
    return network._last_width


def scores(network: SkeletonNet, X: MatrixLike) -> Array:
    """Return the outputs as the loss reads them: a column each, on the coded targets' scale."""
    return network._scores(X)


def held_out(network: SkeletonNet) -> Array | None:
    """Return the rows that early stopping kept from training."""
    return network._state.held_out


def is_multilabel(network: SkeletonNet) -> bool:
    """Return whether a network was fitted on several labels a row."""
    return hasattr(network, "classes_") and network._code.multilabel
