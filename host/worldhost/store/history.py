"""A fixture's `history.yaml`: how it was made, and which earlier files it has replaced."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import yaml

from worldhost.errors import OptionError

FORMAT = "worldhost.fixture-history/1"
FILE = "history.yaml"


@dataclass(frozen=True, slots=True)
class Replacement:
    """One time that a fixture got other files.

    `command` replaced them at the time `at`, because of `changes`. `file_sha256` has the hashes of
    the files before, by node path, as a recording's header does.
    """

    command: str
    at: str
    changes: list[str]
    file_sha256: dict[str, str]


@dataclass(frozen=True, slots=True)
class History:
    """`made_by` is the recipe or import of a fixture, as JSON data. `replaced` is oldest first."""

    made_by: dict[str, Any] | None = None
    replaced: list[Replacement] = field(default_factory=list)


def read_history(directory: Path) -> History:
    """The history in a fixture's folder, or an empty one. Raises `OptionError` if it is damaged."""
    path = directory / FILE
    try:
        fields = yaml.safe_load(path.read_bytes())
        found = fields.get("format") if isinstance(fields, dict) else None
        if found != FORMAT and str(found).startswith("worldhost.fixture-history/"):
            raise OptionError(
                f"{path} has the format {found!r:.60}, and this worldhost reads {FORMAT}; "
                "upgrade worldhost"
            )
        if found != FORMAT or not isinstance(fields.get("made_by"), dict | None):
            raise ValueError(f"it is not in the format {FORMAT}")
        replaced = [
            Replacement(
                str(each["command"]),
                str(each["at"]),
                [str(change) for change in each["changes"]],
                dict(each["file_sha256"]),
            )
            for each in fields.get("replaced") or ()
        ]
        return History(fields.get("made_by"), replaced)
    except FileNotFoundError:
        return History()
    except (OSError, ValueError, TypeError, KeyError, yaml.YAMLError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise OptionError(
            f"{path}: {' '.join(cause.split())}; restore it, or remove that one file"
        ) from error


def write_history(directory: Path, history: History) -> None:
    """Write the history in a fixture's folder. The fixture's hashes do not cover it."""
    text = yaml.safe_dump({"format": FORMAT, **asdict(history)}, sort_keys=False)
    (directory / FILE).write_text(text, encoding="utf-8")
