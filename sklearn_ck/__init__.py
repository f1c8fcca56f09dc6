"""Infinite-width neural network kernels, and the networks that learn them, for scikit-learn."""

from . import theory
from ._stored import migrations as _migrations  # noqa: F401
from .comparison.compare import compare
from .comparison.result import Comparison
from .gaussian_process.classifier import ConjugateGPClassifier
from .gaussian_process.regressor import ConjugateGPRegressor
from .graphs.features import GraphFeatures
from .graphs.kernel import GraphKernel
from .kernel.kernels import ConjugateKernel, NeuralTangentKernel
from .kernel_class.estimators import KernelClassClassifier, KernelClassRegressor
from .kernel_class.perceptron import KernelPerceptron
from .network.classifier import SkeletonNetClassifier
from .network.features import SkeletonFeatures
from .network.regressor import SkeletonNetRegressor
from .ridge.classifier import ConjugateRidgeClassifier
from .ridge.regressor import ConjugateRidge
from .skeleton.activation import Activation
from .skeleton.graph import Skeleton
from .table.encoder import TableEncoder
from .whitener import Whitener

__version__ = "0.4.0"

__all__ = [
    "Activation",
    "Comparison",
    "ConjugateGPClassifier",
    "ConjugateGPRegressor",
    "ConjugateKernel",
    "ConjugateRidge",
    "ConjugateRidgeClassifier",
    "GraphFeatures",
    "GraphKernel",
    "KernelClassClassifier",
    "KernelClassRegressor",
    "KernelPerceptron",
    "NeuralTangentKernel",
    "Skeleton",
    "SkeletonFeatures",
    "SkeletonNetClassifier",
    "SkeletonNetRegressor",
    "TableEncoder",
    "Whitener",
    "compare",
    "theory",
]
