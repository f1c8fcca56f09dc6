"""From the arguments `model` and `kernel` to the two things that are compared."""

from typing import Any

from sklearn.base import clone

from .._base.checks import check_choice, invalid
from .._base.inputs import check_seed
from ..kernel.kernels import NeuralTangentKernel, SkeletonKernel
from ..network.fitting import SkeletonNet
from ..network.training.settings import Settings
from .pipelines import ending_in, last_step


def check_model(model: Any) -> Any:
    """Return a network or a pipeline that ends in one. A search stands for its best estimator."""
    last = last_step(model)
    if isinstance(last, SkeletonNet):
        return model
    if hasattr(last, "best_estimator_"):
        return check_model(ending_in(model, last.best_estimator_))
    if hasattr(last, "refit"):
        raise ValueError(
            f"model is a {type(last).__name__} with no best_estimator_: fit it with refit=True "
            "first, or pass the network itself."
        )
    wanted = "a SkeletonNetClassifier or SkeletonNetRegressor, or a Pipeline that ends in one"
    raise invalid("model", last, wanted)


def seeded(model: Any) -> Any:
    """Return `model` with a seed for its network, so that every width draws the same batches."""
    network = last_step(model)
    if network.random_state is not None:  # A clone copies a generator, state and all.
        return model
    seed = int(check_seed(None).randint(2**31 - 1))
    return ending_in(model, clone(network).set_params(random_state=seed))


def choose_kernel(kernel: Any, network: SkeletonNet) -> tuple[str, SkeletonKernel]:
    """Return the name of the kernel to set beside the network, and that kernel."""
    name = check_choice("kernel", kernel, ("auto", "conjugate", "tangent"))
    if name == "auto":
        name = "tangent" if _follows_the_tangent_kernel(Settings.of(network)) else "conjugate"
    conjugate = network.conjugate_kernel()
    return name, NeuralTangentKernel(**conjugate.get_params()) if name == "tangent" else conjugate


def _follows_the_tangent_kernel(settings: Settings) -> bool:
    """The hidden layers add their term only if they are trained, and a gradient reaches them."""
    reached = settings.train == "all" and not settings.zero_prediction_layer
    return settings.parametrization == "tangent" and reached
