"""Makes a project from `templates/common` and the templates of its kind."""

from __future__ import annotations

import importlib.util
import keyword
import os
import re
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

import importlib_metadata

from worldhost import WorldBug
from worldhost.command import find_plugins, printable

_TEMPLATES = Path(__file__).parent / "templates"
_NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")
_LONGEST_NAME = 64
_GROUPS = {
    "world": "worldhost.worlds",
    "lint": "worldhost.lints",
    "middleware": "worldhost.middleware",
    "transport": "worldhost.transports",
    "expectation": "worldhost.expectations",
}
# Names that the project's own files, or the tools that build and test it, would collide with.
_RESERVED = frozenset({"build", "conftest", "dist", "hatchling", "pytest", "src", "tests"})
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com[1-9]|lpt[1-9]")


def package_name(name: str) -> str:
    return name.replace("-", "_")


def _is_importable(package: str) -> bool:
    if package in sys.modules:
        return True
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is not None:
        return spec is not None
    # A plain folder in the working directory only looks like a namespace package.
    return any(Path(each).parent != Path.cwd() for each in spec.submodule_search_locations or ())


def _objection(name: str, kind: str, parent: Path) -> str | None:
    package = package_name(name)
    if not _NAME.fullmatch(name) or len(name) > _LONGEST_NAME:
        return (
            f"a name has up to {_LONGEST_NAME} lower-case letters and digits, with '-' or '_' "
            "between them, and starts with a letter (--dir says where the project goes)"
        )
    if os.path.lexists(parent / name):
        return f"{parent / name} exists already"
    if keyword.iskeyword(package):
        return "it is a Python keyword"
    if package in sys.stdlib_module_names or package == "test":
        return "it is a module of the standard library"
    if package == "worldhost":
        return "it is worldhost's own"
    if package in _RESERVED or _WINDOWS_DEVICE.fullmatch(package):
        return "build tools, test tools or Windows reserve it"
    if _is_importable(package) or any(importlib_metadata.distributions(name=name)):
        return "an installed package has that name"
    if importlib_metadata.entry_points(group=_GROUPS[kind], name=name):
        return f"an installed {kind} has that name"
    if kind == "middleware" and package in _middleware_names():
        return "an installed middleware has that name"
    return None


def _middleware_names() -> set[str]:
    names: set[str] = set()
    for plugin in find_plugins("middleware"):
        with suppress(WorldBug):
            names.update(plugin.load())
    return names


def _suggestions(name: str, kind: str) -> Iterator[str]:
    plain = unicodedata.normalize("NFKD", Path(name).name).encode("ascii", "ignore").decode()
    stem = "_".join(re.findall("[a-z0-9]+", plain.lower()[: _LONGEST_NAME - 24])) or "my"
    if stem[0].isdigit():
        stem = f"{kind}_{stem}"
    if stem not in ("my", package_name(name)):
        yield stem
    yield f"{stem}_{kind}"
    yield from (f"{stem}_{kind}{number}" for number in count(2))


def render(
    name: str, kind: str, folders: Iterable[str], more: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The text of each file in `templates/common` and in these folders, by its path."""
    package = package_name(name)
    values = {
        "name": name,
        "package": package,
        "group": _GROUPS[kind],
        "kind": kind,
        "code": f"{package.replace('_', '').upper()[:10]}001",
        **(more or {}),
    }
    files = {}
    for folder in (_TEMPLATES / each for each in ("common", *folders)):
        for template in folder.rglob("*.tmpl"):
            path = template.relative_to(folder).as_posix().removesuffix(".tmpl")
            path = re.sub("^dot-", ".", path).replace("PACKAGE", package)
            text = template.read_text(encoding="utf-8")
            files[path] = re.sub(r"<<(\w+)>>", lambda found: values[found[1]], text)
    return dict(sorted(files.items()))


def require_usable_name(name: str, kind: str, parent: Path) -> None:
    """Raise `WorldBug`, and suggest another name, if the project cannot be `parent/name`."""
    if objection := _objection(name, kind, parent):
        other = next(
            each for each in _suggestions(name, kind) if not _objection(each, kind, parent)
        )
        raise WorldBug(
            printable(f"cannot use the name '{name}': {objection}; try '{other}' instead")
        )


def write_project(folder: Path, files: Mapping[str, str]) -> None:
    """Make the folder and its files, whole or not at all."""
    made = False
    try:
        folder.mkdir(parents=True)
        made = True
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
    except OSError as error:
        if made:
            shutil.rmtree(folder, ignore_errors=True)
        raise WorldBug(
            f"cannot write {folder}: {error.strerror}; pass a --dir that can be written"
        ) from error


def make_project(name: str, kind: str, parent: Path) -> list[str]:
    """Write the project as `parent/name`, whole or not at all. Returns its files."""
    require_usable_name(name, kind, parent)
    files = render(name, kind, [kind])
    write_project(parent / name, files)
    return list(files)
