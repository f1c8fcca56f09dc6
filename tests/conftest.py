"""Fixtures that several test modules share."""

import pytest


@pytest.fixture
def either_loops():
    return None
