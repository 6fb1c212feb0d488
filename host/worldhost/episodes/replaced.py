"""Explaining that a recording was made on a fixture that has been migrated or rebuilt since."""

from __future__ import annotations

from worldhost.episodes.recording import Recording
from worldhost.errors import RecordingError, WorldhostError
from worldhost.instance.world import World
from worldhost.store.fixtures import check_id, load_fixture
from worldhost.store.history import read_history


def raise_if_replaced(world: World, recording: Recording, failure: str) -> None:
    """Raise `RecordingError`, which starts with `failure`, if the fixture's history has a cause."""
    header = recording.header
    fixture_id, recorded = header["options"].get("fixture"), header["fixture_sha256"]
    try:
        check_id(fixture_id)
        fixture = load_fixture(world.fixtures_dir / str(fixture_id))
        history = read_history(fixture.directory)
    except WorldhostError:
        return
    if recorded == {node.path: node.file_sha256 for node in fixture.nodes}:
        return
    for each in reversed(history.replaced):
        if each.file_sha256 == recorded:
            changes = f" ({', '.join(each.changes[:10])})" if each.changes else ""
            raise RecordingError(
                f"episode {recording.id} {failure}: it was made on fixture '{fixture.id}' as it "
                f"was before `{each.command}` ran at {each.at}{changes}. It still reads and "
                "exports; to run it again, check out the world and its fixtures from before then"
            )
