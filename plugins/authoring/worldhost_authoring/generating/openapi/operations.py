"""The working operations of a resource."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from worldhost_authoring.generating.blueprint import Operation
from worldhost_authoring.generating.names import snake
from worldhost_authoring.generating.openapi.endpoints import Parameter
from worldhost_authoring.generating.openapi.generated_values import new_id, present_time
from worldhost_authoring.generating.openapi.listing import Listing
from worldhost_authoring.generating.openapi.replies import Items
from worldhost_authoring.generating.openapi.signatures import Signature
from worldhost_authoring.generating.openapi.storage import Column, Storage
from worldhost_authoring.generating.source import call, comment, literal

_KEY_TYPES = {"integer": "int", "number": "float"}


class Working:
    """Writes one operation on a table. `example` is one of the table's rows."""

    def __init__(
        self, signature: Signature, storage: Storage, items: Items, example: dict[str, Any]
    ) -> None:
        self._signature, self._storage, self._items = signature, storage, items
        self._endpoint, self._operation = signature.endpoint, signature.operation
        self._example = example
        self._is_on_item = self._endpoint.segments == storage.resource.items
        # The columns that a request may leave out.
        self._optional: list[Column] = []

    def operation(self, notes: list[str]) -> Operation:
        endpoint, operation, storage = self._endpoint, self._operation, self._storage
        columns = storage.address if self._is_on_item else storage.scope
        for parameter, column in zip(endpoint.in_path, columns, strict=False):
            self._add_key(parameter, column)
        ignored = endpoint.fields
        if operation.action == "list":
            ignored = Listing(self._signature, storage, self._items).ignored
        else:
            if operation.action in ("create", "update"):
                ignored = self._add_fields()
                self._add_generated_values()
            self._set_result()
        for parameter in ignored:
            if parameter.required:
                self._signature.add_input(parameter, None, self._signature.add(parameter))
        if ignored:
            names = ", ".join(snake(each.name) or "?" for each in ignored)
            operation.preamble[:0] = comment(f"These parameters have no effect yet: {names}.")
            notes.append(f"{operation.name} ignores {', '.join(each.name for each in ignored)}")
        return self._signature.finish()

    def _add_key(self, parameter: Parameter, column: Column) -> None:
        annotation = _KEY_TYPES.get(column.shape.kind, "str")
        required = replace(parameter, required=True)
        self._operation.keys[column.name] = self._signature.add(required, annotation=annotation)

    def _add_fields(self) -> list[Parameter]:
        """Give each field its column, and return the parameters that have none."""
        endpoint, operation, storage = self._endpoint, self._operation, self._storage
        outer, fields = storage.sent_in(endpoint)
        is_update = operation.action == "update"
        key = storage.resource.key_in_body(endpoint) if is_update and not self._is_on_item else None
        if key is not None:
            self._add_key(key, storage.lookup)
        ignored = [each for each in endpoint.fields if each not in (outer, key)] if outer else []
        wrapper = self._signature.add(replace(outer, required=True)) if outer else None
        for parameter in (each for each in fields if each is not key):
            column = storage.column_for(endpoint, parameter)
            if column is None:
                ignored.append(parameter)
            elif not self._is_writable(parameter, column):
                if wrapper and parameter.required:
                    self._signature.add_input(parameter, None, wrapper, parameter.name)
            elif wrapper:
                value = f"{wrapper}.get({literal(parameter.name)}, OMITTED)"
                self._set(parameter, column, value, wrapper, parameter.name)
            else:
                # A PATCH described by the item's own schema need not repeat what an item must have.
                if endpoint.method == "PATCH" and self._sends_whole():
                    parameter = replace(parameter, required=False)
                name = self._signature.add(parameter, use_default=not is_update)
                self._set(parameter, column, name, name)
        return ignored

    def _sends_whole(self) -> bool:
        body, item = self._endpoint.body, self._storage.resource.shape
        return body is not None and list(body.shape.properties) == list(item.properties)

    def _is_writable(self, parameter: Parameter, column: Column) -> bool:
        storage = self._storage
        if parameter.shape.get("readOnly") or column in storage.scope:
            return False
        # An item's name may change, but not its id.
        is_id = column is storage.identity and (
            column is not storage.lookup or column.name.endswith("id")
        )
        return not (self._operation.action == "update" and is_id)

    def _set(self, parameter: Parameter, column: Column, value: str, *steps: str) -> None:
        self._operation.values[column.name] = value
        if not parameter.required or parameter.shape.nullable:
            self._optional.append(column)
        is_key = column in (self._storage.lookup, self._storage.identity)
        if parameter.required or not (is_key or column.stamp):
            self._signature.add_input(parameter, column.name, *steps)

    def _add_generated_values(self) -> None:
        operation, storage, endpoint = self._operation, self._storage, self._endpoint
        resource = storage.resource
        if operation.action == "create":
            operation.values = self._filled(operation.values, is_new=True)
            return
        if endpoint.method == "PUT" and self._is_on_item and not resource.doing("create"):
            values = {k: v for k, v in operation.values.items() if k not in operation.keys}
            operation.inserts = self._filled(values, is_new=True)
        operation.values = self._filled(operation.values, is_new=False)
        has_patch = any(each.method == "PATCH" for each in resource.doing("update"))
        operation.replaces = endpoint.method == "PUT" and (self._sends_whole() or has_patch)
        kept = [
            each.name
            for each in self._optional
            if each is storage.lookup or each.stamp == "created"
        ]
        if operation.replaces and kept:
            operation.options["keep"] = literal(tuple(kept))

    def _filled(self, values: dict[str, str], *, is_new: bool) -> dict[str, str]:
        """`values` in the table's order, with the ids and times that the server makes."""
        storage, keys = self._storage, self._operation.keys
        filled = {}
        for column in storage.columns:
            sent, made = values.get(column.name), None
            example = self._example.get(column.name)
            if column.stamp == "updated" or (column.stamp and is_new):
                made = present_time(column, example)
            elif (
                is_new and column.name not in keys and column in (storage.identity, storage.lookup)
            ):
                may_be_null = sent and not column.required and column not in storage.key
                made = None if may_be_null else new_id(storage, column, keys, example)
            if sent and made and column in self._optional:
                sent = call("or_else", sent, made)
            if sent or made:
                filled[column.name] = sent or made or ""
        return filled

    def _set_result(self) -> None:
        operation, response = self._operation, self._endpoint.response
        if operation.action == "delete" and (response is None or response.kind == "any"):
            operation.result = None
            return
        operation.result = self._items.reply(response, operation.shown)
        if response is not None and response.kind not in ("object", "any"):
            operation.result_type = "Any"
