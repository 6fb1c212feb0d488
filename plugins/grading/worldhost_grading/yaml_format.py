"""The layout of a YAML file of scenarios: its version, defaults, scenarios, variants and rows."""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from worldhost import Scenario, User
from worldhost_grading.row_scenarios import from_rows
from worldhost_grading.row_values import RowValues, fill_sql
from worldhost_grading.yaml_calls import (
    Vocabulary,
    read_answer,
    read_data,
    read_event,
    read_step,
    reported_at,
)
from worldhost_grading.yaml_text import YamlNode
from worldhost_grading.yaml_types import read_type
from worldhost_grading.yaml_user import user_fields

if TYPE_CHECKING:
    from worldhost import World

VERSION = 1

_TEXT_FIELDS = ("id", "prompt", "system")
_DATA_FIELDS = ("reset", "doing_nothing_passes", "partial_credit", "accepted_findings")
_OTHER_FIELDS = (
    "tags",
    "expectations",
    "events",
    "user",
    "solution",
    "answer",
    "answer_type",
    "variants",
    "rows",
)
_FIELDS = (*_TEXT_FIELDS, *_DATA_FIELDS, *_OTHER_FIELDS)
_ROW_OPTIONS = (
    "query",
    "fixture",
    "reset",
    "params",
    "key",
    "as_json",
    "limit",
    "seed",
    "test",
    "split_by",
)


def _fields(entries: Mapping[str, YamlNode], vocabulary: Vocabulary) -> dict[str, Any]:
    """The arguments of `Scenario` that these entries give."""
    fields: dict[str, Any] = {}
    for name, node in entries.items():
        with reported_at(node):
            if name in _TEXT_FIELDS:
                fields[name] = node.text(name)
            elif name == "answer_type":
                kind = read_type(node)
                # `null` means no type, as it does in Python, so that it can undo a default.
                fields[name] = None if kind is type(None) else kind
            elif name == "user":
                fields[name] = user_fields(node, vocabulary)
            elif name == "tags":
                fields[name] = [tag.text("a tag") for tag in node.items(name)]
            elif name == "events":
                fields[name] = [read_event(item, vocabulary) for item in node.items(name)]
            elif name in ("expectations", "solution"):
                read = read_step if name == "solution" else vocabulary.expectation
                fields[name] = [read(item) for item in node.items(name)]
            elif name == "reset" and node.is_mapping:
                fields[name] = {
                    option: read_data(value.filled_by(fill_sql) if option == "setup_sql" else value)
                    for option, value in node.entries(name).items()
                }
            elif name not in ("variants", "rows"):
                fields[name] = read_answer(node) if name == "answer" else read_data(node)
    return fields


def _scenarios(
    node: YamlNode, defaults: dict[str, Any], path: str, vocabulary: Vocabulary, world: World | None
) -> list[Scenario]:
    """The scenario that `node` describes, or those of its variants or rows."""
    entries = node.entries("a scenario", _FIELDS)
    for required in ("id", "prompt"):
        is_left_to_user = required == "prompt" and "user" in entries
        if required not in entries and not is_left_to_user:
            raise node.error(f"this scenario has no {required}; add one")

    def fields(
        values: Mapping[str, Any] | None, wording: random.Random | None = None
    ) -> dict[str, Any]:
        given = (node if values is None else node.filled_with(values)).entries("a scenario")
        if (
            wording
            and "prompt" in given
            and given["prompt"].is_list
            and given["prompt"].items("prompt")
        ):
            given["prompt"] = wording.choice(given["prompt"].items("prompt"))
        own = _fields(given, vocabulary)
        for merged in ("reset", "accepted_findings"):
            if isinstance(own.get(merged), dict) and isinstance(defaults.get(merged), dict):
                own[merged] = defaults[merged] | own[merged]
        if "user" in own or "user" in defaults:
            with reported_at(given.get("user", node)):
                own["user"] = User(**defaults.get("user", {}) | own.get("user", {}))
            own.setdefault("prompt", "")
        for listed in ("tags", "expectations"):
            own[listed] = [*own.get(listed, ()), *defaults.get(listed, ())]
        return {**defaults, **own, "origin": (path, node.line)}

    if "rows" in entries:
        return _rows(entries, defaults, fields, world, (path, node.line))
    if "variants" not in entries:
        return [Scenario(**fields(None))]
    return _variants(entries["id"].text("id"), entries["variants"], fields)


