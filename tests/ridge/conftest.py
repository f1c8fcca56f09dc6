"""Fixtures for the ridge estimators."""

import pytest

from sklearn_ck.ridge import scales

from ..helpers import remembered


@pytest.fixture
def shared_scales(monkeypatch):
    """Under one criterion, fits whose kernel and sample agree in every byte learn only once."""

    def once(architecture, sample, criterion, tick, learn=scales.learn_scales):
        name = criterion.evaluate.__qualname__
        return remembered(learn, 2, name)(architecture, sample, criterion, tick)

    monkeypatch.setattr(scales, "learn_scales", once)
