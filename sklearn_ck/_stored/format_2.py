"""From format 2 to format 3: the estimators that only gained attributes."""

from ..ridge.classifier import ConjugateRidgeClassifier
from .formats import State, migrates


@migrates(ConjugateRidgeClassifier, from_format=2)
def _ridge_classifier(state: State) -> None:
    if "dual_coef_" in state:
        state.update(_for_new_subjects=None, _shifts=0.0)
