"""Fixtures for the ridge estimators."""

import pytest

from sklearn_ck.ridge import scales

from ..helpers import remembered


@pytest.fixture
def shared_scales(monkeypatch):
    """Under one method, fits whose kernel and sample agree in every byte learn only once."""

    def once(architecture, sample, criterion, tick, learn=scales.learn_scales):
        method = criterion.evaluate.__qualname__, scales.lbfgs  # `brief_learning` replaces that.
        return remembered(learn, 2, method)(architecture, sample, criterion, tick)

    monkeypatch.setattr(scales, "learn_scales", once)
