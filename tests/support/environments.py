"""Clean Python environments outside the checkout, for tests of outside clients and installs."""

import itertools
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
UV = [sys.executable, "-m", "uv"]


def run(*command, check=True, timeout=900, **options):
    done = subprocess.run(
        [str(part) for part in command], capture_output=True, text=True, timeout=timeout, **options
    )
    assert not check or done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done


def find_python(version):
    found = os.environ.get(f"PYTHON{version.replace('.', '')}") or shutil.which(f"python{version}")
    assert found, (
        f"Python {version} is needed: put it on PATH, or set PYTHON{version.replace('.', '')}"
    )
    return found


@dataclass
class Env:
    path: Path

    def bin(self, name):
        return self.path / "bin" / name

    @property
    def python(self):
        return self.bin("python")

    def install(self, *requirements):
        run(*UV, "pip", "install", "--quiet", "--python", self.python, *requirements, cwd=self.path)

    def run(self, program, *arguments, **options):
        """Run one of the environment's programs; with `check=False` it may fail."""
        return run(self.bin(program), *arguments, **{"cwd": self.path} | options)


class Environments:
    def __init__(self, folder):
        self._folders = (folder / str(number) for number in itertools.count())

    def make(self, *requirements, python=None):
        env = Env(next(self._folders))
        interpreter = find_python(python) if python else sys.executable
        run(*UV, "venv", "--quiet", "--python", interpreter, env.path)
        if requirements:
            env.install(*requirements)
        return env

    def build_wheel(self, project):
        out = next(self._folders)
        run(*UV, "build", "--quiet", "--wheel", "--python", sys.executable, "-o", out, project)
        return next(out.glob("*.whl"))
