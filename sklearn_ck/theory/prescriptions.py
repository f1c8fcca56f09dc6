"""The rates, steps and widths for which the theorems hold."""

import math
from dataclasses import dataclass

import numpy as np

from .._base.checks import check_int, check_real, invalid
from ..kernel.kernels import SkeletonKernel
from ..network.fitting import SkeletonNet
from ..network.initial_network import SkeletonModel
from .constants import activation_bound, architecture_of, complexity
from .hypotheses import covering_theorem, is_relu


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
        The number of features.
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
    architecture = architecture_of(network)
    d = np.diff(architecture.embedder(check_int("n_features", n_features)).offsets).max()
    k = None if n_classes is None else check_int("n_classes", n_classes, low=2)
    k = k or len(getattr(network, "classes_", ())) or None
    theorem, lipschitz = covering_theorem(network, architecture, k)
    constants, size = complexity(network), architecture.skeleton.n_nodes
    c = 1 if theorem == 2 else activation_bound(architecture)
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
    architecture = architecture_of(model)
    epsilon, delta = check_real("epsilon", epsilon), check_real("delta", delta, 0, 1)
    depth, size = np.float64(architecture.skeleton.depth), architecture.skeleton.n_nodes
    with np.errstate(over="ignore"):
        if is_relu(architecture):
            width = (depth / min(epsilon, 1 / depth)) ** 2 * math.log(size / delta)
        else:
            growth = (4 * activation_bound(architecture) ** 4) ** (depth + 1)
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
