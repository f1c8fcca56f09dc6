"""Translating the arguments of scikit-learn's MLPs, and the habits that come with them."""

from collections.abc import Callable, Collection
from functools import wraps
from typing import Any, TypeVar, cast

from ..._base.checks import invalid, is_auto, is_sequence
from ..._base.warn import warn
from .optimisers import BETA_1, BETA_2, EPSILON

Init = TypeVar("Init", bound=Callable[..., None])

#: The arguments that only an MLP has, and what to pass in their place, if anything.
_TRANSLATIONS = {
    "hidden_layer_sizes": "width",
    "learning_rate_init": "learning_rate, which is in the same units only under solver='adam'",
    "alpha": "weight_decay, which is alpha divided by the batch size, doubled for a regressor",
    "shuffle": "sampling",
    **dict.fromkeys(["power_t", "nesterovs_momentum", "beta_1", "beta_2", "epsilon", "max_fun"]),
}

#: The MLPs' batch_size="auto", and their default learning_rate_init.
_BATCH_SIZE, _DEFAULT_RATE = 200, 1e-3

_SAME = "activation", "max_iter", "early_stopping", "validation_fraction", "n_iter_no_change"
_SAME_TOO = "warm_start", "verbose", "random_state"


def refuse_mlp_names(model: Any, names: Collection[str], error: type[Exception]) -> None:
    """Refuse an argument that only an MLP has, and say what stands for it."""
    for name in filter(_TRANSLATIONS.__contains__, names):
        remedy = f"pass {_TRANSLATIONS[name]}" if _TRANSLATIONS[name] else "leave it out"
        raise error(
            f"{name} is an MLP's argument: {remedy}. {type(model).__name__}.from_mlp(mlp) "
            "translates all of an MLP's arguments."
        )


def explaining_mlp_names(init: Init) -> Init:
    """Give a constructor's TypeError a remedy. Its signature stays as it is."""

    @wraps(init)
    def explained(self: Any, *args: Any, **kwargs: Any) -> None:
        refuse_mlp_names(self, kwargs, TypeError)
        init(self, *args, **kwargs)

    return cast(Init, explained)


def refuse_mlp_values(model: Any) -> None:
    """Refuse a value that an MLP takes under the same name, and say what stands for it."""
    if isinstance(rate := model.learning_rate, str) and rate in (
        "constant",
        "adaptive",
        "invscaling",
    ):
        schedule = "constant" if rate == "constant" else "adaptive"
        raise invalid("learning_rate", rate, f"schedule={schedule!r}; this is a number or 'auto'")
    if is_sequence(model.depth):  # An MLP's first argument is its layers' sizes.
        raise invalid("depth", model.depth, f"width={model.depth!r} for sizes, or use from_mlp")
    if isinstance(model.solver, str) and model.solver == "lbfgs":
        raise invalid("solver", "lbfgs", "'sgd' or 'adam', or use ConjugateRidge on small tables")


def nearest_arguments(mlp: Any) -> dict[str, Any]:
    """Return a network's arguments for an MLP's, and warn of those that have no counterpart."""
    sizes, adam = mlp.hidden_layer_sizes, mlp.solver != "sgd"
    widths = tuple(sizes) if is_sequence(sizes) else (sizes,)
    if not widths:
        raise invalid("hidden_layer_sizes", sizes, "at least one layer, or use a linear model")
    batch_size = _BATCH_SIZE if is_auto(mlp.batch_size) else mlp.batch_size
    factor = 1 if hasattr(mlp, "predict_proba") else 2  # Our squared error has no ½.
    own_rate = mlp.learning_rate_init != _DEFAULT_RATE
    lost = {
        "solver": mlp.solver == "lbfgs",
        "loss": getattr(mlp, "loss", None) == "poisson",
        "learning_rate_init": own_rate and mlp.solver != "adam",
        "learning_rate": not adam and mlp.learning_rate == "invscaling",
        "nesterovs_momentum": not adam and mlp.nesterovs_momentum and mlp.momentum,
        "beta_1": adam and mlp.beta_1 != BETA_1,
        "beta_2": adam and mlp.beta_2 != BETA_2,
        "epsilon": adam and mlp.epsilon != EPSILON,
    }
    if names := [f"{name}={getattr(mlp, name)!r}" for name, is_lost in lost.items() if is_lost]:
        warn(f"from_mlp cannot honour {', '.join(names)}, and leaves it out.")
    keeps_rate = own_rate and mlp.solver == "adam"
    return {
        **{name: getattr(mlp, name) for name in (*_SAME, *_SAME_TOO)},
        "depth": len(widths),
        "width": widths,
        "solver": "adam" if adam else "sgd",
        "learning_rate": mlp.learning_rate_init if keeps_rate else "auto",
        "momentum": 0.0 if adam else mlp.momentum,
        "weight_decay": factor * mlp.alpha / batch_size,
        "batch_size": batch_size,
        "sampling": "shuffle" if mlp.shuffle else "sequential",
        "tol": mlp.tol * (1 if mlp.early_stopping else factor),
    }
