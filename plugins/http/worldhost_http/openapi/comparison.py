"""Compares a world's routes, and its scenarios' responses, with an API description."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from worldhost import Scenario, ToolError, World
from worldhost.lint import Finding
from worldhost.scenarios import run_solution
from worldhost_http.messages import Response
from worldhost_http.openapi.differences import differences
from worldhost_http.openapi.document import read_description
from worldhost_http.route import Route
from worldhost_http.services import routes


class _Match(NamedTuple):
    label: str
    route: Route
    operation: dict[str, Any]


def _shape(path: str) -> str:
    return re.sub(r"\{[^}]*\}", "{}", re.split("[?#]", path)[0])


def _listing(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def _at(route: Route, message: str, fix: str) -> Finding:
    return Finding(message, fix, *route.origin)


@lru_cache(maxsize=1)
def compare(world: World, path: Path, _run: object) -> Comparison:
    """One comparison for all the rules of a run of `check`."""
    return Comparison(world, path)


class Comparison:
    """Raises `WorldBug` if the description cannot be read, or the routes cannot be served."""

    def __init__(self, world: World, path: Path) -> None:
        self._world, self._file = world, path.name
        document = read_description(path)
        self._named = document["components"]["schemas"]
        base = re.sub(r"^([^/]*//[^/]*)?", "", document["servers"][0]["url"]).rstrip("/")
        self._labels = []
        described: dict[tuple[str, str], tuple[str, dict[str, Any]]] = {}
        for name, item in document["paths"].items():
            for method, operation in item.items():
                self._labels.append(f"{method.upper()} {name}")
                for full in (name, base + name):
                    key = method.upper(), _shape(full)
                    described.setdefault(key, (self._labels[-1], operation))
        self._routes = routes(world)
        self._matches = []
        for route in self._routes:
            for method in route.methods:
                if (method, _shape(route.path)) in described:
                    label, operation = described[method, _shape(route.path)]
                    self._matches.append(_Match(label, route, operation))

    def route_findings(self) -> Iterator[Finding]:
        matched = {match.route for match in self._matches}
        for route in self._routes:
            if route not in matched:
                message = f"{' '.join(route.methods)} {route.path} is not in {self._file}"
                yield _at(route, message, "correct its method or path, or silence this finding")
        for match in self._matches:
            for problem, fix in self._request_problems(match):
                yield _at(match.route, f"{match.label} {problem}", fix)

    def _request_problems(self, match: _Match) -> Iterator[tuple[str, str]]:
        route, operation = match.route, match.operation
        if _response_for(operation, route.status) is None and operation["responses"]:
            listed = ", ".join(operation["responses"])
            yield f"answers {route.status}, but {self._file} has {listed}", "set its status="
        fields = {p["name"]: p["required"] for p in operation["parameters"] if p["in"] == "query"}
        places = route.parameters
        if ("body", "") not in places.values():
            for media in operation.get("requestBody", {}).get("content", {}).values():
                fields |= self._fields(media.get("schema", {}), set())
        taken = {name: argument for argument, (place, name) in places.items() if place != "header"}
        conventions = route._binding._conventions
        lacking = [
            name
            for name, is_required in fields.items()
            if name not in taken
            and name.partition("[")[0] not in taken
            and name not in conventions.ignored
            and (is_required or not conventions.drop_unknown)
        ]
        if lacking:
            fix = "add each to the tool, or name it in the Api's ignored="
            yield f"does not take the described {_listing(lacking)}", fix
        needed = route.tool.input_schema.get("required", ())
        extra = [
            name
            for argument, (place, name) in places.items()
            if place == "field" and argument in needed and name not in fields
        ]
        if extra:
            fix = "give each a default, or its described name with names="
            yield f"requires {_listing(extra)}, which {self._file} does not have", fix

    def _fields(self, schema: dict[str, Any], seen: set[str]) -> dict[str, bool]:
        """The members that a client may send in a body, and whether each is required."""
        parts = list(schema.get("allOf", ()))
        if "$ref" in schema and schema["$ref"] not in seen:
            seen = seen | {schema["$ref"]}
            parts.append(self._named[schema["$ref"].rpartition("/")[2]])
        fields: dict[str, bool] = {}
        for option in schema.get("anyOf", ()):
            fields |= dict.fromkeys(self._fields(option, seen), False)
        for part in parts:
            fields |= self._fields(part, seen)
        for name, member in schema.get("properties", {}).items():
            if not member.get("readOnly"):
                fields[name] = name in schema.get("required", ())
        return fields

    @cached_property
    def _faults(self) -> dict[str, dict[str, str]]:
        """For each operation that a solution called, how its responses differed."""
        faults: dict[str, dict[str, str]] = {}
        by_tool: dict[str, list[_Match]] = {}
        for match in self._matches:
            by_tool.setdefault(match.route.name, []).append(match)
        seen = set()
        for scenario in self._scenarios() if by_tool else ():
            for tool, outcome in _play(self._world, scenario):
                for label, route, operation in by_tool.get(tool, ()):
                    failed = isinstance(outcome, ToolError)
                    response = route.render_error(outcome) if failed else route.render(outcome)
                    if (label, response.status, response.body) in seen:
                        continue
                    seen.add((label, response.status, response.body))
                    known = faults.setdefault(label, {})
                    for key, text in self._judge(operation, response, failed).items():
                        kind = "error" if failed else "response"
                        known.setdefault(kind + key, f"in the {kind} in '{scenario.id}', {text}")
        return faults

    def _scenarios(self) -> list[Scenario]:
        try:
            return list(self._world.scenarios())
        except Exception:
            # WH603 reports it.
            return []

    def _judge(self, operation: dict[str, Any], response: Response, failed: bool) -> dict[str, str]:
        described = _response_for(operation, response.status)
        if failed and response.status < 300:
            # Some products answer every error with 200, and describe it as the default.
            described = operation["responses"].get("default", described)
        content = (described or {}).get("content", {})
        schema = next((each["schema"] for kind, each in content.items() if "json" in kind), None)
        kind = response.header("content-type") or "json"
        if not schema or response.status == 204 or ("json" not in kind and len(content) > 1):
            return {}
        try:
            return differences(response.data, schema, self._named)
        except ValueError:
            return {"json": "the body is not JSON"}
        except RecursionError:
            return {"cycle": "nothing can be compared, since its schema is defined by itself"}

    def response_findings(self) -> Iterator[Finding]:
        for label, route, _ in self._matches:
            for text in self._faults.get(label, {}).values():
                fix = f"make '{route.name}' answer as {self._file} says"
                yield _at(route, f"{label}: {text}", fix)

    def coverage_findings(self) -> Iterator[Finding]:
        routed = {match.label for match in self._matches}
        absent = [label for label in self._labels if label not in routed]
        if absent:
            yield Finding(
                f"{len(absent)} of the {len(self._labels)} operations of {self._file} have no "
                f"route: {_listing(absent)}",
                "route those that agents need",
            )
        written = [match.label for match in self._matches if not match.route.unwritten]
        uncalled = [label for label in written if label not in self._faults]
        if uncalled:
            yield Finding(
                f"no solution calls {len(uncalled)} of the {len(written)} written operations, so "
                f"their responses were not compared: {_listing(uncalled)}",
                "add scenarios that call them",
            )


def _response_for(operation: dict[str, Any], status: int) -> dict[str, Any] | None:
    responses = {code.lower(): each for code, each in operation["responses"].items()}
    codes = [str(status), f"{status // 100}xx"]
    if status >= 300 or not any(code.startswith("2") for code in responses):
        codes.append("default")
    return next((responses[code] for code in codes if code in responses), None)


def _play(world: World, scenario: Scenario) -> list[tuple[str, Any]]:
    """The tool of each call that the solution makes, with its result or its `ToolError`."""
    calls: list[tuple[str, Any]] = []
    # WH601 and WH603 report a scenario that cannot be played.
    with suppress(Exception), world.instance(scenario=scenario) as instance:

        def call(name: str, arguments: dict[str, Any], actor: str | None = None) -> Any:
            try:
                result = instance.invoke(name, arguments, actor=actor)
            except ToolError as error:
                calls.append((name, error))
                raise
            calls.append((name, result))
            return result

        run_solution(scenario, call)
    return calls
