"""The compiled loops agree with NumPy's, and come only where they are wanted."""

import math
import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ck import Activation, ConjugateKernel, NeuralTangentKernel, Skeleton
from sklearn_ck.kernel import loops
from sklearn_ck.kernel.operator import operator_of

from ..helpers import KERNELS, SKIPS, peak_bytes, rows
from .covariance_oracle import build, random_layers

pytest.importorskip("numba")
pytestmark = pytest.mark.usefixtures("two_threads")

PREAMBLE = """
import os, sys, warnings
import numpy as np
from sklearn_ck import ConjugateKernel
X = np.random.default_rng(0).normal(size=(2100, 3))
def corner(_=None):
    return ConjugateKernel()(X)[:3, :3], "sklearn_ck.kernel.loops.numba_loops" in sys.modules
def check(found, compiled):
    assert found[1] == compiled and np.abs(found[0] - ConjugateKernel()(X[:3])).max() < 1e-12
"""


def run(script, **variables):
    environment = {**os.environ, "SKLEARN_CK_COMPILED": "1", **variables}
    command = [sys.executable, "-c", PREAMBLE + textwrap.dedent(script)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr


def random_case(seed):
    rng = np.random.default_rng(seed)
    activation = rng.choice(["relu", "abs", Activation("leaky_relu", slope=0.3), "erf"])
    arguments = {"activation": activation, "bias_fraction": rng.choice([0, 0.1])}
    if seed % 4 == 0:
        return arguments | {"depth": int(rng.integers(1, 9)), "embedding": "normalize"}, 300, 2
    if seed % 4 == 1:
        padding, grid = str(rng.choice(["valid", "same", "circular"])), (5, 4)[: rng.integers(1, 3)]
        skeleton = Skeleton.grid(*grid).conv(3, int(rng.integers(1, 3)), padding).conv(1).dense()
        return arguments | {"skeleton": skeleton}, 200, math.prod(grid) * int(rng.integers(1, 6))
    if seed % 8 == 2:
        return arguments | {"skeleton": SKIPS}, 300, 6
    grid, layers = random_layers(rng)
    return arguments | {"skeleton": build(grid, layers), "embedding": "raw"}, 9, 3 * math.prod(grid)


@pytest.mark.parametrize("seed", range(24))
def test_the_two_kinds_of_loops_agree(seed, monkeypatch):
    arguments, n, d = random_case(seed)
    X, V = rows(n, d, seed), rows(n, 2)
    X[0], X[1], X[2], X[3] = 0, X[4], -X[4], X[4] * (1 + 1e-7)
    X.flags.writeable = False
    monkeypatch.setattr(loops, "LEAST_COMPILED", 0)
    for kind, tolerance in ((ConjugateKernel, 1e-12), (NeuralTangentKernel, 1e-7)):
        monkeypatch.setenv("SKLEARN_CK_COMPILED", "0")
        kernel = kind(**arguments)
        expected = kernel(X, X[::-1])
        close = {"rtol": 0, "atol": tolerance * expected.max()}
        monkeypatch.setenv("SKLEARN_CK_COMPILED", "1")
        assert_allclose(kernel(X, X[::-1]), expected, **close)
        there, back = operator_of(kernel).exchange(X, X[::-1], V / n, V[:, :1] / n)
        assert_allclose(np.c_[there, back], np.c_[expected @ V, expected.T @ V[:, :1]] / n, **close)


@pytest.mark.usefixtures("either_loops")
@pytest.mark.parametrize("kind", KERNELS)
@pytest.mark.parametrize("shape", [(1, 300_000), (2500, 2600)])
def test_a_product_holds_no_block_of_the_gram_matrix(kind, shape):
    X, Y, operator = rows(shape[0], 2), rows(shape[1], 2, seed=1), operator_of(kind())
    assert_allclose(operator.matmul(X, Y, Y)[-9:], kind()(X[-9:], Y) @ Y, atol=1e-8)
    assert peak_bytes(lambda: operator.matmul(X, Y, Y)) < 8 * 2500 * 2600 / 2


def test_numba_comes_with_the_first_large_call_and_survives_a_fork():
    run("""
        ConjugateKernel(3)(X[:500]), ConjugateKernel(embedding="raw")(X[:100])
        assert "numba" not in sys.modules
        os.environ["SKLEARN_CK_COMPILED"] = "0"
        check(corner(), False)
        del os.environ["SKLEARN_CK_COMPILED"]
        check(corner(), True)
        import multiprocessing
        if "fork" in multiprocessing.get_all_start_methods():
            with multiprocessing.get_context("fork").Pool(1) as pool:
                check(pool.apply(corner), True)
    """)


def test_a_disabled_jit_means_numpy():
    run("warnings.simplefilter('error'); check(corner(), False)", NUMBA_DISABLE_JIT="1")


def test_workers_that_start_at_once_fill_a_cache_and_a_damaged_one_is_rebuilt(tmp_path):
    run(
        """
        from joblib import Parallel, delayed
        for found in Parallel(2, batch_size=1)(delayed(corner)() for _ in range(2)):
            check(found, True)
        from sklearn_ck.kernel.loops import numba_loops
        assert numba_loops.bend.stats.cache_hits and not numba_loops.bend.stats.cache_misses
        """,
        NUMBA_CACHE_DIR=str(tmp_path),
    )
    damaged = {next(tmp_path.rglob("*look_up*.nbi")): b"", next(tmp_path.rglob("*gaps*.nbc")): b"?"}
    for path, content in damaged.items():
        path.write_bytes(content)
    run("warnings.simplefilter('error'); check(corner(), True)", NUMBA_CACHE_DIR=str(tmp_path))
    assert min(path.stat().st_size for path in damaged) > 100


def test_code_that_has_no_place_for_a_cache_is_compiled_all_the_same():
    from sklearn_ck.kernel.loops import numba_loops

    assert numba_loops._compiled(numba_loops.types.float64)(eval("lambda x: 2 * x"))(1.5) == 3


@pytest.mark.parametrize("n_warnings", [0, 1], ids=["absent", "broken"])
def test_without_a_working_numba_numpy_serves(n_warnings, tmp_path):
    (tmp_path / "numba.py").write_text("raise SystemError('built for another NumPy')")
    run(f"""
        sys.path.insert(0, {str(tmp_path)!r}) if {n_warnings} else sys.modules.update(numba=None)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            check(corner(), False), check(corner(), False)
        assert ["another NumPy" in str(w.message) for w in caught] == [True] * {n_warnings}
    """)
