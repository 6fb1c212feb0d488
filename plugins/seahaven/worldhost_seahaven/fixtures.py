"""`seahaven.fixtures`."""

from __future__ import annotations

from pathlib import Path

from worldhost import Fixture, Instance, WorldBug
from worldhost.fixtures import altered_files, fixture_folders, load_fixture


def load(fixture_dir: Path) -> Fixture:
    return load_fixture(Path(fixture_dir))


def load_all(fixtures_dir: Path) -> dict[str, Fixture]:
    return {folder.name: load_fixture(folder) for folder in fixture_folders(Path(fixtures_dir))}


def verify(fixture: Fixture) -> None:
    if file := next(altered_files(fixture), None):
        raise WorldBug(
            f"{file} is not the file that fixture '{fixture.id}' was frozen with; "
            "restore it, or freeze the fixture again"
        )


def freeze(instance: Instance, fixture_id: str, description: str, *, fixtures_dir: Path) -> Fixture:
    return instance.freeze(fixture_id, description, directory=fixtures_dir)
