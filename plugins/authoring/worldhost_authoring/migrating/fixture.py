"""Migrates one fixture, store by store, into a new folder."""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import apsw
import yaml

from worldhost import Fixture, World, WorldBug
from worldhost.command import did_you_mean
from worldhost.fixtures import altered_files, composition_drift, file_sha256, schema_drift
from worldhost.sqlite import schema_name
from worldhost_authoring.frozen import qualified
from worldhost_authoring.migrating.database import Outcome, Problem, migrate_store
from worldhost_authoring.migrating.script import Script

_ROOT = "main"


@dataclass(slots=True)
class Migrated:
    """What differed, and the stores whose SQL ran. With `problems`, the new folder is not whole."""

    changes: list[str]
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    scripted: set[str] = field(default_factory=set)

    def add(self, store: str, outcome: Outcome) -> None:
        for table, text in outcome.problems:
            self.problems.append(Problem(table and qualified(store, table), text))
        self.notes += outcome.notes


def read_scripts(flags: Sequence[str], stores: Sequence[str]) -> dict[str, list[Script]]:
    """The files of `--sql [STORE=]FILE`, by store."""
    scripts: dict[str, list[Script]] = {}
    for flag in flags:
        store, mark, file = flag.partition("=")
        if not mark or (store not in stores and Path(flag).exists()):
            store, file = _ROOT, flag
        if store not in stores:
            raise WorldBug(
                f"--sql names the store '{store}', and there are only {', '.join(stores)}."
                + did_you_mean(store, stores)
            )
        scripts.setdefault(store, []).append(Script.read(file))
    return scripts


def _drift_by_store(world: World, fixture: Fixture) -> dict[str, list[str]]:
    worlds = {node.path: node.world for node in world.plan().nodes}
    drift = {}
    for node in fixture.nodes:
        current = worlds.get(node.path)
        if isinstance(current, World) and current.schema_hash != node.schema_hash:
            drift[node.path] = schema_drift(current, fixture.directory / node.file, fixture.now)
    return drift


def changes_since(world: World, fixture: Fixture) -> list[str]:
    """What has changed that keeps the world from using the fixture. Raises `WorldBug`."""
    changes = composition_drift(world, fixture)
    for store, drift in _drift_by_store(world, fixture).items():
        changes += drift if store == _ROOT else [f"{each} in store {store}" for each in drift]
    return changes


def _require_intact(fixture: Fixture) -> None:
    # A migration gives a file a new hash, which would hide the damage.
    if file := next(altered_files(fixture), None):
        raise WorldBug(
            f"{file} is not the file that fixture '{fixture.id}' was frozen with; restore it, "
            "or run `worldhost fixture rebuild`. No fixture was changed"
        )


def migrate_fixture(
    world: World, fixture: Fixture, scripts: Mapping[str, Sequence[Script]], folder: Path
) -> Migrated:
    """Write the fixture, in today's schema, as the new `folder`. If it fits, nothing is written."""
    result = Migrated(changes_since(world, fixture))
    if not result.changes:
        return result
    _require_intact(fixture)
    folder.mkdir()
    drift = _drift_by_store(world, fixture)
    frozen = {node.path: node for node in fixture.nodes}

    def migrate(store: str, into: World, source: Path | None, target: Path) -> None:
        own = scripts.get(store, ()) if source else ()
        result.scripted.update([store] if own else [])
        try:
            result.add(store, migrate_store(into, fixture.now, source, own, target))
        except (apsw.Error, OSError) as error:
            raise WorldBug(
                f"cannot migrate fixture '{fixture.id}' (store {store}): {error}. No fixture was "
                "changed; check the free space there and in TMPDIR"
            ) from error

    described = []
    for node in world.plan().nodes:
        was = frozen.pop(node.path, None)
        file = was.file if was else f"state.{schema_name(node.path)}.sqlite"
        fields = {**node.to_dict(), "file": file}
        if was and not drift.get(node.path):
            shutil.copy2(fixture.directory / file, folder / file)
            fields |= {"schema_hash": was.schema_hash, "world_version": was.world_version}
        else:
            migrate(node.path, node.world, fixture.directory / file if was else None, folder / file)
        described.append(fields)
    for store, was in frozen.items():
        # A store that is gone must be emptied by its author, as a table that is gone must be.
        migrate(store, World(was.world, "0", ""), fixture.directory / was.file, folder / was.file)
        (folder / was.file).unlink(missing_ok=True)
    if not result.problems:
        _write_sidecar(fixture, described, folder)
    return result


def _write_sidecar(old: Fixture, described: list[dict[str, Any]], folder: Path) -> None:
    root, *added = [
        each | {"file_sha256": file_sha256(folder / each["file"])} for each in described
    ]
    fields = yaml.safe_load((old.directory / "fixture.yaml").read_bytes())
    fields |= {key: root[key] for key in ("world", "world_version", "schema_hash", "file_sha256")}
    fields.pop("nodes", None)
    fields |= {"nodes": added} if added else {"format_version": 1}
    text = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True)
    (folder / "fixture.yaml").write_text(text, encoding="utf-8")
