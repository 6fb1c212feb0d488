"""WH209, WH502 and WH503: the names by which code reaches added worlds."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from worldhost import World, Worlds
from worldhost.command import did_you_mean
from worldhost.lint import Finding, Rule, Subject
from worldhost_lints.code import Code, Source, code_of
from worldhost_lints.names import Function
from worldhost_lints.worlds import child_names


def children_exist(subject: Subject) -> Iterator[Finding]:
    code = code_of(subject)
    for source, node in code.nodes():
        if not isinstance(node, ast.Attribute) or node.attr != "worlds":
            continue
        around = list(source.names.functions_around(node))
        if not _is_ctx(code, node.value, around):
            continue
        # A helper may serve any world of the package; a registered function, only its own.
        worlds = next((code.owners[f] for f in around if f in code.owners), code.worlds)
        if finding := _walk_down(source, node, worlds):
            yield finding


def _is_ctx(code: Code, node: ast.expr, around: list[Function]) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr in ("ctx", "_ctx")
    names = {"ctx"}
    for function in around:
        parameters = [*function.args.posonlyargs, *function.args.args]
        names.update(
            p.arg for p in parameters if p.annotation and "Ctx" in ast.unparse(p.annotation)
        )
        if function in code.owners:
            names.update(first.arg for first in parameters[:1] if first.arg != "self")
    return isinstance(node, ast.Name) and node.id in names


def _walk_down(source: Source, container: ast.AST, worlds: list[World]) -> Finding | None:
    """Follow `.worlds.a.worlds.b` for as long as it is spelled out."""
    match use := source.names.parents[container]:
        case ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(value=str(name))):
            added = [each.world for w in worlds for each in w.added_worlds if each.name == name]
        case _:
            return None
    if not added and not hasattr(Worlds, name):
        return Finding(
            f"{ast.unparse(use)} names no added world",
            _choose_or_add(name, worlds),
            source.path,
            use.lineno,
        )
    deeper = source.names.parents[use]
    if isinstance(deeper, ast.Attribute) and deeper.attr == "worlds":
        return _walk_down(source, deeper, added)
    return None


def _choose_or_add(name: str, worlds: Iterable[World]) -> str:
    known = list(dict.fromkeys(child for world in worlds for child in child_names(world)))
    add = f"add it with world.add_world(..., name={name!r})"
    return f"use one of {', '.join(known)}, or {add}.{did_you_mean(name, known)}" if known else add


@dataclass(frozen=True)
class _Declared:
    """A subclass of `Worlds`: the lines of its own names, and every name with those inherited."""

    source: Source
    node: ast.ClassDef
    lines: dict[str, int]
    names: frozenset[str]


def _declared_classes(code: Code) -> Iterator[tuple[_Declared, list[World]]]:
    """Each subclass of `Worlds` in the package, and the worlds that it describes."""
    classes = {
        f"{source.module}.{node.name}": (source, node)
        for source, node in code.nodes()
        if isinstance(node, ast.ClassDef)
    }
    declared: dict[str, _Declared] = {}
    # A base may stand in a later module than its subclass, so go round until nothing is new.
    while fresh := {
        name: each
        for name, found in classes.items()
        if name not in declared and (each := _declare(code, *found, declared))
    }:
        declared.update(fresh)
    for name, each in declared.items():
        yield each, _worlds_typed_by(code, name) or [_best_match(code, each)]


def _declare(
    code: Code, source: Source, node: ast.ClassDef, declared: dict[str, _Declared]
) -> _Declared | None:
    bases = [declared.get(code.meaning(source, base) or "") for base in node.bases]
    if not any(bases) and not any(code.value(source, base) is Worlds for base in node.bases):
        return None
    lines = {
        item.target.id: item.lineno
        for item in node.body
        if isinstance(item, ast.AnnAssign)
        and isinstance(item.target, ast.Name)
        and not item.target.id.startswith("_")
    }
    return _Declared(source, node, lines, frozenset(lines).union(*(b.names for b in bases if b)))


def _worlds_typed_by(code: Code, class_name: str) -> list[World]:
    """The worlds that have a function which takes `Ctx[TheClass]`."""
    worlds: list[World] = []
    for source, node, meaning in code.references():
        if meaning == class_name:
            parent: ast.AST | None = node
            while parent is not None and not isinstance(parent, Function):
                parent = source.names.parents.get(parent)
            worlds.extend(code.owners.get(parent, ()) if parent else ())
    return list(dict.fromkeys(worlds))


def _best_match(code: Code, declared: _Declared) -> World:
    def likeness(world: World) -> tuple[int, bool, int]:
        children = set(child_names(world))
        return len(children & declared.names), bool(children), -len(children - declared.names)

    return max(code.worlds, key=likeness)


def declared_children_exist(subject: Subject) -> Iterator[Finding]:
    for declared, worlds in _declared_classes(code_of(subject)):
        for name, line in declared.lines.items():
            if not any(name in child_names(world) for world in worlds):
                yield Finding(
                    f"{declared.node.name} names '{name}', which world '{worlds[0].name}' does "
                    "not add",
                    f"remove it, or {_choose_or_add(name, worlds)}",
                    declared.source.path,
                    line,
                )


def children_are_declared(subject: Subject) -> Iterator[Finding]:
    classes: dict[World, list[_Declared]] = {}
    for declared, worlds in _declared_classes(code_of(subject)):
        for world in worlds:
            classes.setdefault(world, []).append(declared)
    for world, described in classes.items():
        fullest = max(described, key=lambda each: len(each.names))
        for name in child_names(world):
            if name.isidentifier() and not any(name in each.names for each in described):
                yield Finding(
                    f"{fullest.node.name} leaves out the added world '{name}'",
                    f"add `{name}: worldhost.WorldHandle` to it",
                    fullest.source.path,
                    fullest.node.lineno,
                )


RULES = [
    Rule(
        "WH209",
        "error",
        "ctx.worlds names only added worlds",
        children_exist,
        "ctx.worlds accepts any name as far as a type checker can tell, so a misspelt one fails "
        "only when that line runs, in the middle of an episode. The rule reads ctx.worlds.NAME "
        "and ctx.worlds['NAME'], to any depth. It cannot see a name computed at run time.",
    ),
    Rule(
        "WH502",
        "error",
        "A typed Worlds class names only added worlds",
        declared_children_exist,
        "A subclass of worldhost.Worlds only tells a type checker what ctx.worlds holds; nothing "
        "else compares it with the add_world calls. A name that no add_world gives passes the "
        "type checker and fails in an episode. Names that start with an underscore are left alone.",
    ),
    Rule(
        "WH503",
        "warning",
        "A typed Worlds class names every added world",
        children_are_declared,
        "An added world that the class leaves out is neither completed by an editor nor listed "
        "for a reader who trusts the class. The names may be spread over several classes, and a "
        "world with no such class is no finding.",
    ),
]
