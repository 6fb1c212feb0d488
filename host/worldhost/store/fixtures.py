"""The fixture format: a folder of SQLite files that `fixture.yaml` describes."""

from __future__ import annotations

import errno
import hashlib
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import apsw
import yaml

from worldhost.clock import to_iso, to_ms, wall_ms
from worldhost.errors import OptionError, WorldBug
from worldhost.names import FOLDER_NAME_RULE, ROOT, is_folder_name, schema_name
from worldhost.store.store import Store
from worldhost.store.view import connect_all

FORMAT_VERSION = 1
SIDECAR = "fixture.yaml"
_ROOT_FILE = "state.sqlite"


@dataclass(frozen=True, slots=True)
class FrozenNode:
    """One store of a fixture: the node that it was frozen from, and its file's name and hash."""

    path: str
    world: str
    world_version: str
    schema_hash: str
    scope: str | None
    aliases: tuple[str, ...]
    file: str
    file_sha256: str


@dataclass(frozen=True, slots=True)
class Fixture:
    """A frozen starting state, as its `fixture.yaml` describes it.

    `now` is when its instances' clocks start. `parent_id` is the fixture that it was made from, if
    any. `nodes` has one entry for each store, the root's first.
    """

    id: str
    directory: Path
    now: str
    parent_id: str | None
    created_at: str
    description: str
    nodes: tuple[FrozenNode, ...]

    @property
    def world(self) -> str:
        """The name of the world that it was frozen from."""
        return self.nodes[0].world

    @property
    def world_version(self) -> str:
        """That world's version at the time."""
        return self.nodes[0].world_version

    @property
    def schema_hash(self) -> str:
        """That world's `schema_hash` at the time."""
        return self.nodes[0].schema_hash

    @property
    def file_sha256(self) -> str:
        """The hash of the file at `state_path`."""
        return self.nodes[0].file_sha256

    @property
    def state_path(self) -> Path:
        """The root world's SQLite file. Do not write to it."""
        return self.directory / _ROOT_FILE


def check_id(fixture_id: object) -> None:
    if not is_folder_name(fixture_id):
        raise OptionError(f"{fixture_id!r:.140} is not a fixture id; {FOLDER_NAME_RULE}")


def _text(fields: Mapping[str, Any], key: str, *, optional: bool = False) -> Any:
    value = fields.get(key)
    if not isinstance(value, str) and not (optional and value is None):
        raise ValueError(f"'{key}' must be quoted text" if key in fields else f"'{key}' is missing")
    return value


def _read_node(fields: Any) -> FrozenNode:
    if not isinstance(fields, dict):
        raise ValueError("each entry of 'nodes' must be a mapping")
    file = _text(fields, "file")
    if os.path.basename(file) != file or not file.endswith(".sqlite"):
        raise ValueError(f"'file' must be the name of a .sqlite file beside it, not {file!r}")
    return FrozenNode(
        path=_text(fields, "path"),
        world=_text(fields, "world"),
        world_version=_text(fields, "world_version"),
        schema_hash=_text(fields, "schema_hash"),
        scope=_text(fields, "scope", optional=True),
        aliases=tuple(map(str, fields.get("aliases") or ())),
        file=file,
        file_sha256=_text(fields, "file_sha256"),
    )


