"""Reads Swagger 2.0, OpenAPI 3.0 and OpenAPI 3.1 into one simple form of OpenAPI 3.1."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from worldhost import did_you_mean, hookimpl
from worldhost_http.openapi.files import Files, Place
from worldhost_http.openapi.schemas import Schemas

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_STYLES = {"csv": "form", "ssv": "spaceDelimited", "pipes": "pipeDelimited"}
_FORM = "application/x-www-form-urlencoded"


@hookimpl
def worldhost_read_api(path: Path, only: Sequence[str]) -> dict[str, Any]:
    return read_description(path, only)


def read_description(path: Path, only: Sequence[str] = ()) -> dict[str, Any]:
    """The operations that fit a pattern of `only`, or all of them, as OpenAPI 3.1.

    Each operation holds all its parameters, and every `$ref` names a member of
    `components.schemas`. Raises `WorldBug`, with the place and the cause.
    """
    files = Files(path)
    try:
        return _Reader(files).document(only)
    except RecursionError:
        raise files.start.error("a schema nests too deeply; split it with $ref") from None


class _Reader:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._schemas = Schemas(files)
        self._root: dict[str, Any] = files.root if isinstance(files.root, dict) else {}
        version = str(self._root.get("openapi") or self._root.get("swagger") or "")
        if not re.match(r"2(\.0)?$|3(\.[01](\.|$)|$)", version):
            found = f"its version is {version}" if version else "it has no `openapi` or `swagger`"
            raise files.start.error(f"{found}; give Swagger 2.0, or OpenAPI 3.0 or 3.1")
        self._is_swagger = version.startswith("2")

    def _member(self, holder: dict[str, Any], key: str, place: Place) -> dict[str, Any]:
        return self._files.mapping(holder.get(key), place / key)[0]

    def document(self, only: Sequence[str]) -> dict[str, Any]:
        start, root = self._files.start, self._root
        paths: dict[str, dict[str, Any]] = {}
        unmatched, known = dict.fromkeys(only), []
        for path, method, item, place in self._operations():
            operation = self._member(item, method, place)
            names = [path, f"{method.upper()} {path}", *_texts(operation.get("operationId"))]
            names += _texts(operation.get("tags"))
            known += names
            fitting = [each for each in only if any(fnmatchcase(name, each) for name in names)]
            for pattern in fitting:
                unmatched.pop(pattern, None)
            if fitting or not only:
                paths.setdefault(path, {})[method] = self._operation(item, method, place)
        for pattern in unmatched:
            hint = did_you_mean(pattern, known)
            raise start.error(f"--only '{pattern}' fits no path, operationId or tag.{hint}")
        if not paths:
            raise (start / "paths").error("there is no operation")
        info = self._member(root, "info", start)
        components = self._member(root, "components", start)
        holder = root if self._is_swagger else components
        key = "securityDefinitions" if self._is_swagger else "securitySchemes"
        schemes = self._member(holder, key, start)
        return {
            "openapi": "3.1.0",
            "info": {key: str(info.get(key) or "") for key in ("title", "description", "version")},
            "servers": [{"url": self._server()}],
            "paths": paths,
            "components": {
                "schemas": self._schemas.named(),
                "securitySchemes": {
                    name: self._member(schemes, name, start / key) for name in schemes
                },
            },
        }

    def _server(self) -> str:
        servers = self._root.get("servers")
        if isinstance(servers, list) and servers and isinstance(servers[0], dict):
            return str(servers[0].get("url") or "/")
        return str(self._root.get("basePath") or "/")

    def _operations(self) -> Iterator[tuple[str, str, dict[str, Any], Place]]:
        paths, place = self._files.mapping(self._root.get("paths"), self._files.start / "paths")
        for path, value in paths.items():
            if path.startswith("x-"):
                continue
            if not path.startswith("/"):
                raise (place / path).error("a path must start with /")
            item, at = self._files.mapping(value, place / path)
            yield from ((path, method, item, at) for method in item if method in _METHODS)

    def _operation(self, item: dict[str, Any], method: str, item_at: Place) -> dict[str, Any]:
        source, place = self._files.mapping(item[method], item_at / method)
        operation: dict[str, Any] = {
            key: source[key]
            for key in ("operationId", "summary", "description")
            if isinstance(source.get(key), str)
        }
        operation |= {"tags": _texts(source.get("tags")), "parameters": []}
        declared = dict(self._parameters(item, item_at)) | dict(self._parameters(source, place))
        form: dict[str, Any] = {"type": "object", "properties": {}, "required": []}
        for (name, location), (given, at) in declared.items():
            parameter = self._parameter(given, at)
            if location == "body":
                content = {"application/json": {"schema": parameter["schema"]}}
                operation["requestBody"] = {"required": parameter["required"], "content": content}
            elif location == "formData":
                form["properties"][name] = parameter["schema"]
                form["required"] += [name] if parameter["required"] else []
            else:
                operation["parameters"].append(parameter)
        if form["properties"]:
            operation["requestBody"] = {"required": True, "content": {_FORM: {"schema": form}}}
        if source.get("requestBody"):
            body, at = self._files.mapping(source["requestBody"], place / "requestBody")
            required = body.get("required") is True
            operation["requestBody"] = {"required": required, "content": self._content(body, at)}
        responses, at = self._files.mapping(source.get("responses"), place / "responses")
        operation["responses"] = {
            code: {"content": self._content(*self._files.mapping(response, at / code))}
            for code, response in responses.items()
            if not code.startswith("x-")
        }
        return operation

    def _parameters(
        self, holder: dict[str, Any], place: Place
    ) -> Iterator[tuple[tuple[str, str], tuple[dict[str, Any], Place]]]:
        listed = holder.get("parameters") or []
        if not isinstance(listed, list):
            raise (place / "parameters").error("expected a list")
        for number, value in enumerate(listed):
            parameter, at = self._files.mapping(value, place / "parameters" / number)
            if parameter.get("name") in (None, "") or not isinstance(parameter.get("in"), str):
                raise at.error("a parameter needs a `name` and an `in`")
            yield (str(parameter["name"]), parameter["in"]), (parameter, at)

    def _parameter(self, given: dict[str, Any], place: Place) -> dict[str, Any]:
        if "schema" in given:
            schema = self._schemas.convert(given["schema"], place / "schema")
        elif "content" in given:
            schema = next(iter(self._content(given, place).values()), {}).get("schema", {})
        else:
            schema = self._schemas.convert(given, place)
        if isinstance(given.get("description"), str):
            schema["description"] = given["description"]
        style, explode = given.get("style", "form"), given.get("explode")
        if self._is_swagger:
            written = str(given.get("collectionFormat", "csv"))
            style, explode = _STYLES.get(written, "form"), written == "multi"
        return {
            "name": str(given["name"]),
            "in": given["in"],
            "required": given.get("required") is True or given["in"] == "path",
            "style": str(style),
            "explode": style == "form" if explode is None else bool(explode),
            "schema": schema,
        }

    def _content(self, holder: dict[str, Any], place: Place) -> dict[str, dict[str, Any]]:
        """For each media type, its `schema` and `examples`."""
        if self._is_swagger:
            if not holder.get("schema"):
                return {}
            schema = self._schemas.convert(holder["schema"], place / "schema")
            given = holder.get("examples")
            values = given.items() if isinstance(given, dict) else ()
            examples = {kind: {"value": value} for kind, value in values if "json" in kind}
            return {"application/json": {"schema": schema, "examples": examples}}
        content = {}
        for kind, value in self._member(holder, "content", place).items():
            media, at = self._files.mapping(value, place / "content" / kind)
            examples = {"": {"value": media["example"]}} if "example" in media else {}
            listed = media.get("examples")
            for name, each in listed.items() if isinstance(listed, dict) else ():
                if isinstance(each, dict):
                    examples[name] = self._files.mapping(each, at / "examples" / name)[0]
            schema = self._schemas.convert(media.get("schema"), at / "schema")
            content[kind] = {"schema": schema, "examples": examples}
        return content


def _texts(value: Any) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if type(each) is str]
