"""Works out what the names in a module stand for, through its imports, aliases and scopes."""

from __future__ import annotations

import ast
import sys
from collections import ChainMap
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
# A name's dotted meaning, such as "datetime.datetime"; None for a value made at run time.
_Scope = ChainMap[str, str | None]


class Names:
    """The dotted meaning, the parent and the enclosing functions of every node of one module."""

    def __init__(self, tree: ast.Module, module: str, package: str) -> None:
        self._module = module
        self._package = package
        self.imported: set[str] = set()
        self.parents = {kid: node for node in ast.walk(tree) for kid in ast.iter_child_nodes(node)}
        self.globals = self._bindings(tree, ChainMap())
        self._scopes: dict[ast.AST, _Scope] = {}
        self._enter(tree, ChainMap(self.globals))

    def meaning(self, node: ast.AST) -> str | None:
        """`dt.now` means "datetime.datetime.now" after `from datetime import datetime as dt`."""
        return _dotted(node, self._scopes[node])

    def functions_around(self, node: ast.AST) -> Iterator[Function]:
        """The functions whose bodies hold `node`, innermost first."""
        while (parent := self.parents.get(node)) is not None:
            if isinstance(parent, Function) and node in _body(parent):
                yield parent
            node = parent

    def _enter(self, tree: ast.Module, top: _Scope) -> None:
        # Each node comes with its own scope and that of functions made in it, which skips classes.
        pending: list[tuple[ast.AST, _Scope, _Scope]] = [(tree, top, top)]
        while pending:
            node, scope, closure = pending.pop()
            self._scopes[node] = scope
            body = _body(node)
            inner = closure.new_child(self._bindings(node, closure)) if body else scope
            inner_closure = closure if isinstance(node, ast.ClassDef) else inner
            for child in ast.iter_child_nodes(node):
                inside = child in body
                pending.append((child, inner, inner_closure) if inside else (child, scope, closure))

    def _bindings(self, owner: ast.AST, outer: _Scope) -> dict[str, str | None]:
        bound: dict[str, str | None] = {}
        if isinstance(owner, Function):
            bound = {each.arg: None for each in ast.walk(owner.args) if isinstance(each, ast.arg)}
        at_top = isinstance(owner, ast.Module)
        shared: set[str] = set()
        for node in _own_nodes(owner):
            if isinstance(node, ast.Import | ast.ImportFrom):
                bound.update(self._imports(node))
            elif isinstance(node, ast.Global | ast.Nonlocal):
                shared.update(node.names)
            elif (name := _bound_name(node)) and name not in shared:
                alias = self._alias(node, outer.new_child(bound))
                bound.setdefault(name, alias or (f"{self._module}.{name}" if at_top else None))
        return bound

    def _alias(self, target: ast.AST, scope: _Scope) -> str | None:
        parent = self.parents[target]
        if isinstance(parent, ast.Assign | ast.AnnAssign) and parent.value is not None:
            return _dotted(parent.value, scope)
        return None

    def _imports(self, node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
        if isinstance(node, ast.Import):
            for each in node.names:
                self.imported.add(each.name)
                top = each.name.partition(".")[0]
                yield each.asname or top, each.name if each.asname else top
            return
        base = self._package.rsplit(".", node.level - 1)[0] if node.level else ""
        source = ".".join(filter(None, (base, node.module)))
        self.imported.add(source)
        for each in node.names:
            if each.name == "*":
                loaded = sys.modules.get(source)
                public = [name for name in dir(loaded) if not name.startswith("_")]
                yield from (
                    (name, f"{source}.{name}") for name in getattr(loaded, "__all__", public)
                )
            else:
                self.imported.add(f"{source}.{each.name}")
                yield each.asname or each.name, f"{source}.{each.name}"


def _body(node: ast.AST) -> list[ast.AST]:
    """The children of `node` that run in a scope of its own."""
    if isinstance(node, _Comprehension):
        return list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Lambda):
        return [node.body]
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return list(node.body)
    return []


def _own_nodes(owner: ast.AST) -> Iterator[ast.AST]:
    """The nodes of one scope, in source order."""
    pending = (list[ast.AST](owner.body) if isinstance(owner, ast.Module) else _body(owner))[::-1]
    while pending:
        node = pending.pop()
        yield node
        if not _body(node):
            pending.extend(reversed(list(ast.iter_child_nodes(node))))


def _bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    named = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.ExceptHandler | ast.MatchAs
    return node.name if isinstance(node, named) else None


def _dotted(node: ast.AST, scope: _Scope) -> str | None:
    if isinstance(node, ast.Attribute):
        base = _dotted(node.value, scope)
        return base and f"{base}.{node.attr}"
    return scope.get(node.id) if isinstance(node, ast.Name) else None
