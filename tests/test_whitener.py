"""`Whitener` against the matrix power that defines it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, sparse

from sklearn_ck import Whitener

from .helpers import peak_bytes, rows


@pytest.mark.parametrize("n", [5, 12, 700])
@pytest.mark.parametrize("shrinkage", [0.1, 1.0])
def test_it_is_the_inverse_root_of_the_shrunk_covariance(n, shrinkage):
    X, new = 1e3 + rows(n, 12) @ rows(12, 12, seed=1), 1e3 + rows(4, 12, seed=2)
    covariance = np.cov(X.T, bias=True)
    shrunk = covariance + shrinkage * np.trace(covariance) / 12 * np.eye(12)
    root = linalg.inv(linalg.sqrtm(shrunk))
    root /= np.sqrt(np.square((X - X.mean(axis=0)) @ root).mean())
    whitener = Whitener(shrinkage).fit(sparse.csr_array(X))
    assert_allclose(whitener.transform(new), (new - X.mean(axis=0)) @ root, atol=1e-10)
    assert_allclose(whitener.inverse_transform(whitener.transform(new)), new)


def test_without_shrinkage_what_never_varied_is_dropped():
    X = rows(4, 9)
    whitener = Whitener(0).fit(X)
    assert_allclose(linalg.svdvals(whitener.transform(X)), [12**0.5] * 3 + [0], atol=1e-10)
    unseen = linalg.null_space(X - X.mean(axis=0)).T
    assert_allclose(whitener.transform(X.mean(axis=0) + unseen), 0, atol=1e-12)


@pytest.mark.parametrize("n", [1, 7])
def test_constant_rows_are_only_centred(n):
    whitener = Whitener().fit(np.full((n, 3), 0.1))
    assert_allclose(whitener.transform([[0.1, 1.1, -0.9]]), [[0, 1, -1]])


def test_bytes_and_few_long_rows():
    X = np.random.default_rng(0).integers(256, size=(10, 5000), dtype=np.uint8)
    assert peak_bytes(lambda: Whitener().fit_transform(X)) < 5000**2
    assert_allclose(Whitener().fit_transform(X), Whitener().fit_transform(X / 255), atol=1e-12)


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_the_unit_of_the_rows_plays_no_part(scale):
    X = rows(9, 3)
    assert_allclose(Whitener().fit_transform(scale * X), Whitener().fit_transform(X))


def test_a_failed_fit_keeps_the_earlier_one():
    whitener = Whitener().fit(rows(9, 3))
    before = whitener.transform(rows(2, 3))
    with pytest.raises(ValueError, match="shrinkage="):
        whitener.set_params(shrinkage=-1).fit(rows(9, 4))
    assert_allclose(whitener.transform(rows(2, 3)), before)


def test_a_column_that_is_lost_in_the_others_rounding_is_named():
    with pytest.warns(UserWarning, match="Column 1.*StandardScaler"):
        Whitener(0).fit(rows(200, 3) * [1e7, 1, 1e6])


@pytest.mark.parametrize(("n", "d"), [(200, 10), (8, 300)])
@pytest.mark.parametrize(("dtype", "offset"), [("f2", 5), ("f4", 0), ("f4", 100), ("f8", 1e12)])
def test_the_cells_own_rounding_is_no_direction(n, d, dtype, offset):
    X = (rows(n, 3) @ rows(3, d, seed=1) + offset).astype(dtype)
    assert len(Whitener(0).fit(X).components_) == 3
