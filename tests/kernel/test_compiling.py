"""numba comes only where it is wanted, and its failures do no harm.

Most of these run in a new process, which imports this module. So it must not import numba.
"""

import multiprocessing
import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec

import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

from sklearn_ck import ConjugateKernel
from sklearn_ck.kernel import loops

from ..helpers import rows

pytestmark = pytest.mark.skipif(not find_spec("numba"), reason="needs the extra `fast`")
X = rows(2100, 3)


@pytest.fixture
def run(forkserver):
    """Make each call in a new process of its own, all at once and under these variables."""

    def run(*calls, **variables):
        variables = {"SKLEARN_CK_COMPILED": "1", **variables}
        pools = [ProcessPoolExecutor(1, forkserver, set_variables, [variables]) for _ in calls]
        try:
            futures = [pool.submit(*call) for pool, call in zip(pools, calls, strict=True)]
            return [future.result(240) for future in futures]
        finally:
            for pool in pools:
                pool.shutdown(wait=False)

    return run


def set_variables(variables):
    assert "numba" not in sys.modules
    os.environ.update(variables)
    threadpool_limits(2)
    warnings.simplefilter("error")


def large_call():
    """Check its values, and return whether numba made them."""
    assert_allclose(ConjugateKernel()(X)[:3, :3], ConjugateKernel()(X[:3]), rtol=0, atol=1e-12)
    return loops.loops_for(len(X) ** 2) is not loops.numpy_loops


def small_calls_then_large_ones():
    ConjugateKernel(3)(X[:500]), ConjugateKernel(embedding="raw")(X[:100])
    os.environ["SKLEARN_CK_COMPILED"] = "0"
    assert not large_call() and "numba" not in sys.modules
    del os.environ["SKLEARN_CK_COMPILED"]
    ConjugateKernel()(X)
    assert "numba" in sys.modules
    warnings.filterwarnings("ignore", ".*multi-threaded.*fork")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return large_call(), pool.apply(large_call)


def test_numba_comes_with_the_first_large_call_and_survives_a_fork(run):
    assert run([small_calls_then_large_ones]) == [(True, True)]


def test_a_disabled_jit_means_numpy(run):
    assert run([large_call], NUMBA_DISABLE_JIT="1") == [False]


def compilations():
    """Return how many functions a large call compiles."""
    from numba.core.event import install_recorder

    with install_recorder("numba:compile") as recorder:
        assert large_call()
    return len(recorder.buffer)


def test_workers_that_start_at_once_fill_a_cache_and_a_damaged_one_is_rebuilt(run, tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert any(run([compilations], [compilations], **cache))
    assert run([compilations], **cache) == [0]
    assert not list(tmp_path.rglob("*mix*"))  # Only the loops in use are compiled.
    index, code = next(tmp_path.rglob("*look_up*.nbi")), next(tmp_path.rglob("*from_prod*.nbc"))
    index.write_bytes(b""), code.write_bytes(b"?")
    assert run([large_call], **cache) == [True]
    assert min(index.stat().st_size, code.stat().st_size) > 100


def test_code_that_has_no_place_for_a_cache_is_compiled_all_the_same():
    from sklearn_ck.kernel.loops import numba_loops

    assert numba_loops._compiled(numba_loops.types.float64)(eval("lambda x: 2 * x"))(1.5) == 3


def warnings_without_numba(fault, folder):
    if fault == "absent":
        sys.modules["numba"] = None
    elif fault == "fails to import":
        (folder / "numba.py").write_text("raise SystemError('built for another NumPy')")
        sys.path.insert(0, str(folder))
    else:
        from numba.core.dispatcher import Dispatcher

        Dispatcher.compile = lambda *_: exec("raise SystemError('built for another NumPy')")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert not large_call() and not large_call()
    return ["another NumPy" in str(warning.message) for warning in caught]


@pytest.mark.parametrize("fault", ["absent", "fails to import", "fails to compile"])
def test_without_a_working_numba_numpy_serves(fault, run, tmp_path):
    assert run([warnings_without_numba, fault, tmp_path]) == [[True] * (fault != "absent")]
