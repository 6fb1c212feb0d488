"""Ties a world's source to the objects that importing it made."""

from __future__ import annotations

import ast
import inspect
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from types import CodeType
from typing import Any

from worldhost import World
from worldhost.lint import Subject
from worldhost_lints.names import Function, Names
from worldhost_lints.worlds import own_worlds, registered_functions

_MAX_REEXPORTS = 20


@dataclass(frozen=True, eq=False)
class Source:
    """One module of the world's package. `parts` is its name below the package."""

    path: Path
    module: str
    parts: tuple[str, ...]
    tree: ast.Module
    names: Names

    def is_under(self, *names: str) -> bool:
        """Whether this module, or a folder around it, has one of `names`."""
        return not set(names).isdisjoint(self.parts)


class Code:
    """The modules of a subject, with names followed from one to another."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        sources = (_source(subject, *module) for module in subject.modules)
        self.sources = {source.module: source for source in sources}

    def nodes(self) -> Iterator[tuple[Source, ast.AST]]:
        for source in self.sources.values():
            yield from ((source, node) for node in source.names.parents)

    def references(self) -> Iterator[tuple[Source, ast.expr, str]]:
        """Each use of a name whose meaning is known."""
        for source, node in self.nodes():
            is_use = isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
            if is_use and isinstance(node, ast.expr) and (meaning := self.meaning(source, node)):
                yield source, node, meaning

    def meaning(self, source: Source, node: ast.AST) -> str | None:
        dotted = source.names.meaning(node)
        for _ in range(_MAX_REEXPORTS):
            if dotted is None or (followed := self._follow(dotted)) == dotted:
                break
            dotted = followed
        return dotted

    def _follow(self, dotted: str) -> str:
        for module, (name, *rest) in _splits(dotted):
            if module in self.sources and (meaning := self.sources[module].names.globals.get(name)):
                return ".".join([meaning, *rest])
        return dotted

    def value(self, source: Source, node: ast.AST) -> object:
        """The loaded object that `node` names, or None. No code runs to find it."""
        for module, attributes in _splits(self.meaning(source, node) or ""):
            with suppress(AttributeError, KeyError):
                found: object = sys.modules[module]
                for attribute in attributes:
                    found = inspect.getattr_static(found, attribute)
                return found
        return None

    def definition(self, function: object) -> tuple[Source, Function] | None:
        """Where a callable is written, if that is in this package."""
        code = code_object(function)
        return (
            self._definitions.get((Path(code.co_filename), code.co_firstlineno)) if code else None
        )

    @cached_property
    def _definitions(self) -> dict[tuple[Path, int], tuple[Source, Function]]:
        found: dict[tuple[Path, int], tuple[Source, Function]] = {}
        for source, node in self.nodes():
            if isinstance(node, Function):
                first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
                found.setdefault((source.path, first), (source, node))
        return found

    @cached_property
    def worlds(self) -> list[World]:
        """The package's worlds, with any that the one under check does not add."""
        values = [v for name in self.sources for v in _globals(name) if issubclass(type(v), World)]
        made_here = [world for world in values if Path(world.origin[0]) in self._subject.paths]
        return list(dict.fromkeys([*own_worlds(self._subject), *made_here]))

    @cached_property
    def owners(self) -> dict[Function, list[World]]:
        """The worlds that each function is registered on."""
        owners = defaultdict(list)
        for world in self.worlds:
            for function in registered_functions(world):
                if found := self.definition(function):
                    owners[found[1]].append(world)
        return dict(owners)


@lru_cache(maxsize=1)
def code_of(subject: Subject) -> Code:
    return Code(subject)


def code_object(function: object) -> CodeType | None:
    """The code behind a function, method, partial, decorated function or callable object."""
    while isinstance(function, partial):
        function = function.func
    if not callable(function) or isinstance(function, type):
        return None
    target = inspect.unwrap(function)
    code = getattr(target if inspect.isroutine(target) else type(target).__call__, "__code__", None)
    return code if isinstance(code, CodeType) else None


def _source(subject: Subject, path: Path, tree: ast.Module) -> Source:
    parts = path.relative_to(subject.root).with_suffix("").parts
    parts = parts[:-1] if parts[-1] == "__init__" else parts
    module = ".".join(filter(None, (subject.package, *parts)))
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    return Source(path, module, parts, tree, Names(tree, module, package))


def _splits(dotted: str) -> Iterator[tuple[str, list[str]]]:
    """Each way to read a dotted name as a module and attributes, longest module first."""
    parts = dotted.split(".")
    for cut in range(len(parts) - 1, 0, -1):
        yield ".".join(parts[:cut]), parts[cut:]


def _globals(module: str) -> list[Any]:
    return list(getattr(sys.modules.get(module), "__dict__", {}).values())
