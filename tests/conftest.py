"""Fixtures that several test modules share.

They import the package themselves, since pytest-xdist reads this file before it starts any worker.
"""

import functools
import multiprocessing.forkserver
import os
import signal

import numpy as np
import pytest
from threadpoolctl import threadpool_limits


def pytest_addoption(parser):
    parser.addoption(
        "--whole-fits", action="store_true", help="shorten no fit in scikit-learn's checks"
    )


@pytest.fixture(autouse=True, scope="session")
def one_thread_for_each_worker():
    """Under pytest-xdist the workers fill the cores, and idle BLAS threads would spin on them."""
    with threadpool_limits(1 if "PYTEST_XDIST_WORKER" in os.environ else None):
        yield


@pytest.fixture(autouse=True, scope="session")
def control_groups_are_read_once():
    """Every small fit would read their files again."""
    from sklearn_ck._base import limits

    under = functools.cache(lambda root, read=limits._control_group_limits: list(read()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "_control_group_limits", lambda: under(limits._ROOT))
        yield


@pytest.fixture(autouse=True)
def seeded():
    """An estimator with random_state=None draws from NumPy's global generator."""
    np.random.seed(0)


@pytest.fixture(scope="session")
def forkserver(pytestconfig):
    """Workers, joblib's and Dask's too, are forked from a process that has done the imports."""
    import dask
    from joblib.externals.loky.backend.context import set_start_method

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pandas", "tests.test_dask"])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(pytestconfig.rootpath)  # From there, it imports this checkout.
        patch.setenv("OPENBLAS_NUM_THREADS", "1")  # A fork is too late for the pools to set it.
        multiprocessing.forkserver.ensure_running()
    set_start_method("forkserver")
    with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
        yield context


@pytest.fixture
def interruptible():
    """A shell's background job ignores SIGINT, and Python then installs no handler for it."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture
def two_threads():
    with threadpool_limits(2):
        yield


@pytest.fixture
def brief_learning(monkeypatch):
    """L-BFGS takes one step, for tests that need every path but no well-learned kernel."""
    from sklearn_ck.gaussian_process import learning
    from sklearn_ck.ridge import scales
    from sklearn_ck.tuning.optimisers import lbfgs

    for module in (scales, learning):
        monkeypatch.setattr(
            module, "lbfgs", lambda objective, start, *_: lbfgs(objective, start, 2)
        )


@pytest.fixture
def brief_training(monkeypatch):
    """A network trains for ten epochs at most."""
    from sklearn_ck.network.training.run import Run

    def briefly(run, train=Run.train):
        run._n_epochs = min(run._n_epochs, 10)
        train(run)

    monkeypatch.setattr(Run, "train", briefly)


@pytest.fixture(params=["numpy", "compiled"])
def either_loops(request, monkeypatch):
    """Run a test in NumPy, and with the compiled loops however small its calls are."""
    from sklearn_ck.kernel import loops

    if request.param == "compiled":
        pytest.importorskip("numba")
    monkeypatch.setenv("SKLEARN_CK_COMPILED", str(int(request.param == "compiled")))
    monkeypatch.setattr(loops, "LEAST_COMPILED", 0)
    assert (loops.loops_for(1) is loops.numpy_loops) == (request.param == "numpy")
