"""Public: reading fixtures without running them, and what a migration of one needs."""

from worldhost.instance.fixture_cache import composition_drift
from worldhost.instance.staleness import altered_files, schema_drift, scratch_database
from worldhost.store.fixtures import Fixture, FrozenNode, file_sha256, fixture_folders, load_fixture
from worldhost.store.history import History, Replacement, read_history, write_history

__all__ = [
    "Fixture",
    "FrozenNode",
    "History",
    "Replacement",
    "altered_files",
    "composition_drift",
    "file_sha256",
    "fixture_folders",
    "load_fixture",
    "read_history",
    "schema_drift",
    "scratch_database",
    "write_history",
]
