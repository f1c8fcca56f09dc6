"""scikit-learn's own checks, on the shipped classes with their defaults."""

import copy
import hashlib

import cloudpickle
import numpy as np
import pytest
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_ck.kernel_class import perceptron
from sklearn_ck.process.learning import Learner
from sklearn_ck.ridge import scales

from .helpers import ESTIMATORS, NETWORKS, ON_TABLES

#: Slow functions whose result follows from the estimator's class and so many first arguments.
PURE = [(Learner, "learn", 3), (scales, "learn_scales", 2), (perceptron, "perceptron", 5)]
RESULTS = {}


def remembered(function, kind, n_arguments):
    """Many checks fit the very same numbers, in other containers or as a first step."""

    def call(*arguments):
        key = function, kind, hashlib.sha256(cloudpickle.dumps(arguments[:n_arguments])).digest()
        if key not in RESULTS:
            RESULTS[key] = function(*arguments)
        return copy.deepcopy(RESULTS[key])

    return call


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [kind() for kind in ESTIMATORS + ON_TABLES] + [kind(width=np.inf) for kind in NETWORKS]
)
def test_scikit_learn_check(estimator, check, monkeypatch):
    if check.func.__name__ != "check_fit_idempotent":  # That one shows that they are pure.
        for owner, name, n_arguments in PURE:
            function = remembered(getattr(owner, name), type(estimator), n_arguments)
            monkeypatch.setattr(owner, name, function)
    check(estimator)


@pytest.mark.parametrize("kind", ESTIMATORS + ON_TABLES)
def test_no_tag_excuses_a_check(kind):
    tags = get_tags(kind())
    assert not tags.non_deterministic
    assert not getattr(tags.classifier_tags or tags.regressor_tags, "poor_score", False)
