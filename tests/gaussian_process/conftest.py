"""Fixtures for the Gaussian process."""

import pytest

from sklearn_ck.gaussian_process import learning, plan


@pytest.fixture
def unlearned(monkeypatch):
    """Keep the kernels at their start, for tests of what comes after learning."""
    monkeypatch.setattr(learning, "lbfgs", lambda objective, start, *_: start)
    monkeypatch.setattr(learning, "adam", lambda gradient, start, *_: start)


@pytest.fixture
def small_batches(monkeypatch):
    """From 100 rows, Adam learns in batches."""
    monkeypatch.setattr(plan, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(plan, "BATCH_ROWS", 100)
