"""Fixtures for the Gaussian process."""

import pytest

from sklearn_ck.process.learning import Learner


@pytest.fixture
def unlearned(monkeypatch):
    """Keep the kernel at its start, for tests of what comes after learning."""
    monkeypatch.setattr(Learner, "learn", lambda self, *_: self.space.zeros())
