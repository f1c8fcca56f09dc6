"""scikit-learn's own checks, on the shipped classes with their defaults."""

import numpy as np
import pytest
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

from .helpers import ESTIMATORS, NETWORKS, ON_TABLES


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [kind() for kind in ESTIMATORS + ON_TABLES] + [kind(width=np.inf) for kind in NETWORKS]
)
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", ESTIMATORS + ON_TABLES)
def test_no_tag_excuses_a_check(kind):
    tags = get_tags(kind())
    assert not tags.non_deterministic
    assert not getattr(tags.classifier_tags or tags.regressor_tags, "poor_score", False)
