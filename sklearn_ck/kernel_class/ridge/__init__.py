"""Kernel ridge: the problem, choosing its scales and alpha, three solvers, two estimators."""

# Pickles of format 1 name this module.
from .classifier import ConjugateRidgeClassifier
from .regressor import ConjugateRidge

__all__ = ["ConjugateRidge", "ConjugateRidgeClassifier"]
