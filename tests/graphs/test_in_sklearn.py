"""Lists of graphs in pipelines, searches, workers and pickles."""

import io
import pickle
import warnings

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import sklearn_ck as ck
from sklearn_ck.graphs import finite, gram

from ..helpers import rows
from . import oracle

#: Rings of equal labels and of alternating ones, whose nodes alone do not tell them apart.
RINGS = [
    (np.roll(np.eye(n), 1, axis=0), labels)
    for n in range(12, 24, 2)
    for labels in (np.arange(n) % 2, np.arange(n) * 2 // n)
]
Y = np.arange(len(RINGS)) % 2


def both(**options):
    return ck.GraphKernel(**options), ck.GraphFeatures(width=32, random_state=0, **options)


@pytest.mark.parametrize("kernel", [None, ck.NeuralTangentKernel()])
def test_a_search_over_the_depth(kernel):
    model = make_pipeline(ck.GraphKernel(kernel), SVC(kernel="precomputed", C=100))
    search = GridSearchCV(model, {"graphkernel__kernel__depth": [3, 1]}, cv=2).fit(RINGS, Y)
    assert search.best_score_ == 1
    expected = oracle.gram(RINGS, [0] * 3, tangent=kernel is not None)[:2, :2]
    assert_allclose(search.best_estimator_[0].transform(RINGS[:2])[:, :2], expected, rtol=1e-9)


def test_kernel_ridge():
    model = make_pipeline(ck.GraphKernel(), KernelRidge(kernel="precomputed", alpha=0.1))
    K = oracle.gram(RINGS[:6], n_fitted=4)
    expected = K[4:, :4] @ np.linalg.solve(K[:4, :4] + 0.1 * np.eye(4), Y[:4])
    assert_allclose(model.fit(RINGS[:4], Y[:4]).predict(RINGS[4:6]), expected, rtol=1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "last",
    [
        SVC(C=100),
        KernelRidge(alpha=1e-3),
        ck.ConjugateRidge(learn_scales=False),
        ck.SkeletonNetClassifier(width=32, length_scale=0.1, solver="adam", random_state=0),
    ],
    ids=lambda last: type(last).__name__,
)
def test_features_in_front_of_an_estimator(last):
    assert cross_val_score(make_pipeline(both()[1], last), RINGS, Y, cv=2).min() > 0.7


@pytest.mark.usefixtures("forkserver")
def test_workers_and_progress(monkeypatch, capsys):
    expected = [model.fit_transform(RINGS) for model in both()]
    assert not capsys.readouterr().err
    for module, many in ((gram, "_TILES"), (finite, "_PIECES")):
        monkeypatch.setattr(module, "_NODES", 40)
        monkeypatch.setattr(module, many, 2)
    with joblib.parallel_config("loky"):
        for model, values in zip(both(n_jobs=2, verbose=True), expected, strict=True):
            assert_allclose(model.fit_transform(RINGS), values, rtol=1e-12)
            assert "100%" in capsys.readouterr().err
        model = make_pipeline(ck.GraphKernel(), SVC(kernel="precomputed", C=100))
        assert_array_equal(cross_val_score(model, RINGS, Y, cv=2, n_jobs=2), 1)


def test_a_long_job_warns_before_it_starts(monkeypatch):
    monkeypatch.setattr(gram, "prepare", lambda *_: pytest.fail("It started."))
    graphs = [(sparse.identity(500), rows(500, 2))] * 160
    with warnings.catch_warnings(), pytest.raises(UserWarning, match=r"hours.*GraphFeatures"):
        warnings.simplefilter("error")
        ck.GraphKernel(ck.ConjugateKernel(2, "tanh")).fit_transform(graphs)


@pytest.mark.parametrize("model", both(), ids=["kernel", "features"])
def test_a_fit_stands_alone_and_pickles(model):
    with pytest.raises(NotFittedError):
        model.transform(RINGS)
    graphs = oracle.random_graphs(np.random.default_rng(0))
    given = [(A.copy(), X.copy()) for A, X in graphs]
    expected = model.set_params(kernel__depth=3).fit_transform(given)
    model.set_params(kernel__depth=1, aggregation="mean", normalize=False)
    for A, X in given:
        A[:] = X[:] = 0
    named = set()

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            named.update([name] * (not module.startswith("numpy")))
            return super().find_class(module, name)

    stored = pickle.dumps(model)
    assert_allclose(Reader(io.BytesIO(stored)).load().transform(graphs), expected, rtol=1e-12)
    assert named == {type(model).__name__, "ConjugateKernel"}
    assert "_sklearn_ck_format" in model.__getstate__()
    frame = model.set_output(transform="pandas").transform(graphs)
    assert list(frame) == list(model.get_feature_names_out())
