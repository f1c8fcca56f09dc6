"""The losses by name."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ck.losses import CLASSIFICATION_LOSSES, make_loss

from .helpers import rows
from .oracles import row_losses


@pytest.mark.parametrize("name", CLASSIFICATION_LOSSES)
@pytest.mark.parametrize("k", [1, 4])
def test_a_name_gives_its_formula_and_a_tight_lipschitz_constant(name, k):
    loss, scores, y = make_loss(name, k > 1), 30 * rows(200, k), np.arange(200) % max(k, 2)
    targets = np.eye(k)[y] if k > 1 else 2.0 * y[:, None] - 1
    assert loss.name == name
    assert_allclose(loss.value(scores, targets), row_losses(name, scores, y), atol=1e-12)
    if name != "squared_error":
        steepest = np.linalg.norm(loss.gradient(scores, targets), axis=1).max()
        assert steepest == pytest.approx(loss.lipschitz(k))


@pytest.mark.parametrize("multiclass", [False, True])
def test_an_unknown_name_is_refused(multiclass):
    with pytest.raises(ValueError, match="loss='huber'"):
        make_loss("huber", multiclass)
