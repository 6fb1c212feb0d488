"""What Hugging Face and `openenv push` need in a folder, beyond what the image needs."""

from __future__ import annotations

import re
from pathlib import Path

# Hugging Face refuses a `git push` of binary files that are not in LFS.
_LFS_PATTERNS = ("*.whl", "*.sqlite")
_INIT = '"""`openenv push` requires this file. Nothing else does."""\n'
_FORWARDING_INIT = '''\
"""`openenv push` requires this file. Nothing else does.

It makes this folder a package, which pytest imports under the folder's name. If the world's package
has the same name, that import has to give the world's package instead.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

_here = Path(__file__).parent
_spec = PathFinder.find_spec(__name__, [str(_here), str(_here / "src")])
if _spec and _spec.loader and _spec.origin != __file__:
    sys.modules[__name__] = module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules[__name__])
'''
_CLIENT = '''\
"""Clients for this environment. Install worldhost's wheel from `vendor/` to use them."""

from worldhost_openenv import AsyncClient, Client

__all__ = ["AsyncClient", "Client"]
'''
_PYPROJECT = """\
# `openenv push` requires this file. The Dockerfile installs the wheels in vendor/.
[build-system]
requires = ["setuptools>=61"]
build-backend = "setuptools.build_meta"

[project]
name = "{name}"
version = "0"

[tool.setuptools]
packages = []
"""


def required_by_push(folder: Path, world_name: str, *, has_source: bool) -> dict[str, str]:
    """The text of each file, by path. `has_source` says that the world's code is in the folder."""
    files = {"__init__.py": _FORWARDING_INIT if has_source else _INIT, "client.py": _CLIENT}
    if not (folder / "pyproject.toml").exists():
        name = "-".join([*re.findall(r"[A-Za-z0-9]+", world_name), "space"])
        files["pyproject.toml"] = _PYPROJECT.format(name=name)
    return files


def mark_for_lfs(folder: Path) -> str:
    """Add what `.gitattributes` lacks. Gives `written`, `extended` or `kept`."""
    path = folder / ".gitattributes"
    existed = path.exists()
    old = path.read_bytes() if existed else b""
    marked = re.findall(rb"^(\S+)\s.*\bfilter=lfs\b", old, re.MULTILINE)
    missing = [each for each in _LFS_PATTERNS if each.encode() not in marked]
    if not missing or path.is_symlink():
        return "kept"
    lines = "".join(f"{each} filter=lfs diff=lfs merge=lfs -text\n" for each in missing)
    with path.open("ab") as file:
        file.write((lines if not old or old.endswith(b"\n") else f"\n{lines}").encode())
    return "extended" if existed else "written"
