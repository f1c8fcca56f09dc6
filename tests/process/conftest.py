"""Fixtures for the Gaussian process."""

import pytest

from sklearn_ck.process import fitting, learning, quantities


@pytest.fixture
def unlearned(monkeypatch):
    """Keep the kernel at its start, for tests of what comes after learning."""
    monkeypatch.setattr(learning.Learner, "learn", lambda self, *_: self.space.zeros())


@pytest.fixture
def small_samples(monkeypatch):
    """Samples and batches have 2/5 of their size, so that from 600 rows a table counts as large."""
    for module in (fitting, learning, quantities):
        monkeypatch.setattr(module, "SAMPLE", module.SAMPLE * 2 // 5)
    monkeypatch.setattr(learning, "_BATCH", learning._BATCH * 2 // 5)


@pytest.fixture
def small_batches(monkeypatch):
    """From 100 rows, Adam learns in batches."""
    monkeypatch.setattr(learning, "SAMPLE", 100)
    monkeypatch.setattr(learning, "_BATCH", 100)
