"""WH208, WH301 and WH501: what the world's modules do, and whether they are loaded at all."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator

from worldhost import World
from worldhost.lint import Finding, Rule, Subject
from worldhost_lints.code import Code, Source, code_of
from worldhost_lints.loading import import_finding
from worldhost_lints.names import Function

_REGISTERING_FOLDERS = ("tools", "middleware")
_REGISTERING_METHODS = {"tool", "middleware", "use", "instance_startup", "on_advance", "timer"}


def no_instance_inside_a_call(subject: Subject) -> Iterator[Finding]:
    code = code_of(subject)
    running = _functions_run_by_calls(code)
    for source, node in code.nodes():
        match node:
            case ast.Call(func=ast.Attribute(value=receiver, attr="instance")):
                around = source.names.functions_around(node)
                if not running.isdisjoint(around) and _is_world(code, source, receiver):
                    yield Finding(
                        "an instance is made inside a call",
                        "add that world with add_world, and call it through ctx.worlds",
                        source.path,
                        node.lineno,
                    )


def _functions_run_by_calls(code: Code) -> set[Function]:
    pending = [
        (source, node)
        for source, node in code.nodes()
        if isinstance(node, Function)
        and (node in code.owners or source.is_under(*_REGISTERING_FOLDERS))
    ]
    running = set()
    while pending:
        source, function = pending.pop()
        if function not in running:
            running.add(function)
            called = (node.func for node in ast.walk(function) if isinstance(node, ast.Call))
            pending.extend(filter(None, (code.definition(code.value(source, f)) for f in called)))
    return running


def _is_world(code: Code, source: Source, node: ast.expr) -> bool:
    # A product may have instances of its own, as in `cloud.instance(name)`.
    value = code.value(source, node)
    if value is not None:
        return isinstance(value, World)
    return "world" in f"{code.meaning(source, node)} {ast.unparse(node)}".lower()


def registering_modules_are_imported(subject: Subject) -> Iterator[Finding]:
    code = code_of(subject)
    loaded = [source for source in code.sources.values() if source.module in sys.modules]
    imported_later = {name for source in loaded for name in source.names.imported}
    for source in code.sources.values():
        if source in loaded or source.path.stem == "__main__" or subject.package is None:
            continue
        has_code = len(source.tree.body) > (ast.get_docstring(source.tree) is not None)
        is_stray = source.is_under(*_REGISTERING_FOLDERS) and source.module not in imported_later
        if _registers(code, source) or (has_code and is_stray):
            yield Finding(
                f"{source.module} is not imported with the world, so it registers nothing",
                f"import it from {subject.package}/__init__.py, after the world is made",
                source.path,
                1,
            )


def _registers(code: Code, source: Source) -> bool:
    """Whether importing the module would add something to a world that is loaded."""
    return any(
        isinstance(node, ast.Attribute)
        and node.attr in _REGISTERING_METHODS
        and not any(source.names.functions_around(node))
        and isinstance(code.value(source, node.value), World)
        for node in source.names.parents
    )


def modules_parse(subject: Subject) -> Iterator[Finding]:
    parsed = {module.path for module in subject.modules}
    for path in subject.paths:
        if path not in parsed:
            try:
                ast.parse(path.read_bytes(), str(path))
            except (OSError, SyntaxError, ValueError) as error:
                yield import_finding(error, (str(path), getattr(error, "lineno", None) or 1))


RULES = [
    Rule(
        "WH208",
        "error",
        "No instance is made inside a tool",
        no_instance_inside_a_call,
        "An instance made inside a call is no part of the episode: it has another clock and "
        "seed, and its changes reach no log and no grader. Compose instead: add_world gives the "
        "other world a store in the same instance, and ctx.worlds.NAME reaches it. The rule "
        "covers tools, middleware, startup and advance hooks, the package's functions that they "
        "call, and every function in a module or folder named tools or middleware.",
    ),
    Rule(
        "WH301",
        "error",
        "Every tool and middleware module is imported",
        registering_modules_are_imported,
        "Tools and middleware register when their module is imported. If nothing imports it, the "
        "world silently lacks them, and the first sign is an agent's unknown_tool. The rule "
        "covers any module that registers on the world, and every module in a folder named tools "
        "or middleware, except a helper that a loaded module imports inside a function.",
    ),
    Rule(
        "WH501",
        "error",
        "The world imports",
        modules_parse,
        "Every command starts by importing the world. The finding stands at the line of the "
        "world's own code that raised. With no name given, the world is the attribute 'world' of "
        "the package that the nearest pyproject.toml names; --world MODULE:ATTRIBUTE points "
        "elsewhere. No other rule can run until the world imports, so that finding cannot be "
        "disabled or ignored. A module that is not loaded yet, and does not parse, is found too.",
    ),
]
