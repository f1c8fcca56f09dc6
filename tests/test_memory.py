"""The guard against this process's real limits, on made-up control groups and a real ulimit."""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg
from sklearn.base import is_classifier

import sklearn_ck as ck
from sklearn_ck._base import limits, spectrum

from .helpers import ESTIMATORS, peak_bytes, rows

MB = 10**6
X = rows(6000, 3)


@pytest.mark.parametrize(
    ("line", "tree", "name", "unlimited"),
    [
        ("0::", "", "memory.max", "max"),
        ("0::", "", "memory.high", "max"),
        ("4:memory:", "memory", "memory.limit_in_bytes", 2**63 - 4096),
    ],
)
@pytest.mark.parametrize("limited", ["", "slurm", "slurm/job/step"])
def test_nested_control_groups(line, tree, name, unlimited, limited, tmp_path, monkeypatch):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"7:cpu:/other\n{line}/slurm/job/step\n")
    for group in ("", "slurm", "slurm/job", "slurm/job/step", "other"):
        (folder := tmp_path / "sys/fs/cgroup" / tree / group).mkdir(parents=True)
        (folder / name).write_text(f"{ {limited: 300 * MB, 'other': 1}.get(group, unlimited) }\n")
    monkeypatch.setattr(limits, "_ROOT", tmp_path)
    assert (limits.free_memory(), limits.free_memory(processes=2)) == (300 * MB, 150 * MB)


@pytest.fixture
def small_machine(monkeypatch):
    monkeypatch.setattr(limits, "_physical", lambda: 200 * MB)
    monkeypatch.setattr(limits, "_usage", lambda: (0, 0, 0))


@pytest.mark.parametrize(("solver", "budget"), [("auto", 2048), ("nystroem", 10**6)])
def test_a_budget_shrinks_to_what_there_is(
    small_machine, brief_learning, solver, budget, monkeypatch
):
    monkeypatch.setattr(limits, "_physical", lambda: 70 * MB)
    model = ck.ConjugateRidge(solver=solver, memory_budget=budget, tol=0.1)
    model.set_params(learn_scales=budget == 2048)
    assert peak_bytes(lambda: model.fit(X[:3000], X[:3000, 0])) < 70 * MB < 8 * 3000**2
    assert model.score(X[:50], X[:50, 0]) > 0.9


@pytest.mark.parametrize(
    ("model", "remedy"),
    [
        (ck.ConjugateRidge(solver="exact"), "Pass solver='iterative'"),
        (ck.ConjugateRidge(solver="nystroem", n_components=5000), "smaller n_components"),
        (
            ck.ConjugateRidge(solver="nystroem", n_components=5000, memory_budget=10**6),
            "smaller n_components",
        ),
        (ck.KernelClassRegressor(), "ConjugateRidge"),
        (ck.KernelPerceptron(), "ConjugateRidge"),
    ],
)
def test_what_cannot_fit_is_refused_with_another_setting(small_machine, model, remedy):
    with pytest.raises(MemoryError, match=remedy):
        model.fit(X, X[:, 0] > 0)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("kind", [kind for kind in ESTIMATORS if is_classifier(kind())])
def test_too_many_classes_are_refused_by_name(small_machine, kind):
    with pytest.raises(MemoryError, match=r"3,000 classes.*Merge"):
        kind().fit(X, np.arange(6000) // 2)


def compare_under_a_ulimit():
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (limit := limits._usage()[0] + 2**31, limit))
    ck.compare(ck.SkeletonNetRegressor(), np.eye(20_000, 2), np.zeros(20_000))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_ulimit_is_a_limit(forkserver):
    message = "Solving with a 16,000 x 16,000 Gram matrix needs"
    with ProcessPoolExecutor(1, forkserver) as pool, pytest.raises(MemoryError, match=message):
        pool.submit(compare_under_a_ulimit).result()


def test_past_lapacks_workspace_another_driver_decomposes(monkeypatch):
    n, drivers, eigh = spectrum._EVD_ROWS, [], linalg.eigh
    assert 1 + 6 * n + 2 * n**2 < 2**31 <= 1 + 6 * (n + 1) + 2 * (n + 1) ** 2
    expected = ck.KernelClassRegressor().fit(X[:50], X[:50, 0]).predict(X[50:60])
    monkeypatch.setattr(spectrum, "_EVD_ROWS", 49)
    monkeypatch.setattr(linalg, "eigh", lambda a, **k: drivers.append(k["driver"]) or eigh(a, **k))
    assert_allclose(ck.KernelClassRegressor().fit(X[:50], X[:50, 0]).predict(X[50:60]), expected)
    assert drivers == ["evr"] and np.isfinite(expected).all()
