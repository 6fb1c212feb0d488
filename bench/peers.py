"""The installations that are measured, each in an environment of its own under `.envs/`."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
_STRIPE = "seahaven-stripe-world==0.3.0"
_UV = [sys.executable, "-m", "uv", "--quiet"]


class Peer(NamedTuple):
    """`framework` is the name of its module and of its program: `worldhost` or `seahaven`."""

    title: str
    framework: str
    environment: Path

    @property
    def python(self) -> Path:
        return self.environment / "bin" / "python"

    @property
    def program(self) -> Path:
        return self.environment / "bin" / self.framework


def _install(title: str, framework: str, *arguments: str) -> Peer:
    peer = Peer(title, framework, ROOT / ".envs" / f"bench-{title.lower()}")
    if not peer.environment.exists():
        python = os.environ.get("PYTHON314", "3.14")
        subprocess.run([*_UV, "venv", "--python", python, peer.environment], check=True)
    install = [*_UV, "pip", "install", "--compile-bytecode", "--python", str(peer.python)]
    subprocess.run([*install, *arguments], check=True)
    # Without its dependencies, since under worldhost it runs on the adapter and not on Seahaven.
    subprocess.run([*install, "--no-deps", _STRIPE], check=True)
    return peer


def this_checkout() -> Peer:
    return _install("worldhost", "worldhost", "--reinstall-package", "worldhost", str(ROOT))


def seahaven() -> Peer:
    return _install("Seahaven", "seahaven", "seahaven[serve]==0.6.0", _STRIPE)


def at_commit(name: str) -> Peer:
    """worldhost as it was at a commit of this repository."""
    git = ["git", "-C", str(ROOT)]
    found = subprocess.run(
        [*git, "rev-parse", "--short=7", "--verify", "--end-of-options", f"{name}^{{commit}}"],
        capture_output=True,
        text=True,
    )
    if found.returncode:
        sys.exit(f"this repository has no commit {name!r}; fetch its history, or use --baseline")
    commit = found.stdout.strip()
    archive = subprocess.check_output([*git, "archive", commit])
    with tempfile.TemporaryDirectory() as source, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(source, filter="data")
        return _install(commit, "worldhost", "--reinstall-package", "worldhost", source)
