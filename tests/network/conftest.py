"""Fixtures for the networks."""

import numpy as np
import pytest
from scipy import sparse

from sklearn_ck.network.model import realisation


@pytest.fixture(params=["array", "sparse", "sparse, in dense blocks"])
def form(request, monkeypatch):
    """A container for rows. Sparse ones take each of their two ways, however small they are."""
    if request.param == "sparse":
        monkeypatch.setattr(realisation, "_SPARSE_COST", 0)
    return np.asarray if request.param == "array" else sparse.csr_array
