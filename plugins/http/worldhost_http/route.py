"""`Route`: the methods and path that reach one tool, and how its result is answered."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias
from urllib.parse import unquote

from pydantic_core import to_json

from worldhost import Tool, ToolError, WorldBug
from worldhost_http.binding import Binding
from worldhost_http.errors import ErrorRenderer, checked
from worldhost_http.messages import Request, Response

Envelope: TypeAlias = Callable[[Any], Any]

_SPEC = re.compile(r"([A-Z]+(?:[ ,|]+[A-Z]+)*) +(/[^\s?#]*)")
_PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_]*)(?::(str|path|int|float|uuid))?\}")
_BODILESS = (204, 205, 304)


def parse_spec(spec: object) -> tuple[tuple[str, ...], str, list[str]]:
    """The methods, the path and its placeholders of a text such as `GET POST /notes/{id}`."""
    found = _SPEC.fullmatch(spec) if isinstance(spec, str) else None
    if found is None:
        raise WorldBug("write methods in capitals, then a path with no query: 'GET /notes/{id}'")
    path = found[2]
    if re.search("[{}]", _PLACEHOLDER.sub("", path)):
        raise WorldBug("a placeholder is an argument's name, as in {id} or {rest:path}")
    placeholders = [name for name, _ in _PLACEHOLDER.findall(path)]
    if len(set(placeholders)) < len(placeholders):
        raise WorldBug("the path has one placeholder twice; rename one")
    return tuple(dict.fromkeys(re.findall("[A-Z]+", found[1]))), path, placeholders


def matchable(request: Request) -> str:
    """The decoded path, except that a slash or line break inside a segment stays encoded."""
    return "/" + "/".join(
        segment.replace("%", "%25").replace("/", "%2F").replace("\n", "%0A")
        for segment in request.segments
    )


@dataclass(frozen=True, eq=False)
class Route:
    """One declaration of `Api.route`. `name` is the name under which its calls are logged."""

    methods: tuple[str, ...]
    path: str
    name: str
    tool: Tool = field(repr=False)
    status: int
    public: bool
    unwritten: bool
    # The file and line of the declaration. The tool itself may come from a library.
    origin: tuple[str, int] = field(repr=False)
    _binding: Binding = field(repr=False)
    _envelope: Envelope | None = field(repr=False)
    _on_error: ErrorRenderer = field(repr=False)

    @property
    def parameters(self) -> Mapping[str, tuple[str, str]]:
        """For each argument, its place (`path`, `header`, `field` or `body`) and its name there.

        A field is in the query, or is a member of a JSON or form body.
        """
        binding = self._binding
        places = {"path": binding.path, "header": binding.headers, "field": binding.fields}
        found = {
            argument: (place, name)
            for place, arguments in places.items()
            for name, argument in arguments.items()
        }
        return found if binding.body is None else found | {binding.body: ("body", "")}

    def render(self, result: Any) -> Response:
        """The response to a call that returned `result`, with placeholders not yet filled in."""
        # A served call leaves only JSON, so the envelope gets the same in process.
        data = json.loads(to_json(result, by_alias=True))
        if self._envelope is not None:
            data = self._envelope(data)
        if isinstance(data, Response):
            return data
        if data is None or self.status in _BODILESS:
            return Response(self.status)
        return Response.json(data, self.status)

    def render_error(self, error: ToolError) -> Response:
        """The response to a call that failed with `error`."""
        plain = ToolError(**error.to_dict())
        return checked(self._on_error(self._binding.in_wire_names(plain)), "on_error")

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        # Imported late, so that a world which is only called in process never loads Starlette.
        from starlette.routing import compile_path

        return compile_path(self.path.replace("%", "%25"))[0]

    def _match(self, path: str) -> dict[str, str] | None:
        """The text of each placeholder, if `path`, from `matchable`, is this route's."""
        found = self._pattern.match(path)
        return found and {name: unquote(text) for name, text in found.groupdict().items()}

    @property
    def _shape(self) -> str:
        """The same for two routes that match the same paths."""
        return _PLACEHOLDER.sub(lambda found: f"{{{found[2] or 'str'}}}", self.path)

    @property
    def _precedence(self) -> list[int]:
        """Sorts `/pets/new` before `/pets/{id}.json`, `/pets/{id}` and `/pets/{rest:path}`."""
        ranks = []
        for segment in self._shape.split("/"):
            loosest = {"{str}": 2, "{path}": 3}
            ranks.append(loosest.get(segment, int("{" in segment)))
        # Where one path continues another, the longer is the more exact.
        return [*ranks, 4]
