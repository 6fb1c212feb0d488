"""The YAML form of scenarios. Each entry calls the function of `expect` that has its name."""

from __future__ import annotations

import inspect
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from worldhost import Scenario, WorldBug
from worldhost.scenarios import Result, Step, did_you_mean
from worldhost_grading import answers, calls, expectation, matchers, rows, same
from worldhost_grading.yaml_text import Mistake, Node

VERSION = 1

_Functions = Mapping[str, Callable[..., Any]]
_EXPECTATIONS: _Functions = {
    function.__name__: function
    for function in (
        *(rows.inserted, rows.updated, rows.deleted, rows.unchanged, rows.allow),
        *(calls.called, calls.not_called, calls.in_order, answers.answer, answers.mentions),
        *(expectation.sql, expectation.guard, same.same_as_solution),
    )
}
_MATCHERS: _Functions = {
    f"${function.__name__}": function
    for function in (
        *(matchers.contains, matchers.matches, matchers.one_of, matchers.all_of, matchers.is_not),
        *(matchers.between, matchers.at_least, matchers.at_most, matchers.has, matchers.key_of),
        *(matchers.anything, matchers.now),
    )
}
_RESULTS: _Functions = {"$result": Result}
_TEXT_FIELDS = ("id", "prompt", "system")
_DATA_FIELDS = ("reset", "doing_nothing_passes", "partial_credit")
_FIELDS = (*_TEXT_FIELDS, *_DATA_FIELDS, "tags", "expectations", "solution", "answer", "variants")


@contextmanager
def _at(node: Node) -> Iterator[None]:
    try:
        yield
    except Mistake:
        raise
    except WorldBug as error:
        raise node.mistake(str(error)) from None


def _data(node: Node, special: _Functions) -> Any:
    """Plain data, in which a mapping with one `$name` key calls that function of `special`."""
    if node.is_list:
        return [_data(item, special) for item in node.items("a list")]
    if not node.is_mapping:
        return node.scalar()
    entries = node.entries("a mapping")
    for name, given in entries.items():
        if name in special and len(entries) == 1:
            return _call(special[name], name, given, special)
        if name in special:
            raise given.mistake(f"{name} must be the only key of its mapping; see $all_of")
        if name.startswith("$") and not name.startswith("$$") and special:
            hint = did_you_mean(name, special) or f" For a key that starts with $, write ${name}."
            raise given.mistake(f"{name} means nothing here.{hint}")
    return {
        name[1:] if special and name.startswith("$$") else name: _data(given, special)
        for name, given in entries.items()
    }


def _call(function: Callable[..., Any], name: str, given: Node | None, special: _Functions) -> Any:
    """A mapping gives arguments by name, a list several in order, and anything else the first."""
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())
    many = next((each.name for each in parameters if each.kind is each.VAR_POSITIONAL), None)
    takes_data = function in (matchers.has, matchers.is_not, expectation.guard)
    read = _expectation if function is expectation.guard else lambda node: _data(node, special)
    ordered: list[Any] = []
    named: dict[str, Any] = {}
    if given is None or (not parameters and _data(given, {}) in (True, {}, None)):
        pass
    elif given.is_mapping and not takes_data and not _is_special(given):
        entries = given.entries(name, tuple(signature.parameters))
        ordered = list(map(read, entries.pop(many).items(many))) if many in entries else []
        named = {key: read(node) for key, node in entries.items()}
    elif given.is_list and function is calls.in_order:
        ordered = [_expectation(n) if n.is_mapping else n.text(name) for n in given.items(name)]
    elif given.is_list and (many or function is matchers.between):
        ordered = list(map(read, given.items(name)))
    elif parameters and parameters[0].annotation == "str" and not given.is_mapping:
        ordered = [given.text(name)]
    else:
        ordered = [read(given)]
    try:
        signature.bind(*ordered, **named)
    except TypeError as error:
        raise WorldBug(f"{name}: {error}; it takes {', '.join(signature.parameters)}") from None
    return function(*ordered, **named)


def _is_special(node: Node) -> bool:
    return any(name.startswith("$") for name in node.entries("a mapping"))


