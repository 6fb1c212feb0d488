"""Wheels made from what is installed, for an image that cannot fetch it from an index."""

from __future__ import annotations

import base64
import csv
import hashlib
import importlib.util
import io
import re
import zipfile
from collections.abc import Iterator
from importlib.metadata import Distribution, distribution, entry_points, packages_distributions
from pathlib import Path

_METADATA = ("METADATA", "WHEEL", "entry_points.txt")


def owner_of(package: str) -> Distribution | None:
    # An editable install lists none of its packages, but its entry points name them.
    for entry in entry_points(group="worldhost.worlds"):
        if entry.module.partition(".")[0] == package:
            return entry.dist
    names = packages_distributions().get(package)
    return distribution(names[0]) if names else None


def location_of(package: str) -> Path | None:
    """The folder of a top-level package, or the file of a module."""
    spec = importlib.util.find_spec(package)
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(place).resolve() if place else None


def _stem(installed: Distribution) -> str:
    return f"{re.sub(r'[-_.]+', '_', installed.name).lower()}-{installed.version}"


def wheel_name(installed: Distribution) -> str:
    tags = re.findall(r"^Tag: (\S+)", installed.read_text("WHEEL") or "", re.MULTILINE)
    return f"{_stem(installed)}-{tags[-1] if tags else 'py3-none-any'}.whl"


def _sources(installed: Distribution) -> Iterator[tuple[str, Path]]:
    recorded = set()
    for file in installed.files or ():
        top = file.parts[0]
        if top.endswith(".dist-info"):
            if file.name in _METADATA or file.parts[1] == "licenses":
                inside = "/".join(file.parts[1:])
                yield f"{_stem(installed)}.dist-info/{inside}", Path(str(file.locate()))
        elif top != ".." and not top.endswith(".pth") and not top.startswith("__editable__"):
            recorded.add(top.removesuffix(".py"))
            yield file.as_posix(), Path(str(file.locate()))
    editable = {entry.module.partition(".")[0] for entry in installed.entry_points}
    editable.update((installed.read_text("top_level.txt") or "").split())
    for root in filter(None, map(location_of, sorted(editable - recorded))):
        for path in sorted(root.rglob("*")) if root.is_dir() else [root]:
            if not path.name.startswith("."):
                yield path.relative_to(root.parent).as_posix(), path


def repack(installed: Distribution) -> bytes:
    """The wheel that would install `installed` as it is now."""
    packed, record = io.BytesIO(), io.StringIO()
    rows, record_name = csv.writer(record), f"{_stem(installed)}.dist-info/RECORD"
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, path in _sources(installed):
            if path.is_file() and "__pycache__" not in path.parts:
                data = path.read_bytes()
                digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
                wheel.writestr(name, data)
                rows.writerow([name, f"sha256={digest.decode()}", len(data)])
        rows.writerow([record_name, "", ""])
        wheel.writestr(record_name, record.getvalue())
    return packed.getvalue()
