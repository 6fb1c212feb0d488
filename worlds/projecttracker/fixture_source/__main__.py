"""Rebuild every fixture in place."""

import shutil

from fixture_source import HISTORIES
from projecttracker import world

for fixture_id, make_history in HISTORIES.items():
    history = make_history()
    with history.play() as instance:
        # A freeze never overwrites, so the old one goes, but only once the new rows are built.
        shutil.rmtree(world.fixtures_dir / fixture_id, ignore_errors=True)
        fixture = instance.freeze(fixture_id, history.description)
    print(f"{fixture_id}: {len(history.calls)} calls, frozen in {fixture.directory}")
