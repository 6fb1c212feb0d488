import pytest

from projecttracker import world


@pytest.fixture
def tracker():
    with world.instance("small_startup", seed=1, clock_mode="tick") as instance:
        yield instance


@pytest.fixture
def agency():
    with world.instance("agency", seed=1, clock_mode="tick") as instance:
        yield instance
