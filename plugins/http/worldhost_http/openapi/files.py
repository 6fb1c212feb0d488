"""The files of an API description, as JSON data, and the `$ref`s between them."""

from __future__ import annotations

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote, urlsplit

import yaml

from worldhost import WorldBug, printable

# YAML's aliases can repeat a value without end.
_MOST_VALUES_A_BYTE = 50
_SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Loader(_SafeLoader):  # type: ignore[misc]
    """YAML 1.2, as OpenAPI asks: `no`, `2026-06-01` and `12:30` are text."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


@dataclass(frozen=True)
class Place:
    """A value in one of the files."""

    file: Path
    keys: tuple[str, ...] = ()

    def __truediv__(self, key: str | int) -> Place:
        return Place(self.file, (*self.keys, str(key)))

    def error(self, cause: str) -> WorldBug:
        """An error that names this place."""
        where = f", at {' > '.join(self.keys)}" if self.keys else ""
        return WorldBug(printable(f"{self.file}{where}: {cause}", 1000))


class Files:
    """A description's first file, and those in its folder that it refers to."""

    def __init__(self, path: Path) -> None:
        self.start = Place(path)
        self.root = _load(self.start)
        self._loaded = {path: self.root}

    def target(self, reference: str, place: Place) -> tuple[Any, Place]:
        """What the `$ref` at `place` names, and where that is."""
        file_part, _, pointer = reference.partition("#")
        file = self._file(file_part, place) if file_part else place.file
        keys = [
            key.replace("~1", "/").replace("~0", "~") for key in unquote(pointer).split("/")[1:]
        ]
        value = self._loaded[file]
        try:
            if pointer and not pointer.startswith("/"):
                raise KeyError(pointer)
            for key in keys:
                value = value[int(key)] if isinstance(value, list) else value[key]
        except (LookupError, TypeError, ValueError):
            raise place.error(f"the $ref '{reference}' names nothing; correct it") from None
        return value, Place(file, tuple(keys))

    def _file(self, name: str, place: Place) -> Path:
        if name.startswith("//") or re.match(r"[A-Za-z][\w+.-]*:", name):
            raise place.error(
                f"the $ref '{name}' is a URL, and none is fetched; save that file beside this "
                "one, and refer to it by its name"
            )
        folder = self.start.file.parent
        file = (place.file.parent / unquote(urlsplit(name).path).replace("\0", "")).resolve()
        if not file.is_relative_to(folder.resolve()):
            raise place.error(f"the $ref '{name}' is outside the file's folder; move it in there")
        file = folder / file.relative_to(folder.resolve())
        if file not in self._loaded:
            if not file.is_file():
                raise place.error(f"the $ref '{name}' names no file; correct it")
            self._loaded[file] = _load(Place(file))
        return file

    def mapping(self, value: Any, place: Place) -> tuple[dict[str, Any], Place]:
        """The object that `value` is or refers to. Nothing counts as an empty one."""
        seen = set()
        while isinstance(value, dict) and isinstance(value.get("$ref"), str):
            if place in seen:
                raise place.error("its $ref leads back to itself; correct it")
            seen.add(place)
            value, place = self.target(value["$ref"], place)
        if not isinstance(value, dict | None):
            raise place.error(f"expected an object, but found {json.dumps(value):.60}")
        return value or {}, place


def _load(place: Place) -> Any:
    if re.match(r"https?:/", str(place.file)):
        raise place.error("no URL is fetched; download the description, and name that file")
    try:
        text = place.file.read_bytes()
        return _as_json(_parse(text, place), [len(text) * _MOST_VALUES_A_BYTE + 1000], place)
    except OSError as error:
        raise place.error(f"cannot be read ({error.strerror})") from None
    except RecursionError:
        raise place.error("it nests too deeply, or an alias holds itself; use $ref") from None


def _parse(text: bytes, place: Place) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        if place.file.suffix.lower() == ".json":
            raise place.error(f"it is not JSON: {error}") from None
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        cause = getattr(error, "problem", None) or str(error).split("\n")[0]
        raise place.error(f"it is not YAML{line}: {cause}") from None


def _as_json(value: Any, allowance: list[int], place: Place) -> Any:
    """A copy with text for keys, and without what JSON or UTF-8 cannot hold."""
    allowance[0] -= 1
    if allowance[0] < 0:
        raise place.error("its aliases repeat too much, or an alias holds itself; use $ref")
    if isinstance(value, dict):
        return {_text(key): _as_json(each, allowance, place) for key, each in value.items()}
    if isinstance(value, list):
        return [_as_json(each, allowance, place) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, int | float | None) else _text(value)


def _text(value: object) -> str:
    text = json.dumps(value) if isinstance(value, bool | None) else str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()
