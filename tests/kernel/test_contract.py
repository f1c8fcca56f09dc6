"""What scikit-learn hands to a kernel, and what it expects back."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import SpectralClustering
from sklearn.datasets import load_iris, make_circles
from sklearn.decomposition import KernelPCA
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, NuSVC, OneClassSVM
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_ck import ConjugateKernel, Skeleton
from sklearn_ck.kernel import gram
from sklearn_ck.kernel.spheres import plan

from ..helpers import KERNELS, SKIPS, outputs, peak_bytes, rows

pytestmark = [pytest.mark.parametrize("kind", KERNELS), pytest.mark.usefixtures("either_loops")]
IRIS = load_iris(return_X_y=True)


@pytest.mark.parametrize("consumer", [SVC, NuSVC, SVR, OneClassSVM, KernelRidge, KernelPCA])
def test_consumers_match_a_precomputed_kernel(kind, consumer):
    X, y, new, kernel = rows(60, 4), np.arange(60) % 2, rows(9, 4, seed=1), kind(3)
    expected = outputs(consumer(kernel="precomputed").fit(kernel(X), y), kernel(new, X))
    model = pickle.loads(pickle.dumps(clone(consumer(kernel=kernel)).fit(X, y)))
    assert_allclose(outputs(model, new), expected, atol=1e-8)


def test_nystroem_with_every_row_is_exact(kind):
    X = rows(50, 3)
    features = Nystroem(kind(), n_components=50, n_jobs=2).fit_transform(X)
    assert_allclose(features @ features.T, kind()(X), atol=1e-9)


def test_gaussian_process_mean_is_ridge(kind):
    X, y = IRIS
    process = GaussianProcessRegressor(kind(), alpha=0.1, optimizer=None).fit(X, y)
    assert_allclose(process.predict(X), KernelRidge(0.1, kernel=kind()).fit(X, y).predict(X))


def test_spectral_clustering_separates_directions(kind):
    X = np.repeat(5 * np.eye(2), 20, axis=0) + 0.1 * rows(40, 2)
    labels = SpectralClustering(2, affinity=kind(), random_state=0).fit_predict(X)
    assert set(labels[:20]) == {1 - labels[-1]} and set(labels[20:]) == {labels[-1]}


@pytest.mark.usefixtures("forkserver")
def test_grid_search_in_processes_equals_the_serial_one(kind):
    model = make_pipeline(StandardScaler(), SVC(kernel=kind(), C=10))
    X, y = make_circles(120, noise=0.1, factor=0.5, random_state=0)
    serial, parallel = (
        GridSearchCV(model, {"svc__kernel__depth": np.array([1, 4])}, n_jobs=n_jobs).fit(X, y)
        for n_jobs in (None, 2)
    )
    assert_array_equal(
        serial.cv_results_["mean_test_score"], parallel.cv_results_["mean_test_score"]
    )
    assert serial.best_score_ > 0.95


def test_reordered_columns_are_refused(kind):
    frame = pd.DataFrame(IRIS[0], columns=list("abcd"))
    with pytest.raises(ValueError, match="feature names"):
        SVC(kernel=kind()).fit(frame, IRIS[1]).predict(frame[list("badc")])


def test_a_wrapped_kernel_says_to_pass_the_object(kind):
    with pytest.raises(ValueError, match="object itself"):
        KernelRidge(kernel=lambda x, y: kind()(x, y)).fit(*IRIS)


@pytest.mark.parametrize("X", [[[0, 0, 0], [1, 1, 1]], [[1], [-1]], np.float32([[1, 2], [1, 2]])])
@pytest.mark.parametrize("embedding", ["lift", "stereographic", "normalize"])
def test_result_is_fresh_finite_and_exact_on_equal_rows(kind, X, embedding):
    kernel = kind(embedding=embedding)
    K = kernel(X, np.array(X))
    assert K.dtype == np.float64 and np.isfinite(K).all()
    assert_array_equal(K.diagonal(), kernel.diag(X))
    K[:] = np.nan
    assert np.isfinite(kernel(X, X)).all()


@pytest.mark.parametrize("skeleton", [None, SKIPS, Skeleton.grid(3).conv(2).dense()])
def test_sparse_rows_on_every_skeleton(kind, skeleton):
    X, kernel = rows(150, 6).clip(0), kind(skeleton=skeleton, length_scale=np.arange(1, 7))
    assert_allclose(kernel(sparse.csr_array(X)), kernel(X), rtol=0, atol=1e-12)
    assert_allclose(kernel(X[:5], sparse.coo_matrix(X)), kernel(X[:5], X), rtol=0, atol=1e-12)


def test_memory_follows_the_result(kind):
    X, wide = rows(20_000, 3), sparse.eye(300, 200_000, format="csr")
    assert peak_bytes(lambda: kind().diag(X)) < 2e7
    assert peak_bytes(lambda: kind()(X[:1], X)) < 4e7
    assert peak_bytes(lambda: kind()(wide)) < 4e7


def test_panels_of_rows_join_up(kind, monkeypatch):
    X = rows(70, 5)
    expected = kind()(X)
    monkeypatch.setattr(gram, "_PANEL_BYTES", 1000)
    assert_allclose(kind()(X), expected, rtol=0, atol=1e-13)
    assert_allclose(kind()(X[:30], X), expected[:30], rtol=0, atol=1e-13)


def test_a_small_call_builds_no_table(kind, monkeypatch):
    monkeypatch.delattr(plan, "Table")
    assert kind(7, "cos")(rows(1, 3), rows(4000, 3)).shape == (1, 4000)


def test_concurrent_calls_agree_and_restore_blas(kind):
    X = rows(600, 4)
    with threadpool_limits(1):
        expected = kind()(X)
    before = [pool["num_threads"] for pool in threadpool_info()]
    with ThreadPoolExecutor(4) as pool:
        for K in pool.map(kind(), [X] * 8):
            assert_array_equal(K, expected)
    assert [pool["num_threads"] for pool in threadpool_info()] == before


def test_equality_repr_and_pickle(kind):
    kernel = kind(5, length_scale=np.ones(3))
    size = len(pickle.dumps(kernel))
    kernel(rows(400, 3))
    assert len(pickle.dumps(kernel)) == size
    assert repr(kernel) == f"{kind.__name__}(depth=5, length_scale=[1.0, 1.0, 1.0])"
    assert kernel == clone(kernel) == pickle.loads(pickle.dumps(kernel))
    for other in (kind(5, length_scale=np.ones(2)), ConjugateKernel(4), "precomputed"):
        assert kernel != other
