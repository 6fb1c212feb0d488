"""Public: reading fixtures without running them."""

from worldhost.instance.fixture_cache import composition_drift
from worldhost.store.fixtures import Fixture, FrozenNode, file_sha256, fixture_folders, load_fixture

__all__ = [
    "Fixture",
    "FrozenNode",
    "composition_drift",
    "file_sha256",
    "fixture_folders",
    "load_fixture",
]
