"""`Tool`: a function, with the name, description and schema that an agent sees."""

from __future__ import annotations

import copy
import inspect
import types
import typing
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field
from pydantic.fields import FieldInfo

from worldhost.errors import WorldBug
from worldhost.names import TOOL_NAME, TOOL_NAME_RULE, WORLD
from worldhost.world.arguments import Arguments, Unsupported
from worldhost.world.functions import defined, label, signature


@dataclass(frozen=True, slots=True, eq=False)
class Tool:
    """A function as an agent sees it. `World.tool` or `Tool.from_function` makes one.

    - `transaction`: each call is one transaction. If False, each statement commits by itself.
    - `read_only`: clients are told so, and a call that writes anyway is rolled back and fails.
    - `hidden`: agents neither see nor reach it. A harness can, with `hidden=True`.
    - `use_middleware`: if False, calls skip the middleware that worlds declare.
    - `actors`: the only actors that see it and can call it. If None, everyone can.
    """

    name: str
    description: str
    fn: Callable[..., Any]
    transaction: bool
    read_only: bool
    hidden: bool
    use_middleware: bool
    _arguments: Arguments = field(repr=False)
    actors: Collection[str] | None = None

    def __post_init__(self) -> None:
        if self.actors is not None:
            object.__setattr__(self, "actors", _actor_names(self.name, self.actors))

    @classmethod
    def from_function(
        cls,
        fn: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        transaction: bool = True,
        read_only: bool = False,
        hidden: bool = False,
        use_middleware: bool = True,
        actors: Collection[str] | None = None,
    ) -> Tool:
        """Build a tool from `fn(ctx, ...)`. Raises `WorldBug` for a mistake in its signature."""
        name = label(fn) if name is None else name
        if not isinstance(name, str) or not TOOL_NAME.fullmatch(name):
            raise WorldBug(f"{name!r} is not a tool name; {TOOL_NAME_RULE}, or pass name=")
        fields = _fields(fn, name)
        try:
            arguments = Arguments(name, fields)
        except Unsupported as error:
            raise _blame(name, fields, error) from None
        if description is None:
            description = inspect.cleandoc(_docstring(fn))
        return cls(
            name, description, fn, transaction, read_only, hidden, use_middleware, arguments, actors
        )

    def is_open_to(self, actor: str | None) -> bool:
        """Whether `actor` may call it. None, an agent with no name, may call no limited tool."""
        return self.actors is None or actor in self.actors

    @property
    def input_schema(self) -> dict[str, Any]:
        """The JSON schema of the tool's arguments. Each read gives a new copy."""
        return copy.deepcopy(self._arguments.schema)

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords to call `fn` with. Raises `ArgumentError`."""
        return self._arguments.validate(dict(arguments))


def _actor_names(tool: str, given: object) -> tuple[str, ...]:
    is_list = isinstance(given, Collection) and not isinstance(given, str)
    names = list(typing.cast(Collection[Any], given)) if is_list else []
    if not names or not all(isinstance(each, str) and each and each != WORLD for each in names):
        raise WorldBug(
            f"tool '{tool}' has actors={given!r:.80}; list one or more names other than "
            f"'{WORLD}', as in actors=[\"ana\"]"
        )
    return tuple(sorted(set(names)))


def _docstring(fn: Callable[..., Any]) -> str:
    own: str | None = getattr(fn, "__dict__", {}).get("__doc__")
    return own or defined(fn).__doc__ or ""


def _blame(tool: str, fields: dict[str, Any], error: Unsupported) -> WorldBug:
    """`error` as a `WorldBug`, naming the parameter at fault if one fails by itself."""
    for parameter, annotation in fields.items():
        try:
            Arguments(tool, {parameter: annotation})
        except Unsupported as own:
            return WorldBug(f"tool '{tool}', parameter '{parameter}': {own}")
    return WorldBug(f"tool '{tool}': {error}")


def _fields(fn: Callable[..., Any], tool: str) -> dict[str, Any]:
    """The annotation of each parameter after `ctx`, with its default and description."""
    parameters = list(signature(fn, f"tool '{tool}'").parameters.values())
    if (
        not parameters
        or parameters[0].kind > inspect.Parameter.POSITIONAL_OR_KEYWORD
        or parameters[0].annotation in (str, int, float, bool, "str", "int", "float", "bool")
    ):
        raise WorldBug(
            f"tool '{tool}' must take the context first; add `ctx` as its first parameter"
        )
    described = _documented_parameters(_docstring(fn))
    fields: dict[str, Any] = {}
    for parameter in parameters[1:]:
        try:
            fields[parameter.name] = _annotation(fn, parameter, described.get(parameter.name))
        except Unsupported as error:
            raise WorldBug(f"tool '{tool}', parameter '{parameter.name}': {error}") from None
    return fields


def _annotation(fn: Callable[..., Any], parameter: inspect.Parameter, described: str | None) -> Any:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise Unsupported(
            "an agent sends named arguments, so *args, **kwargs and positional-only parameters "
            "cannot be filled; declare each parameter by name"
        )
    if parameter.annotation is parameter.empty:
        raise Unsupported(f"it has no annotation; add one, such as `{parameter.name}: str`")
    annotation = _resolve(fn, parameter.annotation)
    extras = []
    if isinstance(parameter.default, FieldInfo):
        extras.append(parameter.default)
    elif isinstance(parameter.default, list | dict | set | bytearray):
        raise Unsupported("its default is mutable; use None, or Field(default_factory=...)")
    elif parameter.default is not parameter.empty:
        extras.append(Field(default=parameter.default))
    given = [*getattr(annotation, "__metadata__", ()), *extras]
    if described and not any(isinstance(each, FieldInfo) and each.description for each in given):
        extras.append(Field(description=described))
    return Annotated[(annotation, *extras)] if extras else annotation


def _resolve(fn: Callable[..., Any], annotation: Any) -> Any:
    """Evaluate an annotation that may be text, in the module that defines `fn`."""
    body = inspect.unwrap(defined(fn))
    scope = getattr(body, "__globals__", None) or vars(inspect.getmodule(body) or typing)
    # One at a time, so that the annotations of `ctx` and of the result need not resolve.
    holder: Any = types.SimpleNamespace(__annotations__={"it": annotation})
    try:
        return typing.get_type_hints(holder, scope, include_extras=True)["it"]
    except Exception as error:
        raise Unsupported(
            f"its annotation cannot be resolved ({error}); define or import the type at the top "
            "of the module, outside `if TYPE_CHECKING`"
        ) from error


def _documented_parameters(docstring: str) -> dict[str, str]:
    if "Args:" not in docstring:
        return {}
    import docstring_parser

    try:
        parsed = docstring_parser.parse(docstring, docstring_parser.DocstringStyle.GOOGLE)
    except docstring_parser.ParseError:
        return {}
    return {each.arg_name: " ".join((each.description or "").split()) for each in parsed.params}
