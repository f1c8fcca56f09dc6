"""The conjugate and the tangent kernel as scikit-learn `Kernel` objects."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process.kernels import Hyperparameter, Kernel

from .._base.checks import check_real, invalid, is_sequence
from .._base.inputs import check_rows, check_same_columns
from .._base.types import Array, Matrix, MatrixLike
from .._stored.formats import Versioned
from ..skeleton.activation import Activation
from ..skeleton.architecture import Architecture
from ..skeleton.graph import Skeleton
from ..skeleton.variances import standardised
from .gradients.entries import compute_gram_with_gradient
from .gram import compute_diag, compute_gram
from .hyperparameters import Tunable, tunables


class SkeletonKernel(Versioned, Kernel):
    """What the two kernels share: everything but the last line of the recursion."""

    _tangent: bool

    def __init__(
        self,
        depth: int | None = None,
        activation: str | Activation | Sequence[str | Activation] = "relu",
        *,
        bias_fraction: ArrayLike = 0.0,
        skeleton: Skeleton | None = None,
        embedding: str = "lift",
        length_scale: ArrayLike = 1.0,
        bias_fraction_bounds: ArrayLike | str = (1e-5, 0.99),
        length_scale_bounds: ArrayLike | str = (1e-5, 1e5),
    ) -> None:
        self.depth = depth
        self.activation = activation
        self.bias_fraction = bias_fraction
        self.skeleton = skeleton
        self.embedding = embedding
        self.length_scale = length_scale
        self.bias_fraction_bounds = bias_fraction_bounds
        self.length_scale_bounds = length_scale_bounds

    @classmethod
    def from_variances(
        cls,
        depth: int | None,
        activation: str | Activation,
        weight_var: float,
        bias_var: float,
        *,
        skeleton: Skeleton | None = None,
        embedding: str = "normalize",
    ) -> Any:
        """Return the kernel of a network that is described by its variances σw² and σb².

        With the unscaled activation φ, q₀ = σw² + σb² and q′ = σw²·E φ(√q·Z)² + σb², each layer
        has the bias fraction σb²/q and the gain √q. The result is the network's kernel
        divided by the last layer's E φ(√q·Z)², so that on spheres the conjugate kernel has 1 on
        the diagonal. After `normalize` the variances start again from q₀.

        Parameters
        ----------
        depth : int or None
            The number of hidden layers, and None beside a `skeleton`.
        activation : str or Activation
            The function φ; its scaling plays no part.
        weight_var : float
            σw², the variance of a weight times its layer's fan-in.
        bias_var : float
            σb², the variance of a bias.
        skeleton : Skeleton, optional
            Any other architecture, whose layers name no activation. Its skip fractions are the
            network's; the kernel's differ where the two branches have unequal variances.
        embedding : str, default="normalize"
            How samples become the network's input. With "normalize" each input node's features
            count as having a mean square of 1, and "raw" keeps the samples' norms.

        Returns
        -------
        kernel
            One of this class, with no free hyperparameter.

        Examples
        --------
        >>> from sklearn_ck import ConjugateKernel
        >>> kernel = ConjugateKernel.from_variances(2, "relu", weight_var=2.0, bias_var=0.5)
        >>> [round(beta, 4) for beta in kernel.bias_fraction]
        [0.2, 0.1667]
        """
        given = Architecture.of(cls(depth, activation, skeleton=skeleton, embedding=embedding))
        found = standardised(
            given,
            check_real("weight_var", weight_var),
            check_real("bias_var", bias_var, closed=True),
        )
        return cls(
            depth,
            list(found.activations),
            bias_fraction=list(found.biases),
            skeleton=skeleton and found.skeleton,
            embedding=embedding,
            bias_fraction_bounds="fixed",
            length_scale_bounds="fixed",
        )

    def __call__(
        self, X: MatrixLike, Y: MatrixLike | None = None, eval_gradient: bool = False
    ) -> Any:
        """Return the Gram matrix, and its gradient on request.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples_X, n_features)
            The left samples.
        Y : {array-like, sparse matrix} of shape (n_samples_Y, n_features), optional
            The right samples; `X` if not given.
        eval_gradient : bool, default=False
            Whether to return the gradient with respect to `theta`. `Y` must be None.

        Returns
        -------
        K : ndarray of shape (n_samples_X, n_samples_Y)
            A fresh float64 array.
        K_gradient : ndarray of shape (n_samples_X, n_samples_X, n_dims)
            Only with `eval_gradient`.
        """
        architecture = resolve(self)
        rows = _rows(X, "X")
        if eval_gradient:
            if Y is not None:
                raise ValueError("eval_gradient=True needs Y=None: pass X alone.")
            biases, scales = tunables(self, architecture)
            everywhere = tuple(range(len(architecture.biases)))
            groups = tuple(
                (i,) if biases.values.size > 1 else everywhere for i in biases.free.tolist()
            )
            return compute_gram_with_gradient(architecture, rows, groups, scales.free.size)
        if Y is None or Y is X:
            return compute_gram(architecture, rows, None)
        others = _rows(Y, "Y")
        if others.shape[1] != rows.shape[1]:
            raise ValueError(
                f"X has {rows.shape[1]} features and Y has {others.shape[1]}: pass the same "
                "columns in both, as at fit."
            )
        check_same_columns(X, Y)
        return compute_gram(architecture, rows, others)

    def diag(self, X: MatrixLike) -> Array:
        """Return the diagonal of ``self(X)``, without building that matrix.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            The kernel of each sample with itself.
        """
        return compute_diag(resolve(self), _rows(X, "X"))

    def is_stationary(self) -> bool:
        """Return False: the kernel does not depend on the samples' difference alone."""
        return False

    @property
    def hyperparameter_bias_fraction(self) -> Hyperparameter:
        """The bias fractions that are free: those above zero."""
        return self._tunables[0].specification

    @property
    def hyperparameter_length_scale(self) -> Hyperparameter:
        """The length scales."""
        return self._tunables[1].specification

    @property
    def theta(self) -> Array:
        """The logarithms of the free bias fractions, and then of the free length scales."""
        return np.log(np.concatenate([each.values[each.free] for each in self._tunables]))

    @theta.setter
    def theta(self, theta: ArrayLike) -> None:
        biases, scales = self._tunables
        values, n_free = np.exp(np.ravel(theta)), biases.free.size + scales.free.size
        if values.size != n_free:
            raise invalid("theta", theta, f"{n_free} entries, one per free hyperparameter")
        for each, new in zip((biases, scales), np.split(values, [biases.free.size]), strict=True):
            if each.free.size:
                each.values[each.free] = new
                several = is_sequence(getattr(self, each.name))
                setattr(self, each.name, each.values if several else float(each.values[0]))

    @property
    def _tunables(self) -> tuple[Tunable, Tunable]:
        return tunables(self, resolve(self))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SkeletonKernel) or type(self) is not type(other):
            return False
        theirs = other.get_params()
        return all(_plain(v) == _plain(theirs[k]) for k, v in self.get_params().items())

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [
            f"{name}={_plain(value)!r}"
            for name, value in self.get_params().items()
            if _plain(value) != _plain(defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"


class ConjugateKernel(SkeletonKernel):
    """The NNGP kernel: that of an infinitely wide network's last hidden layer.

    The paper calls it the conjugate kernel (Definition 4). An input node has κ = ⟨x, y⟩ on its
    embedded features, and an inner node has κ = σ̂((1 − β)·mean κ + β), where σ̂ is its activation's
    dual and the mean is over its predecessors. The diagonal is 1, unless there are pools, padding
    with zeros or ``embedding="raw"``.

    Pass the object itself as the `kernel` of `SVC`, `SVR`, `KernelRidge`,
    `KernelPCA`, `Nystroem` or a Gaussian process. It uses as many threads as BLAS is allowed.

    Parameters
    ----------
    depth : int, optional
        The hidden layers of a fully connected network, from 1 to 10,000. None is 2.
    activation : str, Activation or sequence of them, default="relu"
        One for all layers, or one per layer; `Activation` lists the names. A layer of `skeleton`
        that names its own keeps it.
    bias_fraction : float or sequence of float, default=0.0
        β in [0, 1), the share of a pre-activation's variance that is bias; or one per layer.
    skeleton : Skeleton, optional
        Any other architecture, such as a convolutional one. It cannot be given with `depth`.
    embedding : {"lift", "stereographic", "normalize", "none", "raw"}, default="lift"
        How a sample, or each input node's block of d features, becomes the network's input. "lift"
        appends a 1 and normalises. "stereographic" projects standardised features onto a sphere.
        "normalize" keeps only the direction. "none" takes unit vectors as they are, and refuses
        others. "raw" is x / √d, on no sphere.
    length_scale : float or array-like of shape (n_features,), default=1.0
        The features are divided by it before they are embedded.
    bias_fraction_bounds : pair of float or "fixed", default=(1e-5, 0.99)
        The range in which a Gaussian process tunes the bias fractions. A zero stays zero.
    length_scale_bounds : pair of float or "fixed", default=(1e-5, 1e5)
        The range in which a Gaussian process tunes the length scales.

    See Also
    --------
    SkeletonNetClassifier : The finite network of the same architecture.

    Examples
    --------
    >>> from sklearn_ck import ConjugateKernel
    >>> ConjugateKernel(depth=3)([[0.0, 0.0], [1.0, 1.0]]).round(3)
    array([[1.   , 0.766],
           [0.766, 1.   ]])
    """

    _tangent = False


class NeuralTangentKernel(SkeletonKernel):
    """The neural tangent kernel (NTK): that of an infinitely wide network's gradients.

    It is κ + θ at the output. An input node has κ = ⟨x, y⟩ and θ = 0. With ρ = (1 − β)·mean κ + β
    over its predecessors, and its activation's dual σ̂, an inner node has κ = σ̂(ρ) and
    θ = σ̂′(ρ)·(ρ + (1 − β)·mean θ). The diagonal is not 1. It is constant, unless there are pools,
    padding with zeros or ``embedding="raw"``.

    Pass the object itself as the `kernel` of `SVC`, `KernelRidge` or a Gaussian process. This
    package's wide networks follow it under ``parametrization="tangent"`` with a random prediction
    layer, and otherwise they follow `ConjugateKernel`.

    Parameters
    ----------
    depth : int, optional
        The hidden layers of a fully connected network, from 1 to 10,000. None is 2.
    activation : str, Activation or sequence of them, default="relu"
        One for all layers, or one per layer; `Activation` lists the names. A layer of `skeleton`
        that names its own keeps it. "step" is refused, since it has no gradient.
    bias_fraction : float or sequence of float, default=0.0
        β in [0, 1), the share of a pre-activation's variance that is bias; or one per layer.
    skeleton : Skeleton, optional
        Any other architecture, such as a convolutional one. It cannot be given with `depth`.
    embedding : {"lift", "stereographic", "normalize", "none", "raw"}, default="lift"
        How a sample, or each input node's block of d features, becomes the network's input. "lift"
        appends a 1 and normalises. "stereographic" projects standardised features onto a sphere.
        "normalize" keeps only the direction. "none" takes unit vectors as they are, and refuses
        others. "raw" is x / √d, on no sphere.
    length_scale : float or array-like of shape (n_features,), default=1.0
        The features are divided by it before they are embedded.
    bias_fraction_bounds : pair of float or "fixed", default=(1e-5, 0.99)
        The range in which a Gaussian process tunes the bias fractions. A zero stays zero.
    length_scale_bounds : pair of float or "fixed", default=(1e-5, 1e5)
        The range in which a Gaussian process tunes the length scales.

    See Also
    --------
    ConjugateKernel : The kernel of the same network's last hidden layer.

    Examples
    --------
    >>> from sklearn_ck import NeuralTangentKernel
    >>> NeuralTangentKernel(depth=3).diag([[0.0, 0.0], [1.0, 1.0]])
    array([4., 4.])
    """

    _tangent = True


def resolve(kernel: SkeletonKernel) -> Architecture:
    """Return a kernel's checked architecture, which also tells which of the two it is."""
    return replace(Architecture.of(kernel), tangent=kernel._tangent)


def _rows(X: MatrixLike, name: str) -> Matrix:
    if getattr(X, "ndim", 2) == 1 or (isinstance(X, list | tuple) and X and np.isscalar(X[0])):
        raise ValueError(
            f"{name} is 1-D, but the kernel takes 2-D arrays of rows. Give an estimator the kernel "
            "object itself, not a function or lambda that wraps it; reshape one row to (1, -1)."
        )
    return check_rows(X, name)


def _plain(value: Any) -> Any:
    """Return arrays and sequences as lists, which print briefly and compare as a whole."""
    if is_sequence(value):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic | np.ndarray) else value