def _expectation(node: Node) -> Any:
    entries: Mapping[str, Node | None]
    entries = node.entries("it") if node.is_mapping else {node.text("an expectation"): None}
    if len(entries) != 1:
        raise node.mistake("an expectation is one name, with its arguments indented beneath it")
    ((name, given),) = entries.items()
    if name not in _EXPECTATIONS:
        hint = did_you_mean(name, _EXPECTATIONS) or f" There are {', '.join(_EXPECTATIONS)}."
        raise node.mistake(f"'{name}' is not an expectation.{hint}")
    with _at(node):
        return _call(_EXPECTATIONS[name], name, given, _MATCHERS)


def _step(node: Node) -> Any:
    with _at(node):
        return _call(Step, "a step", node, _RESULTS)


def _fields(entries: Mapping[str, Node]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, node in entries.items():
        with _at(node):
            if name in _TEXT_FIELDS:
                fields[name] = node.text(name)
            elif name == "tags":
                fields[name] = [tag.text("a tag") for tag in node.items(name)]
            elif name in ("expectations", "solution"):
                read = _step if name == "solution" else _expectation
                fields[name] = [read(item) for item in node.items(name)]
            elif name != "variants":
                fields[name] = _data(node, _RESULTS if name == "answer" else {})
    return fields


def _scenarios(node: Node, defaults: dict[str, Any], path: str) -> list[Scenario]:
    entries = node.entries("a scenario", _FIELDS)
    for required in ("id", "prompt"):
        if required not in entries:
            raise node.mistake(f"this scenario has no {required}; add one")

    def fields(values: Mapping[str, Any] | None) -> dict[str, Any]:
        filled = node if values is None else node.filled_with(values)
        own = _fields(filled.entries("a scenario"))
        if isinstance(own.get("reset"), dict) and isinstance(defaults.get("reset"), dict):
            own["reset"] = defaults["reset"] | own["reset"]
        for listed in ("tags", "expectations"):
            own[listed] = [*own.get(listed, ()), *defaults.get(listed, ())]
        return {**defaults, **own, "origin": (path, node.line)}

    if "variants" not in entries:
        return [Scenario(**fields(None))]
    return _variants(entries["id"].text("id"), entries["variants"], fields)


def _variants(id: str, node: Node, fields: Callable[..., dict[str, Any]]) -> list[Scenario]:
    options = _data(node, {}) if node.entries("variants", ("cases", "count", "seed")) else {}
    cases = options.get("cases", [{}])
    if not (isinstance(cases, list) and cases and all(isinstance(case, dict) for case in cases)):
        raise node.mistake("cases must be a list of mappings, each with the values for one variant")
    count, seed = options.get("count", len(cases)), options.get("seed", 0)
    if type(count) is not int or type(seed) is not int:
        raise node.mistake("the count and seed of variants must be whole numbers")
    if "seed" in options or count < len(cases):
        random.Random(f"{id}\0{seed}").shuffle(cases)
    chosen = (fields(cases[number % len(cases)]) for number in range(count))

    def vary(_: random.Random) -> dict[str, Any]:
        return {name: value for name, value in next(chosen).items() if name != "id"}

    return Scenario(id, "Each variant has its own.").variants(count, vary, seed=seed)


def read_scenarios(text: str, path: str) -> list[Scenario]:
    """Raises `Mistake`, which has the line."""
    root = Node.parse(text)
    # The version comes first, because a newer one may have keys that are unknown here.
    stated = root.entries("a file of scenarios").get("version")
    if stated and (version := stated.text("version")) != str(VERSION):
        raise stated.mistake(
            f"version is {version}, but this worldhost reads {VERSION}; "
            "correct it, or upgrade worldhost"
        )
    top = root.entries("a file of scenarios", ("version", "defaults", "scenarios"))
    if "version" not in top or "scenarios" not in top:
        raise root.mistake(f"a file of scenarios needs 'version: {VERSION}' and 'scenarios:'")
    shared = ("system", "reset", "tags", "expectations", "partial_credit")
    defaults = _fields(top["defaults"].entries("defaults", shared)) if "defaults" in top else {}
    found = []
    for node in top["scenarios"].items("scenarios"):
        with _at(node):
            found += _scenarios(node, defaults, path)
    return found
