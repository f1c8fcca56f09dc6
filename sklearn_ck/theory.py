"""The paper's quantities as numbers.

`constant` stands for whatever the paper's ≳ and ≲ hide. The widths are sufficient, not practical:
networks a billion times narrower already follow their kernel.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ._base.checks import check_bool, check_int, check_real, invalid
from ._base.inputs import check_rows
from ._base.memory import slices
from ._base.types import Array
from .kernel.kernels import ConjugateKernel, SkeletonKernel
from .kernel_class.expansion import KernelExpansion
from .losses import make_loss
from .network.classifier import SkeletonNetClassifier
from .network.inspection import fitted_kernel, initial_representation, is_multilabel
from .network.settings import Settings
from .network.skeleton_model import SkeletonModel
from .network.skeleton_net import SkeletonNet
from .skeleton.architecture import Architecture
from .skeleton.layers import INPUTS

__all__ = [
    "Complexity",
    "Prescription",
    "complexity",
    "kernel_width",
    "margin_loss",
    "prescription",
    "regret_bound",
    "transfer",
]


@dataclass(frozen=True)
class Complexity:
    """The constants of a skeleton in section 3 of the paper.

    Attributes
    ----------
    comp : int
        comp(S), the product over the depths of the largest in-degree.
    bounded : float
        𝒞(S) = (8C)^depth·√comp(S), where C bounds every σ, σ′ and σ″.
    lipschitz : float
        𝒞′(S) = (4C)^depth·√comp(S), where C bounds every σ′ and σ(0).
    """

    comp: int
    bounded: float
    lipschitz: float


@dataclass(frozen=True)
class Prescription:
    """Arguments of Algorithm 1 for which a theorem holds.

    Attributes
    ----------
    theorem : int
        1, 2 or 3.
    learning_rate : float
        The largest η′.
    n_steps : float
        The least T at that rate.
    width : float
        The least r for that rate and those steps.
    """

    theorem: int
    learning_rate: float
    n_steps: float
    width: float


def complexity(model: SkeletonKernel | SkeletonModel) -> Complexity:
    """Return comp(S), 𝒞(S) and 𝒞′(S).

    Parameters
    ----------
    model : kernel or network
        Anything with the six architecture arguments.

    Returns
    -------
    Complexity
        A constant is infinite where an activation has no such bound.

    Examples
    --------
    >>> from sklearn_ck import ConjugateKernel, theory
    >>> round(theory.complexity(ConjugateKernel(depth=2)).lipschitz, 9)
    32.0
    """
    architecture = _architecture(model)
    comp, depth = architecture.skeleton.comp, architecture.skeleton.depth
    lipschitz = max(max(s.suprema[1], abs(s(np.zeros(1))[0])) for s in set(architecture.sigmas))
    with np.errstate(over="ignore"):
        root = np.exp(math.log(comp) / 2)
        constants = root * np.array([8 * _bound(architecture), 4 * lipschitz]) ** depth
    return Complexity(comp, *constants.tolist())


def prescription(
    network: SkeletonNet,
    *,
    norm_bound: float,
    epsilon: float,
    delta: float = 0.1,
    n_features: int,
    n_classes: int | None = None,
    constant: float = 1.0,
) -> Prescription:
    """Return the rate, steps and width with which Theorem 1, 2 or 3 covers a network.

    A zero prediction layer has Theorem 2 for ReLU and Theorem 1 for C-bounded activations; an
    L-Lipschitz loss is rescaled as in footnote 1. A random prediction layer has Theorem 3, which
    bounds the 0-1 loss with probability ¼, whatever `delta` is.

    Parameters
    ----------
    network : SkeletonNetClassifier or SkeletonNetRegressor
        The network, fitted or not.
    norm_bound : float
        M.
    epsilon : float
        ε, the excess loss allowed.
    delta : float, default=0.1
        δ, the probability of failure.
    n_features : int
        The length of a row.
    n_classes : int, optional
        k. By default a fitted network's, and otherwise one output. Theorem 3 needs it.
    constant : float, default=1.0
        The factor hidden in each ≳, and its inverse in each ≲.

    Returns
    -------
    Prescription
        The theorem, and its three numbers.

    Raises
    ------
    ValueError
        If the network breaks a hypothesis, which the message names.

    Examples
    --------
    >>> from sklearn_ck import SkeletonNetClassifier, theory
    >>> plan = theory.prescription(SkeletonNetClassifier(), norm_bound=1, epsilon=0.1, n_features=8)
    >>> plan.theorem, f"{plan.width:.1e}"
    (2, '5.6e+10')
    """
    if not isinstance(network, SkeletonNet):
        raise invalid("network", network, "a SkeletonNetClassifier or a SkeletonNetRegressor")
    m = np.float64(check_real("norm_bound", norm_bound))
    epsilon = check_real("epsilon", epsilon, 0, 1)
    delta, constant = check_real("delta", delta, 0, 1), check_real("constant", constant)
    architecture = Architecture.of(network)
    d = np.diff(architecture.embedder(check_int("n_features", n_features)).offsets).max()
    k = None if n_classes is None else check_int("n_classes", n_classes, low=2)
    k = k or len(getattr(network, "classes_", ())) or None
    theorem, lipschitz = _theorem(network, architecture, k)
    constants, size = complexity(network), architecture.skeleton.n_nodes
    c = 1 if theorem == 2 else _bound(architecture)
    with np.errstate(all="ignore"):  # A deep skeleton's numbers leave the floats' range.
        if theorem == 3:
            assert k is not None
            growth = np.float64(constants.bounded) ** 4
            rate = epsilon**2 / (constant * m**2 * growth)
            time = constant * math.log(k) * m**2 / epsilon**2  # T·η′
            width = c**4 * growth * (m * time) ** 2 * math.log(c * size / epsilon) + k
        else:
            epsilon, growth = epsilon / lipschitz, np.float64(constants.lipschitz) ** 2
            rate, time = epsilon / (constant * growth), constant * m**2 / epsilon
            width = c**4 * (time * m * growth / epsilon) ** 2 * math.log(c * size / epsilon / delta)
            width += d * (theorem == 2)
        numbers = rate / lipschitz, time / rate, constant * width
    return Prescription(theorem, *map(float, numbers))


def kernel_width(
    model: SkeletonKernel | SkeletonModel, *, epsilon: float, delta: float, constant: float = 1.0
) -> float:
    """Return a width at which the initial empirical kernel is within ε of κ on any one pair.

    That is Theorem 19's (4C⁴)^(depth + 1)·log(8n/δ)/ε² for C-bounded activations and n inner nodes,
    or Theorem 20's depth²·log(n/δ)/ε² for ReLU, where an ε above 1/depth counts as 1/depth.

    Parameters
    ----------
    model : kernel or network
        Anything with the six architecture arguments.
    epsilon : float
        ε, the error allowed.
    delta : float
        δ, the probability of failure.
    constant : float, default=1.0
        A factor on the result.

    Returns
    -------
    float
        The width r.

    Examples
    --------
    >>> from sklearn_ck import ConjugateKernel, theory
    >>> round(theory.kernel_width(ConjugateKernel(depth=2), epsilon=0.1, delta=0.1))
    1198
    """
    architecture = _architecture(model)
    epsilon, delta = check_real("epsilon", epsilon), check_real("delta", delta, 0, 1)
    depth, size = np.float64(architecture.skeleton.depth), architecture.skeleton.n_nodes
    with np.errstate(over="ignore"):
        if _is_relu(architecture):
            width = (depth / min(epsilon, 1 / depth)) ** 2 * math.log(size / delta)
        else:
            growth = (4 * _bound(architecture) ** 4) ** (depth + 1)
            width = growth * math.log(8 * size / delta) / epsilon / epsilon
    return check_real("constant", constant) * float(width)


def regret_bound(
    *,
    norm_bound: float,
    learning_rate: float,
    n_steps: int,
    lipschitz: float = 1.0,
    feature_norm: float = 1.0,
) -> float:
    """Return Theorem 10's bound on the mean regret of the prediction layer: M²/(2η′T) + η′L²B²/2.

    Parameters
    ----------
    norm_bound : float
        M, that is √r times the norm of the prediction layer compared with.
    learning_rate : float
        η′.
    n_steps : int
        T.
    lipschitz : float, default=1.0
        L, the loss's Lipschitz constant.
    feature_norm : float, default=1.0
        B, the largest ‖R_x‖/√r.

    Returns
    -------
    float
        The most by which the mean loss along the run exceeds the fixed layer's.

    Examples
    --------
    >>> from sklearn_ck import theory
    >>> theory.regret_bound(norm_bound=10, learning_rate=0.1, n_steps=10_000)
    0.1
    """
    m = check_real("norm_bound", norm_bound, closed=True)
    rate = check_real("learning_rate", learning_rate)
    slope = check_real("lipschitz", lipschitz) * check_real("feature_norm", feature_norm)
    return m * m / (2 * rate * check_real("n_steps", n_steps)) + rate * slope * slope / 2


def margin_loss(y: ArrayLike, scores: ArrayLike, margin: float = 1.0) -> float:
    """Return the mean of ℓ^γ: the share of rows whose class leads by no more than the margin.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        Column numbers, or ±1 for two classes. Other labels must all occur, and are taken in sorted
        order, as `classes_` is.
    scores : array-like of shape (n_samples,) or (n_samples, n_classes)
        What `decision_function` returns.
    margin : float, default=1.0
        γ. Zero gives the 0-1 loss.

    Returns
    -------
    float
        A share from 0 to 1.

    Examples
    --------
    >>> from sklearn_ck import theory
    >>> theory.margin_loss([0, 1], [[3.0, 0.0, 1.0], [0.0, 0.5, 0.0]])
    0.5
    """
    margin, given = check_real("margin", margin, closed=True), np.asarray(scores)
    table = check_rows(given[:, None] if given.ndim == 1 else given, "scores").astype(np.float64)
    if table.shape[1] == 1:
        table = np.hstack([np.zeros_like(table), table])
    truth = np.arange(len(table)), _columns(np.asarray(y), *table.shape)
    own = table[truth]
    table[truth] = -np.inf
    return float(np.mean(own <= margin + table.max(axis=1)))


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
    return np.asarray(total / len(network.coefs_[-1]))


def _architecture(model: Any) -> Architecture:
    if not isinstance(model, SkeletonKernel | SkeletonModel):
        raise invalid("model", model, "a kernel or a network of this package")
    return Architecture.of(model)


def _bound(architecture: Architecture) -> float:
    """Return the least C for which every activation is C-bounded."""
    return max(sigma.suprema.max() for sigma in set(architecture.sigmas))


def _is_relu(architecture: Architecture) -> bool:
    """Tell the theorems' two families apart, and refuse an architecture that is in neither."""
    wiring = architecture.wiring
    if any(architecture.biases):
        raise ValueError("The theorems assume networks without biases: pass bias_fraction=0.")
    for i, layer in enumerate(wiring.layers):
        if wiring.depths[i] > 1 and any(source.group == INPUTS for source in layer.sources):
            raise ValueError(
                "The theorems assume that only the first layer reads input nodes: pass a skeleton "
                "without a skip edge from an input."
            )
    names = {activation.name for activation in architecture.activations}
    if names != {"relu"} and _bound(architecture) == math.inf:
        raise ValueError(
            f"The theorems assume that every activation is ReLU or that all are C-bounded, unlike "
            f"{sorted(names)}: pass activation='relu' or 'tanh', for example."
        )
    return names == {"relu"}