def load_fixture(directory: Path) -> Fixture:
    """Read a folder's `fixture.yaml`, without opening its databases.

    Raises `OptionError` if it is missing, malformed or of a newer format.
    """
    sidecar = directory / SIDECAR
    try:
        fields = yaml.safe_load(sidecar.read_bytes())
        if not isinstance(fields, dict):
            raise ValueError("it is not a mapping")
        version = fields.get("format_version")
        # Seahaven writes a composite fixture with these same fields as version 2, so that is read
        # too. Our own next version must be 3.
        if version != FORMAT_VERSION and not (version == 2 and "nodes" in fields):
            cause = f"'format_version' is {version!r}, and this worldhost reads {FORMAT_VERSION}"
            if isinstance(version, int) and version > FORMAT_VERSION:
                raise OptionError(f"{sidecar}: {cause}; upgrade worldhost")
            raise ValueError(cause)
        if _text(fields, "id") != directory.name:
            raise ValueError(f"'id' is {fields['id']!r} but its folder is {directory.name!r}")
        root = {**fields, "path": ROOT, "file": _ROOT_FILE}
        return Fixture(
            id=fields["id"],
            directory=directory,
            now=_text(fields, "now"),
            parent_id=_text(fields, "parent_id", optional=True),
            created_at=_text(fields, "created_at"),
            description=_text(fields, "description"),
            nodes=tuple(map(_read_node, [root, *(fields.get("nodes") or ())])),
        )
    except (OSError, ValueError, TypeError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
        raise OptionError(f"{sidecar}: {cause}; restore it or freeze the fixture again") from error


def fixture_folders(fixtures_dir: Path) -> list[Path]:
    """The folders in `fixtures_dir` that have a `fixture.yaml`, sorted by name."""
    found = fixtures_dir.glob(f"*/{SIDECAR}")
    return sorted(each.parent for each in found if not each.parent.name.startswith("."))


def file_sha256(path: Path | str) -> str:
    """The SHA-256 of a file, in hexadecimal, as `fixture.yaml` holds it."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _write_state(store: Store, target: Path) -> None:
    # VACUUM INTO would open the target through the instance VFS, which knows no such file.
    source, copy = connect_all([store], "freeze"), apsw.Connection(str(target))
    try:
        # VACUUM declares each index again, and one may call a function of the world's.
        store.schema.add_functions(copy)
        with copy.backup("main", source, "main") as backup:
            backup.step()
        copy.execute("PRAGMA journal_mode=DELETE; VACUUM").fetchall()
    finally:
        copy.close()
        source.close()


def write_fixture(
    directory: Path,
    stores: Sequence[Store],
    nodes: Sequence[Mapping[str, Any]],
    *,
    now: str,
    parent_id: str | None,
    description: str,
) -> Fixture:
    """Publish a fixture by one rename, so that it appears whole and never replaces another."""
    taken = WorldBug(
        f"fixture '{directory.name}' exists already in {directory.parent}; "
        "choose another id, or delete that folder first"
    )
    if os.path.lexists(directory):
        raise taken
    pending = None
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        pending = Path(tempfile.mkdtemp(prefix=".pending-", dir=directory.parent))
        described = []
        for store, node in zip(stores, nodes, strict=True):
            file = _ROOT_FILE if store.path == ROOT else f"state.{schema_name(store.path)}.sqlite"
            _write_state(store, pending / file)
            (pending / file).chmod(0o444)
            described.append({**node, "file": file, "file_sha256": file_sha256(pending / file)})
        root, *added = described
        fields = {
            "format_version": FORMAT_VERSION,
            "id": directory.name,
            **{key: root[key] for key in ("world", "world_version", "schema_hash")},
            "now": to_iso(to_ms(now)),
            "parent_id": parent_id,
            "file_sha256": root["file_sha256"],
            "created_at": to_iso(wall_ms()),
            "description": description,
            **({"nodes": added} if added else {}),
        }
        with open(pending / SIDECAR, "w", encoding="utf-8") as sidecar:
            yaml.safe_dump(fields, sidecar, sort_keys=False, allow_unicode=True)
            sidecar.flush()
            os.fsync(sidecar.fileno())
        pending.chmod(0o755)
        pending.rename(directory)
    except (OSError, apsw.Error) as error:
        if getattr(error, "errno", None) in (errno.ENOTEMPTY, errno.EEXIST) and directory.exists():
            raise taken from None
        raise WorldBug(
            f"cannot write the fixture {directory}: {error}. Free some space, or give the world "
            "a fixtures_dir that can be written"
        ) from error
    finally:
        if pending is not None:
            shutil.rmtree(pending, ignore_errors=True)
    return load_fixture(directory)
