"""Turning a fixture's files into the bases that its instances share, once per process."""

from __future__ import annotations

import shutil

import apsw

from worldhost.errors import OptionError
from worldhost.store.fixtures import Fixture, FrozenNode, file_sha256
from worldhost.store.schema import Schema, adopt_as_base, definitions
from worldhost.store.vfs import Base
from worldhost.store.workdir import workdir


def _differences(frozen: dict[str, str], declared: dict[str, str]) -> list[str]:
    def fate(name: str) -> str:
        if name not in frozen:
            return "added"
        return "changed" if name in declared else "removed"

    return [
        f"{name} was {fate(name)}"
        for name in sorted(frozen.keys() | declared.keys())
        if frozen.get(name) != declared.get(name)
    ]


def load_base(fixture: Fixture, node: FrozenNode, schema: Schema) -> Base:
    """Copy a fixture's database to the working folder, and check its hash and schema.

    The copy is what is checked, so a change to the original meanwhile cannot get through.
    """
    source = fixture.directory / node.file
    named = f"fixture '{fixture.id}' ({node.file})"
    if source.is_symlink() or not source.is_file():
        raise OptionError(f"{named} is missing or a link; restore the file or freeze it again")
    folder = workdir()
    path = folder.new_path(".sqlite")
    try:
        shutil.copyfile(source, path)
        if file_sha256(path) != node.file_sha256:
            raise OptionError(
                f"{named} was changed after it was frozen: its bytes do not match file_sha256. "
                "Restore the file, or freeze the fixture again"
            )
        connection = apsw.Connection(path)
        try:
            changed = _differences(definitions(connection), schema.definitions)
        finally:
            connection.close()
        if changed:
            raise OptionError(
                f"{named} was frozen from another schema of world '{schema.world}': since then "
                f"{', '.join(changed[:10])}. Delete the fixture and freeze it again"
            )
        return adopt_as_base(path)
    except BaseException as error:
        folder.remove(path)
        if isinstance(error, apsw.Error):
            raise OptionError(f"{named} cannot be read: {error}. Freeze it again") from error
        raise
