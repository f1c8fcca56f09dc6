"""From format 2 to format 3: the estimators that only gained attributes."""

import numpy as np

from ..comparison.result import Comparison
from ..graphs.collection import UNLABELLED
from ..graphs.features import GraphFeatures
from ..graphs.kernel import GraphKernel
from ..graphs.transformer import GraphTransformer
from ..ridge.classifier import ConjugateRidgeClassifier
from .formats import State, migrates


@migrates(ConjugateRidgeClassifier, from_format=2)
def _ridge_classifier(state: State) -> None:
    if "dual_coef_" in state:
        state.update(_for_new_subjects=None, _shifts=0.0)


@migrates(GraphTransformer, from_format=2)
def _graph_transformer(state: State) -> None:
    """Edge labels were ignored, and 1.0 beside text was "1.0". Both stay so."""
    state["edge_attribute"] = None
    if "kernel_" in state:
        state.update(_attributes=(state.pop("_attribute"), None), _edge_kinds=[False])
        state["_casts_labels"] = True


@migrates(GraphKernel, from_format=2)
def _graph_kernel(state: State) -> None:
    if "kernel_" in state:
        graphs = state["_graphs"]
        codes = np.full(len(graphs["weights"]), UNLABELLED, np.int32)
        state["_graphs"] = graphs | {"edge_codes": codes, "edge_labels": np.array([], dtype=str)}


@migrates(GraphFeatures, from_format=2)
def _graph_features(state: State) -> None:
    if "kernel_" in state:
        state["_unit"] = 1.0


@migrates(Comparison, from_format=2)
def _comparison(state: State) -> None:
    """The matched score is unknown."""
    results = state["results"]
    state["results"] = results | {
        name.replace("matched_norm", "matched_test_score"): np.full(len(column), np.nan)
        for name, column in results.items()
        if name.endswith("matched_norm")
    }
