"""Where pickles of format 2 look for the classifier."""

from ...ridge.classifier import ConjugateRidgeClassifier as ConjugateRidgeClassifier
