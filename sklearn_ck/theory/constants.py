"""The constants of a skeleton, from section 3 of the paper."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.checks import invalid
from ..kernel.kernels import SkeletonKernel
from ..network.initial_network import SkeletonModel
from ..skeleton.architecture import Architecture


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
    architecture = architecture_of(model)
    comp, depth = architecture.skeleton.comp, architecture.skeleton.depth
    lipschitz = max(max(s.suprema[1], abs(s(np.zeros(1))[0])) for s in set(architecture.sigmas))
    with np.errstate(over="ignore"):
        root = np.exp(math.log(comp) / 2)
        constants = root * np.array([8 * activation_bound(architecture), 4 * lipschitz]) ** depth
    return Complexity(comp, *constants.tolist())


def architecture_of(model: Any) -> Architecture:
    """Return the architecture of a kernel or a network, if it is one of the paper's."""
    if not isinstance(model, SkeletonKernel | SkeletonModel):
        raise invalid("model", model, "a kernel or a network of this package")
    architecture = Architecture.of(model)
    if architecture.beyond_paper:
        raise ValueError(
            f"The paper's theorems do not cover {', '.join(architecture.beyond_paper)}: pass a "
            "skeleton of plain conv and dense layers, on an embedding to spheres."
        )
    return architecture


def activation_bound(architecture: Architecture) -> float:
    """Return the least C for which every activation is C-bounded."""
    return max(sigma.suprema.max() for sigma in set(architecture.sigmas))
