"""What several test modules share."""

import copy
import hashlib
import tracemalloc

import cloudpickle
import numpy as np
from sklearn.base import is_classifier

import sklearn_ck as ck

KERNELS = [ck.ConjugateKernel, ck.NeuralTangentKernel]
NETWORKS = [ck.SkeletonNetClassifier, ck.SkeletonNetRegressor]
ESTIMATORS = [
    *NETWORKS,
    ck.SkeletonFeatures,
    ck.Whitener,
    ck.KernelClassClassifier,
    ck.KernelClassRegressor,
    ck.KernelPerceptron,
    ck.ConjugateRidge,
    ck.ConjugateRidgeClassifier,
]
#: They take raw tables, and so much of what the others refuse.
PROCESSES = [ck.ConjugateGPRegressor, ck.ConjugateGPClassifier]
ON_TABLES = [ck.TableEncoder, *PROCESSES]

SKIPS = ck.Skeleton.from_graph(
    {"out": (None, ["a", "b", 0]), "a": (None, [0, 1]), "b": ("erf", [1, "a", 2])},
    columns=[[0, 1], [2], [5, 3, 4, 1]],
)

_RESULTS = {}


def rows(n, d, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d))


def task(model, n=60, d=4, n_classes=3, seed=0):
    """Return rows, and targets of the kind that `model` takes."""
    X = rows(n, d, seed)
    y = X[:, 0] + np.sin(2 * X[:, -1])
    return X, np.argsort(np.argsort(y)) * n_classes // n if is_classifier(model) else y


def outputs(model, X):
    """Return the most informative output of a fitted estimator."""
    method = next(m for m in ("decision_function", "predict", "transform") if hasattr(model, m))
    return getattr(model, method)(X)


def remembered(function, n_arguments, setting):
    """Return a function that computes once for each `setting` and so many first arguments."""

    def call(*arguments):
        key = function, setting, hashlib.sha256(cloudpickle.dumps(arguments[:n_arguments])).digest()
        if key not in _RESULTS:
            _RESULTS[key] = function(*arguments)
        return copy.deepcopy(_RESULTS[key])

    return call


def peak_bytes(function):
    ck.ConjugateKernel()(rows(2100, 1))  # What a process loads only once, as numba, is not counted.
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
