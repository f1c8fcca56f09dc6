"""Rounds of tasks on joblib's own pool, whose workers get lost."""

import os
import time
from concurrent.futures import BrokenExecutor

import pytest

from sklearn_ck._base import parallel


def exit_once(folder, i):
    """Take the worker down at the first try, after the task before has been handed in."""
    while i and not (folder / f"received {i - 1}").exists():
        time.sleep(0.01)
    if not (folder / f"lost {i}").exists():
        (folder / f"lost {i}").touch()
        os._exit(1)
    return i


def test_losses_end_a_round_only_if_it_makes_no_progress(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "_MAX_LOSSES", 1)
    with parallel.Workers(2, shared=tmp_path) as workers:
        for i in workers.run(exit_once, [(0,), (1,)]):
            (tmp_path / f"received {i}").touch()
    assert len(list(tmp_path.iterdir())) == 4
    with pytest.raises(BrokenExecutor), parallel.Workers(2, shared=1) as workers:
        list(workers.run(os._exit, [()]))