def _rows(
    entries: Mapping[str, YamlNode],
    defaults: Mapping[str, Any],
    fields: Callable[..., dict[str, Any]],
    world: World | None,
    origin: tuple[str, int],
) -> list[Scenario]:
    """One scenario for each row of a query. `fields(row, generator)` gives its arguments."""
    node = entries["rows"]
    if "variants" in entries:
        raise node.error("a scenario takes rows or variants, not both; remove one")
    if world is None:
        raise node.error("rows need a world to query; use load_scenarios(path, world)")
    given = node.entries("rows", _ROW_OPTIONS)
    if "query" not in given:
        raise node.error("rows has no query; add one")
    options = {name: read_data(value) for name, value in given.items()}
    # What is the same for every row is known before the query runs.
    own_reset = entries["reset"].entries("reset") if "reset" in entries else {}
    fixed = {name: read_data(each) for name, each in own_reset.items() if not each.has_placeholders}
    resets = [defaults.get("reset", {}), fixed, options.pop("reset", {})]
    if not all(isinstance(each, dict) for each in resets):
        raise node.error("reset must be a mapping of reset options, such as fixture and seed")
    reset = resets[0] | resets[1] | resets[2]
    own_tags = entries["tags"].items("tags") if "tags" in entries else []
    tags = [tag.text("a tag") for tag in own_tags if not tag.has_placeholders]
    tags += defaults.get("tags", ())

    def make(row: dict[str, Any], generator: random.Random) -> dict[str, Any]:
        made = fields(RowValues(row), generator)
        del made["id"]
        # The rest of its reset is in `reset` already, where the options under rows take precedence.
        made["reset"] = {
            name: made["reset"][name] for name, each in own_reset.items() if each.has_placeholders
        }
        return made

    id = entries["id"].text("id")
    with reported_at(node):
        return from_rows(world, id, make=make, reset=reset, tags=tags, origin=origin, **options)


def _variants(id: str, node: YamlNode, fields: Callable[..., dict[str, Any]]) -> list[Scenario]:
    """One scenario for each case. `fields(case)` gives its arguments with the case filled in."""
    options = read_data(node) if node.entries("variants", ("cases", "count", "seed")) else {}
    cases = options.get("cases", [{}])
    if not (isinstance(cases, list) and cases and all(isinstance(case, dict) for case in cases)):
        raise node.error("cases must be a list of mappings, each with the values for one variant")
    count, seed = options.get("count", len(cases)), options.get("seed", 0)
    if type(count) is not int or type(seed) is not int:
        raise node.error("the count and seed of variants must be whole numbers")
    if "seed" in options or count < len(cases):
        random.Random(f"{id}\0{seed}").shuffle(cases)
    chosen = (fields(cases[number % len(cases)]) for number in range(count))

    def vary(_: random.Random) -> dict[str, Any]:
        return {name: value for name, value in next(chosen).items() if name != "id"}

    return Scenario(id, "Each variant has its own.").variants(count, vary, seed=seed)


def read_scenarios(text: str, path: str, world: World | None) -> list[Scenario]:
    """The scenarios in `text`, which was read from `path`. Raises `YamlError`."""
    root = YamlNode.parse(text)
    # The version comes first, because a newer one may have keys that are unknown here.
    stated = root.entries("a file of scenarios").get("version")
    version = stated.text("version") if stated else None
    if stated and version != str(VERSION):
        raise stated.error(
            f"version is {version}, but this worldhost reads {VERSION}; "
            "correct it, or upgrade worldhost"
        )
    top = root.entries("a file of scenarios", ("version", "defaults", "scenarios"))
    if "version" not in top or "scenarios" not in top:
        raise root.error(f"a file of scenarios needs 'version: {VERSION}' and 'scenarios:'")
    shared = (
        "system",
        "reset",
        "tags",
        "expectations",
        "partial_credit",
        "answer_type",
        "user",
        "accepted_findings",
    )
    vocabulary = Vocabulary()
    given = top["defaults"].entries("defaults", shared) if "defaults" in top else {}
    defaults = _fields(given, vocabulary)
    found = []
    for node in top["scenarios"].items("scenarios"):
        with reported_at(node):
            found += _scenarios(node, defaults, path, vocabulary, world)
    return found
