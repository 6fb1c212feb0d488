"""Turns an API description into a blueprint."""

from __future__ import annotations

import importlib
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_camel, to_pascal

from worldhost import World, WorldBug, printable
from worldhost.hooks import call_hook
from worldhost_authoring.generating.blueprint import Action, Blueprint, Module
from worldhost_authoring.generating.names import IN_A_MODULE, Names, plural, singular, snake, words
from worldhost_authoring.generating.openapi.annotations import Annotations
from worldhost_authoring.generating.openapi.endpoints import Endpoint, endpoints_of
from worldhost_authoring.generating.openapi.examples import example_rows
from worldhost_authoring.generating.openapi.operations import Working
from worldhost_authoring.generating.openapi.replies import Items, error_body
from worldhost_authoring.generating.openapi.resources import find_resources
from worldhost_authoring.generating.openapi.signatures import Signature, default_name
from worldhost_authoring.generating.openapi.storage import Storage
from worldhost_authoring.generating.project import NOW
from worldhost_authoring.generating.source import call, one_line
from worldhost_authoring.remaking.memory import remember

_API = '''

def render_error(error: ToolError) -> Response:
    """An error, as the API gives it."""
    status = status_of(error)
    return Response.json({body}, status)


# Every request is let in. To check credentials and set ctx.actor, pass authenticate=.
api = {api}
'''


def from_openapi(path: Path, only: Sequence[str]) -> Blueprint:
    """The world of the operations that `only` picks. Raises `WorldBug` for an unusable file."""
    document = call_hook("api_readers", path=path, only=list(only))
    if document is None:
        raise WorldBug(printable(f"no installed plugin can read {path}; see `worldhost plugins`"))
    try:
        return _Builder(document).blueprint(path)
    except RecursionError:
        raise WorldBug(
            printable(f"{path}: its schemas extend each other too deeply; narrow it with --only")
        ) from None


class _Builder:
    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document
        self._notes: list[str] = []
        self._endpoints = endpoints_of(document, self._notes)
        self._names = Names(IN_A_MODULE)
        self._annotations = Annotations(self._names)
        self._wire_name = _naming_convention(self._endpoints)
        self._modules: dict[str, Module] = {}
        self._examples: dict[str, list[dict[str, Any]]] = {}

    def blueprint(self, path: Path) -> Blueprint:
        if not self._endpoints:
            raise WorldBug(printable(f"{path}: no operation can be routed; {self._notes[0]}"))
        storages: list[Storage] = []
        tables = Names()
        for resource in find_resources(self._endpoints):
            storages.append(Storage(resource, storages, tables, self._names))
            self._add_resource(storages[-1])
        written = {each.label for storage in storages for each, _ in storage.resource.endpoints}
        for endpoint in self._endpoints:
            if endpoint.label not in written:
                operation = self._signature(
                    endpoint, "unwritten", default_name(endpoint)
                ).unwritten()
                self._module_for(endpoint, storages).operations.append(operation)
        convention = None if self._wire_name is str else self._wire_name.__name__
        api = call(
            "Api", "world", on_error="render_error", unknown='"ignore"', wire_name=convention
        )
        title = one_line(self._document.get("info", {}).get("title", "")) or "an HTTP API"
        return Blueprint(
            "openapi",
            f"A mock of {title.rstrip('.')}.",
            "\n\n".join(each.sql() for each in storages) + "\n"
            if storages
            else "-- The description has no resources. Add tables as you write the tools.\n",
            list(self._modules.values()),
            "starter",
            _build_starter,
            models=self._annotations.models,
            api=_API.format(body=error_body(self._endpoints), api=api),
            files={"examples.json": json.dumps(self._examples, indent=2) + "\n"},
            notes=self._notes,
        )

    def _signature(self, endpoint: Endpoint, action: Action, fallback: str) -> Signature:
        name = self._names.take(snake(endpoint.name) or fallback, "call")
        return Signature(endpoint, name, action, self._annotations, self._wire_name)

    def _add_resource(self, storage: Storage) -> None:
        entity = storage.entity
        parents = self._examples[storage.parent.entity.table] if storage.parent else []
        rows = self._examples[entity.table] = example_rows(storage, parents)
        one = singular(entity.table.rstrip("_"))
        items = Items(storage, self._names.take(f"{one}_body", "item"))
        summary = f"The operations on {plural(entity.noun)}."
        module = self._modules[entity.table] = Module(
            entity.table, summary, entity, [items.helper()]
        )
        for endpoint, action in storage.resource.endpoints:
            verb = "replace" if endpoint.method == "PUT" else action
            name = f"{verb}_{entity.table if action == 'list' else one}"
            signature = self._signature(endpoint, action, name)
            if not one_line(endpoint.description):
                noun = plural(entity.noun) if action == "list" else f"one {entity.noun}"
                signature.operation.description = f"{action.capitalize()} {noun}."
            module.operations.append(
                Working(signature, storage, items, rows[0]).operation(self._notes)
            )

    def _module_for(self, endpoint: Endpoint, storages: list[Storage]) -> Module:
        """That of the resource whose path it is under, or else one for its path's first word."""
        for storage in reversed(storages):
            collection = storage.resource.collection
            if collection and endpoint.segments[: len(collection)] == collection:
                return self._modules[storage.entity.table]
        parts = [snake(each) for each in re.split(r"[/.:]", "/".join(endpoint.segments))]
        telling = (
            each for each in parts if each and not re.fullmatch(r"v?[\d_]+\w*|api|rest", each)
        )
        name = Names().take(next(telling, snake(endpoint.tag)), "other")
        return self._modules.setdefault(name, Module(name, f"The {words(name)} operations."))


def _naming_convention(endpoints: list[Endpoint]) -> Callable[[str], str]:
    """The function that turns most arguments' names into the API's own."""
    names = [each.name for endpoint in endpoints for each in endpoint.fields]
    conventions: list[Callable[[str], str]] = [str, to_camel, to_pascal]
    return max(conventions, key=lambda convert: sum(convert(snake(each)) == each for each in names))


def _build_starter(world: World) -> list[str]:
    starter = importlib.import_module(f"{world.package}.recipes").starter
    fixture = world.build_fixture("starter", starter.__doc__, starter, now=NOW, seed=0)
    made_by = {
        "ran_in": "../..",  # The project's folder.
        "recipe": f"{world.package}.recipes:starter",
        "options": {"now": NOW, "seed": 0},
        "docstring": fixture.description,
    }
    remember(fixture, made_by)
    return []
