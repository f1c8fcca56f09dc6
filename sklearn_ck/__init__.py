"""Infinite-width neural network kernels, and the networks that learn them, for scikit-learn."""

from .kernel.kernels import ConjugateKernel, NeuralTangentKernel
from .skeleton.activation import Activation
from .skeleton.graph import Skeleton

__version__ = "0.1.0"

__all__ = ["Activation", "ConjugateKernel", "NeuralTangentKernel", "Skeleton"]
