"""WH220: tools that a model's API cannot be sent as they are."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from worldhost import CompositionError, hookimpl
from worldhost.lint import Finding, Rule, Subject
from worldhost_models.tools import LONGEST_NAME, SendableSchema, sendable_name


def tools_can_be_sent(subject: Subject) -> Iterator[Finding]:
    try:
        tools, routes = subject.world.list_tools(), subject.world.plan().routes
    except CompositionError:
        # WH504 reports it.
        return
    for tool in tools:
        for message, fix in _problems(tool):
            place = _place(subject, routes[tool["name"]].tool.fn)
            yield Finding(f"tool '{tool['name']}' {message}", fix, *place)


def _problems(tool: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    if len(tool["name"]) > LONGEST_NAME:
        yield (
            f"has a name of over {LONGEST_NAME} characters, so a model sees it as "
            f"'{sendable_name(tool['name'])}'",
            "shorten its name or its tool_prefix",
        )
    schema = SendableSchema(tool["input_schema"])
    for name in sorted(schema.recursive_types):
        yield (
            f"takes the type {name}, which holds itself, so a model sees only its first level",
            "take a flat list whose items name their parent, or describe the nesting in words",
        )
    if schema.has_untyped_array:
        yield (
            "takes a list whose items have no type, which some APIs refuse",
            "say what it holds, as in list[str]",
        )


def _place(subject: Subject, function: Any) -> tuple[str, int]:
    """Where the tool is written, or the `World(...)` if that is in another package."""
    with contextlib.suppress(AttributeError):
        code = inspect.unwrap(function).__code__
        if code.co_filename in map(str, subject.paths):
            return code.co_filename, code.co_firstlineno
    return subject.world.origin


@hookimpl
def worldhost_lint_rules() -> list[Rule]:
    return [
        Rule(
            "WH220",
            "warning",
            "Every tool can be sent to a model's API",
            tools_can_be_sent,
            "Some servers drop or refuse $ref, an array with no items, or a name over 64 "
            "characters. worldhost's own clients write each $ref out and shorten long names, but "
            "a type that holds itself cannot be written out, the items of a bare list are "
            "unknown, and a shortened name is not the one that prompts and descriptions use. "
            "Other agents' clients may do none of this.",
        )
    ]
