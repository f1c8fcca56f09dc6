"""From format 1 to format 2."""

from .._base.targets import LabelCode
from ..comparison.result import Comparison, row_labels
from ..network.fitting import SkeletonNet
from ..network.run_state import RunState
from ..ridge.classifier import ConjugateRidgeClassifier
from ..ridge.estimator import RidgeEstimator
from ..ridge.regressor import ConjugateRidge
from .formats import State, migrates


@migrates(RidgeEstimator, from_format=1)
def _ridge(state: State) -> None:
    state["learn_scales"] = "auto"
    if "dual_coef_" in state:
        state["_importances"] = None


@migrates(ConjugateRidge, from_format=1)
def _ridge_regressor(state: State) -> None:
    state["alpha_per_target"] = False
    if "dual_coef_" in state:
        state["_factors"] = {}


@migrates(ConjugateRidgeClassifier, from_format=1)
def _ridge_classifier(state: State) -> None:
    state["class_weight"] = None
    if "dual_coef_" in state:  # Typical fitted values. One-hot outputs span half of ±1.
        one_hot = LabelCode(state["classes_"], state["_multilabel"]).multiclass
        state["_sharpness"] = 8.0 if one_hot else 4.0


@migrates(SkeletonNet, from_format=1)
def _network(state: State) -> None:
    state.update(parametrization="auto", solver="sgd", momentum=0.0, weight_decay=0.0)
    if "coefs_" in state:
        state.update(parametrization_="paper", validation_loss_curve_=None)
        weight_seen, rows_seen = state.pop("_weight_seen")
        state["_state"] = RunState(
            state.pop("_seed"),
            state.pop("_initial"),
            state.pop("_normalized", False),
            weight_seen,
            rows_seen,
            requested_rate=state.pop("_requested_rate"),
            full_rate=state.pop("_full_rate"),
            reference_loss=state.pop("_reference_loss"),
            held_out=state.pop("_held_out"),
            frozen=state["train"] == "last_layer",
        )


@migrates(Comparison, from_format=1)
def _comparison(state: State) -> None:
    """Only each network's largest width was kept. The networks' rows come first."""
    results = state["results"]
    network = results["model"] == "network"
    widths = [(width,) for width in results["width"][network]]
    labels = row_labels(widths, results["norm_bound"][~network].tolist())
    state.update(results={"label": labels} | results, curves={})
