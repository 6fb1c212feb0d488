"""The files that make a folder an OpenEnv environment and a Docker Space."""

from __future__ import annotations

import codecs
import json
import os
import re
import shlex
import shutil
import sys
from importlib.metadata import Distribution, distribution
from pathlib import Path
from typing import Any

import yaml

from worldhost import WorldBug, load_world
from worldhost.command import find_plugins
from worldhost_openenv.space_files import mark_for_lfs, required_by_push
from worldhost_openenv.wheels import location_of, owner_of, repack, wheel_name

_PORT = 8000
_LONGEST_SUMMARY = 60
_DOCKERFILE = """\
FROM python:{python}-slim
# Spaces run as user 1000.
RUN useradd --create-home --uid 1000 user
WORKDIR /app
COPY --chown=user . .
# worldhost is on no package index: install it from its wheel, never by name.
RUN python -m pip install --no-cache-dir {requirements}
USER user
# Serves the Space's page, at /web.
ENV ENABLE_WEB_INTERFACE=true
EXPOSE {port}
CMD {command}
"""
_DOCKERIGNORE = ".env\n.git\n.venv\nvenv\ndist\n**/__pycache__\n"


def _yaml(value: dict[str, Any]) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _is_source_in(folder: Path, location: Path | None) -> bool:
    if location is None or not location.is_relative_to(folder):
        return False
    return "site-packages" not in location.relative_to(folder).parts


def _modules_named_by(source: str) -> list[str]:
    """The module of a world's plugin, and each that its name spells as `module:attribute`."""
    plugin = source.partition("/")[0]
    spelled = re.findall(r"(?<![\w.-])(\w[\w.-]*):\w", source)
    return [
        *(each.module for each in find_plugins("worlds") if each.name == plugin),
        *(name.replace("-", "_") for name in spelled),
    ]


class Space:
    """`source` is the name that loads the world, here and in the image."""

    def __init__(self, source: str, folder: Path | None, config: Path | None) -> None:
        self.world = load_world(source)
        self._source = source
        self._config = config
        found = [node.world.package for node in self.world.plan().nodes]
        modules = [*_modules_named_by(source), *filter(None, found)]
        self._packages = list(dict.fromkeys(each.partition(".")[0] for each in modules))
        self.folder = folder.expanduser().resolve() if folder else self._default_folder()

    def _default_folder(self) -> Path:
        here = Path.cwd().resolve()
        project = next((f for f in (here, *here.parents) if (f / "pyproject.toml").is_file()), here)
        own = [location_of(name) for name in self._packages if not _is_bundled(name)]
        return project if any(_is_source_in(project, each) for each in own) else here

    def write(self) -> dict[str, str]:
        """What became of each file: written, extended or kept."""
        wheels, has_source = self._needs()
        requirements = [f"./{path}" for path in wheels]
        if has_source and (self.folder / "pyproject.toml").is_file():
            requirements.append(".")
        dockerfile = _DOCKERFILE.format(
            python="{}.{}".format(*sys.version_info),
            requirements=shlex.join(requirements),
            port=_PORT,
            command=json.dumps(self._command()),
        )
        required = required_by_push(self.folder, self.world.name, has_source=has_source)
        files = {
            "openenv.yaml": _yaml(self._manifest()).encode(),
            "Dockerfile": dockerfile.encode(),
            ".dockerignore": _DOCKERIGNORE.encode(),
            **{path: text.encode() for path, text in required.items()},
            **{path: repack(installed) for path, installed in wheels.items()},
        }
        outcomes = {path: _create(self.folder / path, data) for path, data in files.items()}
        outcomes[".gitattributes"] = mark_for_lfs(self.folder)
        return outcomes | {"README.md": self._add_front_matter(self.folder / "README.md")}

    def _needs(self) -> tuple[dict[str, Distribution], bool]:
        """The wheels that the image installs, by path, and whether the folder holds a world."""
        installed, has_source = [distribution("worldhost")], False
        for package in self._packages:
            if not _is_bundled(package) and _is_source_in(self.folder, location_of(package)):
                has_source = True
            elif owner := owner_of(package):
                installed.append(owner)
            else:
                raise WorldBug(
                    f"'{package}' is neither installed nor inside {self.folder}, so the image "
                    "would lack it; install it, or give its project as --dir"
                )
        return {f"vendor/{wheel_name(each)}": each for each in installed}, has_source

    def _command(self) -> list[str]:
        command = ["worldhost", "serve", self._source, "--host", "0.0.0.0", "--port", str(_PORT)]
        if self._config is None:
            return command
        if not (config := self._config.resolve()).is_relative_to(self.folder):
            raise WorldBug(f"the image would lack {config}; copy it into {self.folder}")
        return [*command, "--config", config.relative_to(self.folder).as_posix()]

    def _manifest(self) -> dict[str, Any]:
        return {
            "spec_version": 1,
            "name": self.world.name,
            "version": self.world.version,
            "port": _PORT,
            "validation": {
                "reward": {"range": [0, 1], "floor_margin": 0.1},
                "resources": {
                    "cpu": 1,
                    "memory_mb": 1024,
                    "disk_mb": 1024,
                    "episode_timeout_s": 600,
                },
                "capabilities": {"verifier": {"kind": "reward_channel"}},
                "types": {"tags": ["tools"]},
            },
        }

    def _add_front_matter(self, readme: Path) -> str:
        world = self.world
        fields = {
            "title": world.name,
            "sdk": "docker",
            "app_port": _PORT,
            "base_path": "/web",
            "tags": ["openenv"],
        }
        summary = " ".join((world.description or "").split())
        if 0 < len(summary) <= _LONGEST_SUMMARY:
            fields["short_description"] = summary
        front = f"---\n{_yaml(fields)}---\n\n"
        body = f"# {world.name}\n\n{summary or 'A synthetic world, served over OpenEnv.'}\n"
        if _create(readme, (front + body).encode()) == "written":
            return "written"
        old = readme.read_bytes().removeprefix(codecs.BOM_UTF8)
        is_utf16 = old.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if is_utf16 or old.startswith(b"---") or readme.is_symlink():
            if not re.search(rb"^sdk:\s*['\"]?docker", old, re.MULTILINE):
                note = (
                    f"README.md was left alone; a Space needs this at its top, in UTF-8:\n{front}"
                )
                print(note, end="", file=sys.stderr)
            return "kept"
        draft = readme.with_name(f".README.md.{os.getpid()}")
        try:
            draft.write_bytes(
                front.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode() + old
            )
            shutil.copymode(readme, draft)
            draft.replace(readme)
        finally:
            draft.unlink(missing_ok=True)
        return "extended"


def _is_bundled(package: str) -> bool:
    owner = owner_of(package)
    return owner is not None and owner.name == "worldhost"


def _create(path: Path, data: bytes) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(data)
    except FileExistsError:
        return "kept"
    except OSError:
        # Half a file would be kept by the next run.
        path.unlink(missing_ok=True)
        raise
    return "written"
