"""Costly kernels in the estimators: results, progress, and warnings that come at once."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor

import sklearn_ck as ck

from ..helpers import ESTIMATORS, KERNELS, rows, task

POOLED = ck.ConjugateKernel(skeleton=ck.Skeleton.grid(6, 6).conv(3).global_pool(), embedding="raw")
DEEP = ck.Skeleton.grid(32, 32).conv(3).conv(3).conv(3).global_pool()


@pytest.mark.parametrize("solver", ["exact", "iterative", "nystroem"])
def test_every_solver_gives_the_gaussian_process(solver):
    (X, y), new = task(ck.ConjugateRidge(), n=50, d=36), rows(5, 36, seed=1)
    ridge = ck.ConjugateRidge(POOLED, alpha=0.1, solver=solver, tol=1e-10).fit(X, y)
    process = GaussianProcessRegressor(POOLED, alpha=0.1, normalize_y=True).fit(X, y)
    assert_allclose(ridge.predict(new), process.predict(new), atol=1e-7)


def test_the_gram_matrix_is_built_once_with_a_progress_bar(capsys):
    n_entries = []

    class Counted(ck.ConjugateKernel):
        def __call__(self, *arguments):
            n_entries.append((gram := super().__call__(*arguments)).size)
            return gram

    X, y = task(ck.ConjugateRidge(), n=100, d=36)
    ridge = ck.ConjugateRidge(Counted(**POOLED.get_params()), verbose=True, alpha_per_target=True)
    ridge.fit(X, np.c_[y, X.sum(axis=1)])
    assert "Gram matrix: 100%" in capsys.readouterr().err and sum(n_entries) < 0.6 * 100**2
    assert ridge.alpha_[0] != ridge.alpha_[1]
    for coef, alpha, target in zip(
        ridge.dual_coef_.T, ridge.alpha_, (y, X.sum(axis=1)), strict=True
    ):
        assert_allclose(POOLED(X) @ coef + alpha * coef, target - target.mean(), atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "job",
    [
        lambda kernel, X: kernel(X),
        lambda kernel, X: (2 * kernel)(X, X[::-1]),
        lambda kernel, X: ck.ConjugateRidge(2 * kernel).fit(X, X[:, 0]),
        lambda kernel, X: ck.ConjugateRidge(kernel, solver="nystroem").fit(X, X[:, 0]),
        lambda kernel, X: ck.KernelClassRegressor(kernel).fit(X, X[:, 0]),
        lambda _, X: ck.SkeletonNetRegressor(skeleton=DEEP, width=np.inf).fit(X, X[:, 0]),
    ],
)
def test_hours_of_work_are_announced_before_they_start(job):
    with pytest.raises(UserWarning, match=r"hours.*SkeletonFeatures"):
        job(ck.ConjugateKernel(skeleton=DEEP), rows(3000, 1024))


def test_a_grid_too_long_to_pool_is_refused():
    kernel = ck.ConjugateKernel(skeleton=ck.Skeleton.grid(200_000).conv(9).global_pool())
    with pytest.raises(MemoryError, match="SkeletonFeatures"):
        kernel(rows(1, 200_000))


@pytest.mark.parametrize("kind", [*KERNELS, *ESTIMATORS])
@pytest.mark.parametrize("shape", [(9, 4, 5), (9, 4, 5, 3)])
def test_image_arrays_are_told_the_reshape(kind, shape):
    images, model = np.ones(shape, np.uint8), kind()
    with pytest.raises(ValueError, match=rf"X.reshape\(9, {images[0].size}\).*grid\(4, 5\)"):
        model(images) if kind in KERNELS else model.fit(images, np.arange(9) % 2)


def test_scales_are_learned_on_raw_rows_and_refused_under_a_pool():
    X, y = task(ck.ConjugateRidge(), n=80)
    ridge = ck.ConjugateRidge(ck.ConjugateKernel(1, "erf", embedding="raw"), learn_scales=True)
    assert ridge.fit(X, y).feature_importances_[[0, 3]].sum() > 0.95
    with pytest.raises(ValueError, match=r"learn_scales=True.*pool"):
        ridge.set_params(kernel=POOLED).fit(rows(80, 36), y)