def _theorem(network: Any, architecture: Architecture, k: int | None) -> tuple[int, float]:
    """Return the theorem that covers a network, and the L by which to rescale its loss."""
    relu, loss = _is_relu(architecture), Settings.of(network).loss
    if loss == "squared_error":
        raise invalid("loss", loss, "another: the theorems assume a Lipschitz loss")
    if network.norm_penalty != 0:
        raise invalid("norm_penalty", network.norm_penalty, "0: the theorems assume no penalty")
    if getattr(network, "class_weight", None) is not None:
        raise invalid("class_weight", network.class_weight, "None: the theorems assume no weights")
    one_label = isinstance(network, SkeletonNetClassifier) and not is_multilabel(network)
    if check_bool("zero_prediction_layer", network.zero_prediction_layer):
        multiclass = one_label and (k or 2) > 2
        n_outputs = k if k and multiclass else getattr(network, "n_outputs_", 1)
        return 2 if relu else 1, make_loss(loss, multiclass).lipschitz(n_outputs)
    if relu or loss != "log_loss" or not one_label:
        raise ValueError(
            "zero_prediction_layer=False has only Theorem 3, which assumes C-bounded activations, "
            "one label a row and the logistic loss: pass activation='tanh' and loss='log_loss'."
        )
    if k is None:
        raise invalid("n_classes", k, "the number of classes, which Theorem 3 needs")
    return 3, 1.0


def _columns(y: Array, n_rows: int, n_classes: int) -> Array:
    """Return the column of each row's class."""
    if y.shape != (n_rows,):
        raise ValueError(f"y has shape {y.shape}: pass one label per row of scores, ({n_rows},).")
    present, positions = np.unique(y, return_inverse=True)
    if y.dtype.kind == "f" and not np.isfinite(present).all():
        raise ValueError("y contains NaN or infinity: pass a label for every row.")
    if len(present) == n_classes:
        return positions
    if set(present.tolist()) <= set(range(n_classes)):
        return y.astype(int)
    if n_classes == 2 and present.tolist() == [-1]:
        return positions
    raise invalid("y", present.tolist(), f"column numbers from 0 to {n_classes - 1}")
