"""Transferring a kernel function to a network: Theorems 21 and 22."""

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base.checks import invalid
from .._base.memory import slices
from .._base.types import Array
from ..kernel.expansion import KernelExpansion
from ..kernel.kernels import ConjugateKernel
from ..network.accessors import fitted_kernel, initial_representation, last_width
from ..network.fitting import SkeletonNet
from ..skeleton.architecture import Architecture


def transfer(kernel_model: KernelExpansion, network: SkeletonNet) -> Array:
    """Return W* = Σ aᵢ ⊗ R_xᵢ(W₀)/r, which makes the untrained network imitate a kernel model.

    It is the prediction layer of Theorems 21 and 22. As the width grows,
    ``network.representation(X, at="init") @ W`` approaches the kernel model's Σ aᵢ·κ(xᵢ, x), and
    √r·‖W‖ its norm.

    Parameters
    ----------
    kernel_model : KernelClassClassifier, KernelClassRegressor or KernelPerceptron
        A fitted model whose kernel is ``network.conjugate_kernel()``.
    network : SkeletonNetClassifier or SkeletonNetRegressor
        A fitted network. Only W₀ matters, so one step of training is enough.

    Returns
    -------
    ndarray of shape (r, n_outputs)
        W*, laid out as ``network.coefs_[-1]`` is.

    Examples
    --------
    >>> from sklearn_ck import KernelClassClassifier, SkeletonNetClassifier, theory
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> network = SkeletonNetClassifier(width=1000, n_steps=1, random_state=0).fit(X, y)
    >>> W = theory.transfer(KernelClassClassifier().fit(X, y), network)
    >>> (network.representation(X, at="init") @ W > 0).ravel()
    array([False,  True,  True, False])
    """
    if not isinstance(kernel_model, KernelExpansion):
        raise invalid("kernel_model", kernel_model, "a fitted kernel model of this package")
    if not isinstance(network, SkeletonNet):
        raise invalid("network", network, "a SkeletonNetClassifier or a SkeletonNetRegressor")
    check_is_fitted(kernel_model)
    check_is_fitted(network)
    if not hasattr(network, "representation"):
        raise invalid("network", network, "a finite width: width=inf has no prediction layer")
    kernel, wanted = kernel_model.kernel_, fitted_kernel(network)
    if not isinstance(kernel, ConjugateKernel) or Architecture.of(kernel) != Architecture.of(
        wanted
    ):
        raise ValueError(
            f"kernel_model has the kernel {kernel!r}, but the network's is {wanted!r}: "
            "fit it with kernel=network.conjugate_kernel()."
        )
    if kernel_model.n_features_in_ != network.n_features_in_:
        raise ValueError("kernel_model and network differ in their features: fit both on the same.")
    coef = kernel_model.dual_coef_.reshape(len(kernel_model.support_), -1)
    total = sum(
        initial_representation(network, kernel_model.X_fit_[rows]).T @ coef[rows]
        for rows in slices(len(coef), 1024)
    )
    return np.asarray(total / last_width(network))
