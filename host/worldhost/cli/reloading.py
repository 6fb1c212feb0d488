"""`worldhost serve --reload`: run the server as a child process, and replace it at each edit.

This process imports no world, so no edit can break it.
"""

from __future__ import annotations

import importlib.util
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import watchfiles

from worldhost.errors import WorldhostError, printable
from worldhost.plugins.config import Config
from worldhost.plugins.discovery import find_plugin
from worldhost.plugins.project import nearest_project

_SOURCE = (".py", ".sql", ".toml", ".yaml", ".yml")
# What a running world or an editor may write beside the code. A restart for it might never end.
_OUTPUT = (".log", ".out", ".jsonl", ".tmp", ".pyc", ".db", ".sqlite", "-wal", "-shm", "-journal")
_NOT_THE_WORLDS = {"__pycache__", "node_modules", "site-packages", "tests"}
_POLL_MS = 100
_STOP_SECONDS = 15


def _say(text: str) -> None:
    print(f"worldhost: {printable(text)}", file=sys.stderr, flush=True)


class _Watch:
    """The places that are watched. In a package most files count, and elsewhere only source."""

    def __init__(self, data_dir: Path | None) -> None:
        self._data_dir = data_dir and data_dir.expanduser().resolve()
        self._is_package: dict[Path, bool] = {}
        self._watchers: list[Iterator[set[tuple[watchfiles.Change, str]]]] = []

    def add(self, folder: Path, *, is_package: bool, recursive: bool = True) -> None:
        folder = folder.resolve()
        if folder.is_dir() and not any(map(folder.is_relative_to, self._is_package)):
            watcher = watchfiles.watch(
                folder,
                watch_filter=None,
                rust_timeout=_POLL_MS,
                yield_on_timeout=True,
                recursive=recursive,
                ignore_permission_denied=True,
            )
            next(watcher)  # It begins to watch only now.
            self._watchers.append(watcher)
        if folder.is_dir() and recursive:
            self._is_package[folder] = is_package or self._is_package.get(folder, False)

    def _counts(self, path: Path) -> bool:
        if self._data_dir and path.is_relative_to(self._data_dir / "episodes"):
            return False
        roots = [root for root in self._is_package if path.is_relative_to(root)]
        if not roots:
            return path.suffix == ".toml"
        root = max(roots, key=lambda each: len(each.parts))
        parts = path.relative_to(root).parts
        if any(part.startswith((".", "#")) or part in _NOT_THE_WORLDS for part in parts):
            return False
        if self._is_package[root] and path.suffix and not path.name.endswith((*_OUTPUT, "~")):
            return True
        # A fixture appears as one renamed folder, with no event for its files.
        return path.suffix in _SOURCE or (path / "fixture.yaml").exists()

    def changes(self) -> list[Path]:
        """The files that have changed since the last call. It waits a moment for one."""
        seen = {Path(path) for watcher in self._watchers for _, path in next(watcher)}
        return sorted(filter(self._counts, seen))


def _first_watch(config: Path | None, settings: Config) -> _Watch:
    """Watch what can be found without an import, in case the world is broken from the start."""
    watch = _Watch(settings.server.data_dir)
    project = nearest_project(Path.cwd())
    if project:
        watch.add(project.root, is_package=False)
    for name in settings.worlds:
        plugin, spec = name.partition("/")[0], None
        with suppress(WorldhostError, ImportError, ValueError):
            module = plugin if ":" in plugin else find_plugin("worlds", plugin).module
            spec = importlib.util.find_spec(module.partition(":")[0].partition(".")[0])
        # In `plugin/argument`, the world is not in the plugin's package.
        if spec is None or "/" in name:
            watch.add(Path.cwd(), is_package=False)
        elif spec.submodule_search_locations:
            watch.add(Path(spec.submodule_search_locations[0]), is_package=True)
        else:
            watch.add(Path(spec.origin or "_").parent, is_package=False)
    watch.add(config.expanduser().parent if config else Path(), is_package=False, recursive=False)
    return watch


class _Child:
    """One run of the server."""

    def __init__(self, given: dict[str, Any]) -> None:
        its_input, self._to_child = os.pipe()
        self._from_child, its_output = os.pipe()
        os.set_blocking(self._from_child, False)
        pipes = its_input, its_output
        command = [sys.executable, "-P", "-m", "worldhost.cli.reloaded", *map(str, pipes)]
        self.process = subprocess.Popen(command, pass_fds=pipes)
        for each in pipes:
            os.close(each)
        self._received = b""
        # Through a pipe, since the flags may hold a token and anyone can read a command line.
        with suppress(BrokenPipeError), open(self._to_child, "w", closefd=False) as pipe:
            print(json.dumps(given, default=str), file=pipe)

    def report(self) -> dict[str, Any] | None:
        """What the server reports when it is ready. It is returned once."""
        with suppress(BlockingIOError):
            self._received += os.read(self._from_child, 65536)
        if not self._received.endswith(b"\n"):
            return None
        line, self._received = self._received, b""
        return dict(json.loads(line))

    def stop(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        os.close(self._to_child)
        os.close(self._from_child)


def _serve_until_changed(given: dict[str, Any], watch: _Watch, stop: threading.Event) -> list[Path]:
    child, has_ended = _Child(given), False
    try:
        while not stop.is_set():
            changed = watch.changes()
            # Read before a restart, or an early edit would lose the port.
            if report := child.report():
                if given["keeps_port"]:
                    given["flags"]["server"]["port"] = report["port"]
                for module in report["modules"]:
                    watch.add(Path(module).parent, is_package=False)
                for folder in report["packages"]:
                    watch.add(Path(folder), is_package=True)
            if changed:
                return changed
            if not has_ended and child.process.poll() is not None and not stop.is_set():
                has_ended = True
                _say("the server is not running; it starts again at the next change")
        return []
    finally:
        child.stop()


def serve_reloading(config: Path | None, flags: dict[str, Any], settings: Config) -> None:
    """Serve until Ctrl-C or SIGTERM. `settings` is what `config` and `flags` gave at first."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    watch = _first_watch(config, settings)
    given = {
        "config": config,
        "flags": flags,
        "debug": "--debug" in sys.argv,
        # Clients should find a port that the system picked again after a restart.
        "keeps_port": settings.server.port == 0,
    }
    while changed := _serve_until_changed(given, watch, stop):
        for path in changed:
            # Python would trust its cache after an edit of the same size in the same second.
            if path.suffix == ".py":
                with suppress(OSError):
                    os.unlink(importlib.util.cache_from_source(str(path)))
        more = f" and {len(changed) - 1} more" if changed[1:] else ""
        _say(f"restarting, because {changed[0]}{more} changed")
