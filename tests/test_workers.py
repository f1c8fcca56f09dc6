"""Rounds of tasks on joblib's own pool, whose workers get lost."""

import operator
import os
from concurrent.futures import BrokenExecutor
from contextlib import nullcontext
from itertools import islice

import pytest
from joblib.externals import loky
from joblib.externals.loky.backend import get_context
from numpy.testing import assert_allclose
from sklearn.utils.parallel import Parallel

from sklearn_ck import ConjugateRidge
from sklearn_ck._base import parallel

from .helpers import rows


def test_a_new_interpreter_imports_the_package_as_it_unpickles():
    """That is how joblib's workers start for users. The other tests fork theirs, to save time."""
    X = rows(20, 3)
    model = ConjugateRidge().fit(X, X[:, 0])
    with loky.ProcessPoolExecutor(1, context=get_context("loky")) as pool:
        assert_allclose(pool.submit(model.predict, X).result(), model.predict(X))


def exit_once(marker, i):
    """Take the worker down at the first try of the last task."""
    if i and not marker.exists():
        marker.touch()
        os._exit(1)
    return i


@pytest.mark.usefixtures("forkserver")
def test_a_lost_process_changes_nothing(tmp_path):
    with parallel.Workers(2, shared=tmp_path / "lost") as workers:
        assert list(workers.run(exit_once, [(0,), (1,)])) == [0, 1]
    assert (tmp_path / "lost").exists()


@pytest.mark.filterwarnings("ignore:`sklearn.utils.parallel.delayed`")
@pytest.mark.parametrize("n_results", [0, 1])
def test_losses_end_a_round_only_if_it_makes_no_progress(n_results, monkeypatch):
    """Every pool breaks after so many results. Real ones would take seconds each to start."""

    class Pool(Parallel):
        def __call__(self, calls):
            for function, arguments, _ in islice(calls, n_results):
                yield function(*arguments)
            if next(calls, None):
                raise BrokenExecutor

    monkeypatch.setattr(parallel, "Parallel", Pool)
    with parallel.Workers(2, shared=10) as workers:
        results = workers.run(operator.add, [(i,) for i in range(9)])
        with nullcontext() if n_results else pytest.raises(BrokenExecutor):
            assert list(results) == list(range(10, 19))
