"""scikit-learn's own checks, on the shipped classes with their defaults."""

import re

import numpy as np
import pytest
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_ck.gaussian_process import fitting
from sklearn_ck.kernel_class import perceptron
from sklearn_ck.ridge import scales

from .helpers import ESTIMATORS, NETWORKS, ON_TABLES, remembered

#: Slow functions whose result follows from the estimator's class and so many first arguments.
PURE = [(fitting, "learn_sharp", 2), (scales, "learn_scales", 2), (perceptron, "perceptron", 5)]


def is_of_learning(check):
    """The other checks are about the interface, or repeat one of these on a memory map."""
    names = "_train|idempotent|equivalence|class_weight|classifiers_classes"
    named = re.search(names, check.func.__name__)
    return bool(named) and not check.keywords.get("readonly_memmap")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [kind() for kind in ESTIMATORS + ON_TABLES] + [kind(width=np.inf) for kind in NETWORKS]
)
def test_scikit_learn_check(estimator, check, monkeypatch, request):
    whole = request.config.getoption("whole_fits") or is_of_learning(check)
    if not whole:
        request.getfixturevalue("brief_learning")
        request.getfixturevalue("brief_training")
    if check.func.__name__ != "check_fit_idempotent":  # That one shows that they are pure.
        for owner, name, n_arguments in PURE:  # Many checks fit the very same numbers.
            function = remembered(getattr(owner, name), n_arguments, (type(estimator), whole))
            monkeypatch.setattr(owner, name, function)
    check(estimator)


@pytest.mark.parametrize("kind", ESTIMATORS + ON_TABLES)
def test_no_tag_excuses_a_check(kind):
    tags = get_tags(kind())
    assert not tags.non_deterministic
    assert not getattr(tags.classifier_tags or tags.regressor_tags, "poor_score", False)
