"""Where pickles of format 1 look for the ridge estimators."""

from ...ridge.classifier import ConjugateRidgeClassifier as ConjugateRidgeClassifier
from ...ridge.regressor import ConjugateRidge as ConjugateRidge
