"""The rates, steps and widths for which the theorems hold."""

import math
from dataclasses import InitVar, dataclass
from typing import Any

import numpy as np

from .._base.checks import check_bool, check_int, check_real, invalid
from ..kernel.kernels import SkeletonKernel
from ..network.fitting import SkeletonNet
from ..network.initial_network import SkeletonModel
from ..skeleton.architecture import Architecture
from .constants import activation_bound, architecture_of, complexity
from .hypotheses import covering_theorem, is_relu, unequal_widths


@dataclass(frozen=True)
class Prescription:
    """Arguments of Algorithm 1 for which a theorem holds.

    The numbers hold for a constant rate and independent batches, which are not a network's
    defaults. ``network.set_params(**prescription.params)`` sets all of it.

    Attributes
    ----------
    theorem : int
        1, 2 or 3.
    learning_rate : float
        The largest η′.
    n_steps : float
        The least T at that rate.
    width : float
        The least r for that rate and those steps. With unequal widths, that of the narrowest layer.
    proportions : tuple of int or None
        The network's own widths, if it has one per layer. `params` keeps their ratios.
    """

    theorem: int
    learning_rate: float
    n_steps: float
    width: float
    proportions: InitVar[tuple[int, ...] | None] = None

    def __post_init__(self, proportions: tuple[int, ...] | None) -> None:
        vars(self)["proportions"] = proportions

    @property
    def params(self) -> dict[str, Any]:
        """The arguments for the network's `set_params`, with the steps and widths rounded up."""
        if not math.isfinite(self.n_steps + self.width):
            raise ValueError(
                "The prescribed numbers overflow, so no network can take them: pass a smaller "
                "depth or norm_bound, or a larger epsilon."
            )
        width: int | tuple[int, ...] = math.ceil(self.width)
        if proportions := vars(self).get("proportions"):
            factor = -(-math.ceil(self.width) // min(proportions))
            width = tuple(factor * each for each in proportions)
        return {
            "learning_rate": self.learning_rate,
            "n_steps": math.ceil(self.n_steps),
            "width": width,
            "schedule": "constant",
            "sampling": "iid",
            "parametrization": "paper",
            "early_stopping": False,
        }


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

    Section 3.1 extends the theorems to shared weights, to batches drawn from a training set, whose
    training loss is then bounded, and to unequal widths, if no node above the first layer is wider
    than all that it reads.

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
        The theorem, its three numbers, and the `params` that give them to the network.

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
    >>> SkeletonNetClassifier().set_params(**plan.params).schedule
    'constant'
    """
    if not isinstance(network, SkeletonNet):
        raise invalid("network", network, "a SkeletonNetClassifier or a SkeletonNetRegressor")
    m = np.float64(check_real("norm_bound", norm_bound))
    epsilon = check_real("epsilon", epsilon, 0, 1)
    delta, constant = check_real("delta", delta, 0, 1), check_real("constant", constant)
    architecture = architecture_of(network)
    d = _input_dimension(architecture, n_features)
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
        numbers = float(rate / lipschitz), float(time / rate), float(constant * width)
    return Prescription(theorem, *numbers, unequal_widths(network, architecture))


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


def transfer_width(
    model: SkeletonKernel | SkeletonModel,
    *,
    norm_bound: float,
    epsilon: float | None = None,
    delta: float,
    lipschitz: float = 1.0,
    n_features: int | None = None,
    separable: bool = False,
    constant: float = 1.0,
) -> float:
    """Return a width at which the untrained network can imitate any kernel model of norm M.

    At that width some prediction layer, such as that of `transfer`, comes within ε of the kernel
    model's loss. With n inner nodes, and logarithms that count as at least 1, it is

    - (LM/ε)⁴·(4C⁴)^(depth + 1)·log(LMCn/εδ) for C-bounded activations (Theorem 21);
    - (LM/ε)⁴·depth³·log(LMn/εδ) + d for ReLU (Theorem 22), where an ε above 1/depth counts as that;
    - M⁴·(4C⁴)^(depth + 1)·log(nM/δ) for `separable` classes (Corollary 23).

    Parameters
    ----------
    model : kernel or network
        Anything with the six architecture arguments.
    norm_bound : float
        M.
    epsilon : float, optional
        ε, the excess loss allowed. It is needed unless the classes are `separable`.
    delta : float
        δ, the probability of failure.
    lipschitz : float, default=1.0
        L, the loss's Lipschitz constant.
    n_features : int, optional
        The number of features, which gives Theorem 22 its d, the dimension of an input node. By
        default a fitted network's, and otherwise d is left out.
    separable : bool, default=False
        Whether a function of norm M separates the classes with a margin of 1. The network then does
        so on all but a share δ of the samples. It needs C-bounded activations.
    constant : float, default=1.0
        The factor hidden in the theorem's ≳.

    Returns
    -------
    float
        The least r for which the theorem holds.

    Examples
    --------
    >>> from sklearn_ck import ConjugateKernel, theory
    >>> round(theory.transfer_width(ConjugateKernel(depth=2), norm_bound=1, epsilon=0.1, delta=0.1))
    423865
    """
    architecture = architecture_of(model)
    m, delta = np.float64(check_real("norm_bound", norm_bound)), check_real("delta", delta, 0, 1)
    lipschitz, relu = check_real("lipschitz", lipschitz), is_relu(architecture)
    depth, size = np.float64(architecture.skeleton.depth), architecture.skeleton.n_nodes
    n_features = getattr(model, "n_features_in_", None) if n_features is None else n_features
    d = 0 if n_features is None else _input_dimension(architecture, n_features)
    if check_bool("separable", separable) and relu:
        raise invalid("separable", True, "False, or a C-bounded activation such as 'tanh'")
    with np.errstate(over="ignore"):
        c = 1 if relu else activation_bound(architecture)
        growth = depth**3 if relu else (4 * c**4) ** (depth + 1)
        if separable:
            ratio, count = m, float(size)
        else:
            epsilon = min(check_real("epsilon", epsilon), 1 / depth if relu else math.inf)
            ratio, count = lipschitz * m / epsilon, c * size
        width = ratio**4 * growth * math.log(max(ratio * count / delta, math.e)) + d * relu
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


def _input_dimension(architecture: Architecture, n_features: int) -> int:
    """Return d, the largest dimension of an embedded input node."""
    return int(np.diff(architecture.embedder(check_int("n_features", n_features)).offsets).max())
