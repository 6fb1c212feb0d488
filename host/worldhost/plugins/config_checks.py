"""Checking a table of the config against a model, with errors that name the source and the fix."""

from __future__ import annotations

from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import AliasChoices, BaseModel, ValidationError

from worldhost.errors import ConfigError, did_you_mean
from worldhost.plugins.config_sources import Key, Sources, source_of

Model = TypeVar("Model", bound=BaseModel)

# The value of a key that ends like this is never shown in an error.
_SECRET_ENDINGS = ("token", "api_key", "secret", "password")


def split_commas(value: Any) -> Any:
    """Text as a list of its comma-separated parts. Any other value is returned as it is."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def refuse_unknown(
    table: Any, known: list[str], at: Key, sources: Sources, hints: Mapping[str, str]
) -> None:
    """Raise `ConfigError` for a key that is not `known`. `hints` has the fix for some such keys."""
    for name in table if isinstance(table, dict) else ():
        if name not in known:
            hint = hints.get(name) or did_you_mean(name.lower(), known)
            raise ConfigError(
                f"{source_of(sources, (*at, name))}: unknown key '{'.'.join((*at, name))}'."
                + (hint or f" Allowed: {', '.join(known) or 'none'}")
            )


def check(model: type[Model], values: Any, at: Key, sources: Sources) -> Model:
    """Validate `values`, which stand at `at` in the config. Raises `ConfigError`."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = (*at, *map(str, first["loc"]))
        given = f" is {first['input']!r:.80}"
        allowed = first["msg"].replace("Input should", "it should").removeprefix("Value error, ")
        if first["type"] == "missing":
            given, allowed = " is not set", f"add it under [{'.'.join(key[:-1])}]"
        elif key == ("server", "token"):
            given, allowed = " is not valid", "it should be text: ASCII, with no spaces"
        elif first["type"] in ("dict_type", "model_type", "dataclass_type"):
            named = ".NAME" if key in (("middleware",), ("transports",)) else ""
            given, allowed = " is not a table", f"write [{'.'.join(key)}{named}], and keys under it"
        elif not first["loc"] or any(part.endswith(_SECRET_ENDINGS) for part in key):
            # With no `loc`, the input is the whole table, which may hold a secret.
            given = " is not valid"
        raise ConfigError(f"{source_of(sources, key)}: {'.'.join(key)}{given}; {allowed}") from None
    except ConfigError as error:
        # The model's own check raised it. In the host's model, only `Limits` does that.
        raise ConfigError(f"{source_of(sources, at or ('limits',))}: {error}") from None


def _plain_type(annotation: Any) -> Any:
    """The class in an annotation, without its parameters, its constraints or `| None`."""
    origin = get_origin(annotation)
    inner = [each for each in get_args(annotation) if each is not NoneType]
    if origin is Annotated or (origin in (Union, UnionType) and len(inner) == 1):
        return _plain_type(inner[0])
    return origin or annotation


def _types_by_key(model: type[BaseModel]) -> dict[str, Any]:
    types: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        alias = field.validation_alias
        aliases = alias.choices if isinstance(alias, AliasChoices) else [alias]
        keys = [each for each in aliases if isinstance(each, str)]
        if not keys or model.model_config.get("populate_by_name"):
            keys.append(name)
        types |= dict.fromkeys(keys, _plain_type(field.annotation))
    return types


def apply_conventions(
    model: type[BaseModel], table: Any, at: Key, sources: Sources, hints: Mapping[str, str]
) -> Any:
    """A plugin's table, read as the host reads its own, so that its model can be a plain one.

    An unknown key is refused, a list may be written with commas, and a boolean is not a number.
    """
    if not isinstance(table, dict):
        return table
    types = _types_by_key(model)
    if model.model_config.get("extra") != "allow":
        refuse_unknown(table, list(types), at, sources, hints)
    result = {}
    for name, value in table.items():
        wanted, key = types.get(name), (*at, name)
        if wanted in (list, tuple, set, frozenset):
            value = split_commas(value)
        elif wanted in (int, float) and isinstance(value, bool):
            raise ConfigError(
                f"{source_of(sources, key)}: {'.'.join(key)} is {value}; it should be a number"
            )
        elif isinstance(wanted, type) and issubclass(wanted, BaseModel):
            value = apply_conventions(wanted, value, key, sources, hints)
        result[name] = value
    return result
