"""Every warning points at the user's line."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import DotProduct
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sklearn_ck as ck

from .helpers import rows

X, Y = rows(60, 3), np.arange(60) % 2


@pytest.mark.parametrize(
    "model",
    [
        ck.ConjugateRidge(DotProduct(), 0),
        ck.ConjugateRidge(solver="iterative", alpha=1e-3, tol=1e-30, max_iter=1),
        ck.KernelClassClassifier(max_iter=1, tol=1e-12),
        ck.KernelPerceptron(max_iter=1),
        ck.SkeletonNetClassifier(max_iter=1),
    ],
)
@pytest.mark.parametrize("wrap", [lambda m: m, make_pipeline, lambda m: GridSearchCV(m, {}, cv=2)])
def test_at_any_depth_of_calls(model, wrap):
    with pytest.warns(Warning) as caught:
        wrap(model).fit(X, Y)
    assert {warning.filename for warning in caught} == {__file__}


def test_one_helper_makes_them_all():
    paths = Path(ck.__file__).parent.rglob("*.py")
    assert [p.name for p in paths if b"warnings.warn(" in p.read_bytes()] == ["warn.py"]
