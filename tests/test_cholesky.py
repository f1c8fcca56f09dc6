"""The inverse from Cholesky's factor, against NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ck._base.cholesky import inverse_and_log_det

from .helpers import rows


@pytest.mark.parametrize("n", [1, 63, 64, 257])
@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-12), (np.float32, 1e-4)])
def test_the_inverse_and_the_determinant_are_numpys(n, dtype, error):
    matrix = rows(n, n) @ rows(n, n).T / n + np.eye(n)
    inverse, log_det = inverse_and_log_det(matrix.astype(dtype))
    assert inverse.dtype == dtype
    assert_allclose(inverse, np.linalg.inv(matrix), atol=error)
    assert log_det == pytest.approx(np.linalg.slogdet(matrix)[1], rel=error)
