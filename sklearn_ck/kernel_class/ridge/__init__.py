"""Kernel ridge: the problem, the choice of its penalty, three solvers, and two estimators."""

# Pickles of format 1 name this module.
from .estimators import ConjugateRidge, ConjugateRidgeClassifier

__all__ = ["ConjugateRidge", "ConjugateRidgeClassifier"]
