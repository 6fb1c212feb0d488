"""WH401 to WH406: frozen fixtures."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from worldhost import Clock, World, WorldBug
from worldhost.fixtures import (
    composition_drift,
    file_sha256,
    fixture_folders,
    load_fixture,
    read_history,
    schema_drift,
)
from worldhost.lint import Finding, Rule, Subject
from worldhost_lints.loading import failure_finding
from worldhost_lints.worlds import can_start, plan_of

_SIDECAR = "fixture.yaml"
_MIGRATE = (
    "run `worldhost fixture migrate` to keep its rows, or `worldhost fixture rebuild` to make it "
    "again"
)
_RESTORE = (
    "restore it from version control, or remove the folder and make it again with "
    "`worldhost fixture freeze`"
)


def sidecars_load(subject: Subject) -> Iterator[Finding]:
    for folder in fixture_folders(subject.world.fixtures_dir):
        try:
            load_fixture(folder)
        except WorldBug as error:
            cause = error.__cause__ or error
            if not str(cause).startswith("'now' must"):
                yield _unreadable(folder, cause)
        try:
            read_history(folder)
        except WorldBug as error:
            problem, _, fix = str(error).rpartition("; ")
            yield Finding(problem, fix, folder / "history.yaml")
    for state in sorted(subject.world.fixtures_dir.glob("[!.]*/state.sqlite")):
        if not state.with_name(_SIDECAR).exists():
            yield Finding(f"fixture '{state.parent.name}' has no {_SIDECAR}", _RESTORE, state)
    yield from _unbuildable(subject.world)


def _unbuildable(world: World) -> Iterator[Finding]:
    frozen = {folder.name for folder in fixture_folders(world.fixtures_dir)}
    for fixture_id in world.fixture_ids():
        if fixture_id not in frozen and can_start(world):
            try:
                world.fixture(fixture_id)
            except (Exception, SystemExit) as error:
                yield failure_finding(f"fixture '{fixture_id}' cannot be built", error)


def _unreadable(folder: Path, cause: BaseException) -> Finding:
    if isinstance(cause, yaml.MarkedYAMLError) and cause.problem_mark:
        problem, line = cause.problem, cause.problem_mark.line + 1
    else:
        problem = " ".join(str(cause).split())
        key = re.match(r"'(\w+)'", problem)
        line = _place(folder, key[1] if key else "")[1]
    message = f"the {_SIDECAR} of fixture '{folder.name}' is not valid: {problem}"
    return Finding(message, _RESTORE, folder / _SIDECAR, line)


def _place(folder: Path, key: str, value: str = "") -> tuple[Path, int]:
    """The line of `fixture.yaml` that sets `key`, or else its first."""
    sidecar = folder / _SIDECAR
    lines = sidecar.read_text("utf-8", "replace").split("\n") if sidecar.is_file() else []
    found = (n for n, line in enumerate(lines, 1) if line.lstrip(" -").startswith(f"{key}:"))
    return sidecar, next((n for n in found if value in lines[n - 1]), 1)


def bytes_are_unchanged(subject: Subject) -> Iterator[Finding]:
    for fixture in subject.fixtures:
        for node in fixture.nodes:
            if problem := _damage(fixture.directory / node.file, node.file_sha256):
                yield Finding(
                    f"{node.file} of fixture '{fixture.id}' {problem}",
                    "restore it; to change a fixture, make another with `worldhost fixture fork`",
                    *_place(fixture.directory, "file_sha256", node.file_sha256),
                )


def _damage(path: Path, expected: str) -> str | None:
    try:
        if file_sha256(path) == expected:
            return None
        with path.open("rb") as file:
            is_pointer = file.read(23) == b"version https://git-lfs"
    except FileNotFoundError:
        return "is missing"
    except OSError as error:
        return f"cannot be read: {error.strerror}"
    if is_pointer:
        return "is a Git LFS pointer, which `git lfs pull` replaces"
    return "has changed since it was frozen"


def schemas_match(subject: Subject) -> Iterator[Finding]:
    plan = plan_of(subject.world)
    worlds = {node.path: node.world for node in plan.nodes} if plan else {"main": subject.world}
    for fixture in subject.fixtures:
        for node in fixture.nodes:
            world = worlds.get(node.path)
            if world is None or world.name != node.world:
                continue  # WH406
            try:
                if node.schema_hash == world.schema_hash:
                    continue
                drift = schema_drift(world, fixture.directory / node.file, fixture.now)
            except WorldBug:
                continue  # WH104, WH402 or WH404
            if drift:
                yield Finding(
                    f"fixture '{fixture.id}' was frozen from another schema of world "
                    f"'{world.name}' (store {node.path}): {', '.join(drift[:10])}",
                    _MIGRATE,
                    *_place(fixture.directory, "schema_hash", node.schema_hash),
                )


def times_are_canonical(subject: Subject) -> Iterator[Finding]:
    # Not subject.fixtures: YAML reads an unquoted time as a date, and then the fixture won't load.
    for folder in fixture_folders(subject.world.fixtures_dir):
        try:
            now = yaml.safe_load((folder / _SIDECAR).read_bytes())["now"]
        except (OSError, ValueError, LookupError, TypeError, yaml.YAMLError):
            continue  # WH401
        canonical = _canonical(now)
        if canonical is None or now != canonical:
            problem = f"is {now!r}" if isinstance(now, str) else "is not quoted text"
            yield Finding(
                f"'now' of fixture '{folder.name}' {problem}, so it is no canonical time",
                f"write now: '{canonical}'"
                if canonical
                else "write it quoted, in UTC, like '2026-06-01T09:00:00.000Z'",
                *_place(folder, "now"),
            )


def _canonical(now: Any) -> str | None:
    try:
        return Clock(str(now)).iso()
    except WorldBug:
        return None


def no_stray_files(subject: Subject) -> Iterator[Finding]:
    for folder in fixture_folders(subject.world.fixtures_dir):
        for ending in ("wal", "shm", "journal"):
            for stray in sorted(folder.glob(f"*.sqlite-{ending}")):
                yield Finding(
                    f"fixture '{folder.name}' has a stray {stray.name}",
                    "close the program that opened the fixture, and delete this file",
                    stray,
                )


def compositions_match(subject: Subject) -> Iterator[Finding]:
    if plan_of(subject.world) is None:
        return
    for fixture in subject.fixtures:
        if drift := composition_drift(subject.world, fixture):
            yield Finding(
                f"fixture '{fixture.id}' was frozen from another composition: {'; '.join(drift)}",
                _MIGRATE,
                *_place(fixture.directory, "nodes"),
            )


RULES = [
    Rule(
        "WH401",
        "error",
        "Every fixture has a valid fixture.yaml",
        sidecars_load,
        "fixture.yaml says which world, schema and time a frozen state belongs to, and no "
        "instance can start from a fixture without it. It must be YAML of a known format_version, "
        "with every field, and its id must be its folder's name. A fixture that is made on "
        "demand is built, and must build. A history.yaml, if there is one, must be readable too.",
    ),
    Rule(
        "WH402",
        "error",
        "A fixture's files are as they were frozen",
        bytes_are_unchanged,
        "Two scores compare only if their episodes began from the same state, so a fixture whose "
        "file is missing, or does not match its file_sha256, is refused. The usual causes are an "
        "edit in a database browser, and a .gitignore that leaves out *.sqlite. Each store of a "
        "composite fixture is checked.",
    ),
    Rule(
        "WH403",
        "error",
        "A fixture has the world's schema",
        schemas_match,
        "The tools are written for the present schema, and an older fixture may lack the columns "
        "that they use, so it is refused. Comments, white space, views and indexes that are not "
        "unique are no such change: instances get today's views and indexes.",
    ),
    Rule(
        "WH404",
        "error",
        "A fixture's time is canonical",
        times_are_canonical,
        "Every instance of a fixture starts its clock at 'now', and timestamps are compared as "
        "text. A freeze writes UTC with milliseconds and a Z, in quotes; anything else was edited "
        "by hand, and either does not load or sorts wrongly against the fixture's rows.",
    ),
    Rule(
        "WH405",
        "error",
        "A fixture has no stray -wal files",
        no_stray_files,
        "A -wal, -shm or -journal file means that some program opened the fixture after it was "
        "frozen. The fixture's hash does not cover what such a file holds and instances never "
        "read it, so other programs would see rows that no episode sees.",
    ),
    Rule(
        "WH406",
        "error",
        "A fixture has the world's composition",
        compositions_match,
        "A fixture holds one file for each store. Once a world is added, removed, renamed or "
        "moved to another scope, those are no longer the world's stores, and the fixture is "
        "refused. A change to an added world's schema is WH403.",
    ),
]
