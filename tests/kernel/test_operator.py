"""The operator against the kernels' own two-argument calls."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, WhiteKernel

from sklearn_ck import ConjugateKernel, ConjugateRidge, KernelClassRegressor, NeuralTangentKernel
from sklearn_ck.kernel import operator

from ..helpers import peak_bytes, rows

OURS = [
    ConjugateKernel(),
    2.0 * ConjugateKernel(),
    NeuralTangentKernel() * ConjugateKernel(1) ** 2 + 0.5,
    ConjugateKernel() * 3.0 + WhiteKernel(),
]


@pytest.mark.parametrize(
    "kernel", [*OURS, DotProduct() + RBF() * ConjugateKernel(), ConstantKernel(2) + 1], ids=repr
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_gram_diag_and_matmul(kernel, form, monkeypatch):
    monkeypatch.setattr(operator, "_BLOCK", 30)
    X, Y, V, K = rows(70, 3), rows(40, 3, 1), rows(40, 2, 2), operator.operator_of(kernel)
    assert_allclose(K.gram(form(X), form(Y)), kernel(X, Y))
    assert_allclose(K.gram(form(X)), kernel(X, X.copy()))
    assert_allclose(K.diag(form(X)), kernel(X, X.copy()).diagonal())
    assert_allclose(K.matmul(form(X), form(Y), V), kernel(X, Y) @ V)


@pytest.mark.parametrize("kernel", OURS, ids=repr)
@pytest.mark.parametrize("kind", [ConjugateRidge, KernelClassRegressor])
def test_combinations_of_our_kernels_keep_sparse_rows_sparse(kind, kernel):
    wide, y = sparse.eye(100, 200_000, format="csr"), np.arange(100.0)
    assert peak_bytes(lambda: kind(kernel).fit(wide, y).predict(wide)) < 4e7  # Dense: 160 MB.
