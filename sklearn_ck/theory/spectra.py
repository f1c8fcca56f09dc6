"""A kernel's eigenvalues on a sample, and how a target is spread over its eigenvectors.

With eᵢ and uᵢ those of the Gram matrix of m rows, the eigenvalues are eᵢ/m and the power is
cᵢ = ‖uᵢᵀy‖²/m.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process.kernels import Kernel

from .._base import spectrum as decomposition
from .._base.inputs import check_rows
from .._base.memory import require_memory
from .._base.targets import check_labels, check_targets, label_array
from .._base.types import Array, MatrixLike
from ..kernel.expansion import check_kernel
from ..kernel.precomputed import operator_and_rows
from .axes import CONTRAST_COLOUR, KERNEL_COLOUR, one_axes


@dataclass(frozen=True)
class Spectrum:
    """A kernel's eigenvalues on a sample, and a target's power along each eigenvector.

    Attributes
    ----------
    eigenvalues : ndarray of shape (n_samples,)
        Those of the Gram matrix divided by n_samples, the largest first. They sum to the mean of
        k(x, x). Any that is lost in rounding is zero.
    power : ndarray of shape (n_samples,) or None
        The part of the target's mean square that lies along each eigenvector, summed over the
        outputs. None if no target was given.
    """

    eigenvalues: Array
    power: Array | None

    def plot(self, ax: Any = None) -> Any:
        """Draw each eigenvalue's share of their sum, and the share of the target still to learn.

        At position k, the second curve is the power from the k-th eigenvector on. The sooner it
        falls, the fewer samples the kernel needs.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        Axes
            The panel.
        """
        ax = one_axes(ax)
        _draw_shares(ax, self.eigenvalues, self.eigenvalues.sum(), KERNEL_COLOUR, "k-th eigenvalue")
        if self.power is not None:
            left, label = np.cumsum(self.power[::-1])[::-1], "target, from the k-th eigenvector on"
            _draw_shares(ax, left[self.eigenvalues > 0], left[0], CONTRAST_COLOUR, label)
        ax.set(xscale="log", yscale="log", title="The kernel's spectrum")
        ax.set(xlabel="k, from the largest eigenvalue", ylabel="share of the total")
        ax.grid(alpha=0.25)
        ax.legend(loc="lower left", fontsize="small")
        return ax


def spectrum(kernel: Kernel | str, X: MatrixLike, y: ArrayLike | None = None) -> Spectrum:
    """Return a kernel's eigenvalues on `X`, and how much of `y` lies along each eigenvector.

    A kernel method learns the directions with large eigenvalues first. So a kernel suits a target
    whose power is in the first few.

    Parameters
    ----------
    kernel : Kernel or "precomputed"
        Any scikit-learn kernel object, such as ``network.conjugate_kernel()``. With "precomputed",
        `X` is the square Gram matrix, such as ``network.empirical_kernel(samples)``.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The samples. The time is cubic in their number.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), optional
        Numbers are taken as given, and not centred. Text labels become centred one-hot columns,
        so pass integer classes as ``y.astype(str)``.

    Returns
    -------
    Spectrum
        Its `eigenvalues`, its `power`, and a `plot`.

    Examples
    --------
    Three of 150 directions hold nine tenths of this target.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.preprocessing import scale
    >>> from sklearn_ck import ConjugateKernel, theory
    >>> X, y = load_iris(return_X_y=True)
    >>> found = theory.spectrum(ConjugateKernel(), scale(X), scale(y))
    >>> print(found.power[:3].sum().round(1))
    0.9
    """
    operator, rows = operator_and_rows(check_kernel(kernel), check_rows(X))
    m = rows.shape[0]
    targets = None if y is None else _columns(y, m)
    require_memory(
        8 * m * m * decomposition.SPECTRUM_COPIES,
        f"Decomposing a {m:,} x {m:,} Gram matrix",
        "Pass fewer rows: a random few thousand show the spectrum.",
    )
    gram = decomposition.Spectrum.of(operator.gram(rows))
    values = gram.values[::-1, 0]
    return Spectrum(
        np.where(values > gram.noise_level, values, 0) / m,
        None if targets is None else np.square(gram.project(targets)[::-1]).sum(axis=1) / m,
    )


def _columns(y: Any, n_rows: int) -> Array:
    """Return numbers as they are, and text as centred one-hot columns."""
    values = label_array(y, "y")
    if values.dtype.kind in "UO":
        labels = check_labels(values, n_rows, multilabel=False)
        classes, indices = np.unique(labels, return_inverse=True)
        one_hot = indices[:, None] == np.arange(len(classes))
        return one_hot - one_hot.mean(axis=0)
    targets = check_targets(values, n_rows).astype(np.float64).reshape(n_rows, -1)
    with np.errstate(over="ignore"):
        if not np.isfinite(np.square(targets).sum()):
            raise ValueError("The squares of y overflow: scale it down first.")
    return targets


def _draw_shares(ax: Any, values: Array, total: float, colour: str, label: str) -> None:
    """Draw falling `values` as far as a logarithmic axis can show them."""
    shares = values[values > 0] / total
    ax.plot(np.arange(1, len(shares) + 1), shares, ".-", markersize=3, color=colour, label=label)
