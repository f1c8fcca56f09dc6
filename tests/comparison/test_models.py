"""Which network and which kernel `compare` makes of its arguments."""

import numpy as np
import pytest
from sklearn.base import clone

from sklearn_ck import SkeletonNetRegressor, compare

from ..helpers import task

NETWORK = SkeletonNetRegressor(n_steps=10, learning_rate=0.2, batch_size=4, random_state=0)
X, Y = task(NETWORK)
SMALL = {"widths": [8], "norm_bounds": [2], "cv": [(np.arange(40), np.arange(40, 60))]}


@pytest.mark.parametrize("seed", [None, np.random.RandomState(0)], ids=["None", "RandomState"])
def test_all_widths_get_the_same_batches(seed):
    network = clone(NETWORK).set_params(random_state=seed)
    losses = compare(network, X, Y, **SMALL | {"widths": [np.inf] * 2}).results["mean_train_loss"]
    assert losses[0] == losses[1] and network.random_state is seed


def test_without_a_seed_each_call_draws_anew():
    network = clone(NETWORK).set_params(random_state=None)
    first, second = (compare(network, X, Y, **SMALL).results["mean_train_loss"] for _ in range(2))
    assert first[0] != second[0]
