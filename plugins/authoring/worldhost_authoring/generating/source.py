"""Writes Python source. Outside text enters it only through `literal` and `docstring`."""

from __future__ import annotations

import re
import subprocess
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from worldhost import WorldBug

_WIDTH = 92


def literal(value: Any) -> str:
    """JSON data, or a tuple of it, as Python."""
    return repr(value)


def long_text(text: str) -> str:
    """A text as Python, in pieces that fit on a line."""
    pieces = textwrap.wrap(text, 76, drop_whitespace=False, replace_whitespace=False)
    if len(text) <= 80 or "".join(pieces) != text:
        return literal(text)
    return f"({' '.join(map(literal, pieces))})"


def dict_of(members: Mapping[str, str]) -> str:
    """A dict whose values are source."""
    return "{" + ", ".join(f"{literal(key)}: {value}" for key, value in members.items()) + "}"


def call(function: str, *arguments: str, **keywords: str | None) -> str:
    """A call whose arguments are source. Empty keywords are left out."""
    named = [f"{name}={value}" for name, value in keywords.items() if value]
    return f"{function}({', '.join([*arguments, *named])})"


def one_line(text: str) -> str:
    """The text without line breaks, control characters or invisible ones."""
    kept = (c for c in " ".join(text.split()) if not unicodedata.category(c).startswith("C"))
    return "".join(kept).strip()


def docstring(text: str, arguments: Iterable[tuple[str, str]] = (), indent: str = "") -> str:
    """A docstring of paragraphs, with an `Args:` section for the described arguments."""
    paragraphs = [one_line(each) for each in re.split(r"\n\s*\n|\n(?=\s*[-*] )", text)]
    blocks = [_wrap(each, "", "") for each in paragraphs if each]
    described = [_wrap(f"{name}: {one_line(said)}", " " * 4, " " * 8) for name, said in arguments]
    if described:
        blocks.append("\n".join(["Args:", *described]))
    body = re.sub(r'"(?="|\Z)', r"\"", "\n\n".join(blocks).replace("\\", "\\\\"))
    return textwrap.indent(f'"""{body}\n"""' if "\n" in body else f'"""{body}"""', indent)


def _wrap(text: str, first: str, later: str) -> str:
    lines = textwrap.wrap(
        text,
        _WIDTH,
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )
    # A line such as `Returns:` would start a section of the docstring.
    return "\n".join(re.sub(r"^([A-Z][\w ]{,15}):$", r"\1.", line) for line in lines)


def comment(text: str) -> list[str]:
    return textwrap.wrap(one_line(text), _WIDTH, initial_indent="# ", subsequent_indent="# ")


def tidy(folder: Path) -> None:
    """Drop the unused imports of a project's modules, sort the rest, and format them."""
    for command in (["check", "--fix-only", "--select", "F401,I,PYI030,RUF022"], ["format"]):
        # Named one by one, since ruff skips a folder that an outer .gitignore hides.
        files = sorted(str(path.relative_to(folder)) for path in folder.rglob("*.py"))
        done = subprocess.run(
            [sys.executable, "-P", "-m", "ruff", *command, "--no-cache", "--quiet", *files],
            cwd=folder,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise WorldBug(f"ruff could not format the new package: {done.stderr.strip():.2000}")
