"""From the arguments `model` and `kernel` to the two things that are compared."""

from typing import Any

from sklearn.base import clone

from .._base.inputs import check_seed
from .pipelines import ending_in, last_step


def seeded(model: Any) -> Any:
    """Return `model` with a seed for its network, so that every width draws the same batches."""
    network = last_step(model)
    if network.random_state is not None:  # A clone copies a generator, state and all.
        return model
    seed = int(check_seed(None).randint(2**31 - 1))
    return ending_in(model, clone(network).set_params(random_state=seed))
