"""Fixtures that several test modules share."""

import pytest

from sklearn_ck.kernel import loops


@pytest.fixture(params=["numpy", "compiled"])
def either_loops(request, monkeypatch):
    """Run a test in NumPy, and with the compiled loops however small its calls are."""
    if request.param == "compiled":
        pytest.importorskip("numba")
    monkeypatch.setenv("SKLEARN_CK_COMPILED", str(int(request.param == "compiled")))
    monkeypatch.setattr(loops, "LEAST_COMPILED", 0)
    assert (loops.loops_for(1) is loops.plain) == (request.param == "numpy")
