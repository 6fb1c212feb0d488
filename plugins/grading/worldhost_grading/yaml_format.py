"""The layout of a YAML file of scenarios: its version, defaults, scenarios and variants."""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping
from typing import Any

from worldhost import Scenario
from worldhost_grading.yaml_calls import Vocabulary, read_answer, read_data, read_step, reported_at
from worldhost_grading.yaml_text import YamlNode
from worldhost_grading.yaml_types import read_type

VERSION = 1

_TEXT_FIELDS = ("id", "prompt", "system")
_DATA_FIELDS = ("reset", "doing_nothing_passes", "partial_credit")
_OTHER_FIELDS = ("tags", "expectations", "solution", "answer", "answer_type", "variants")
_FIELDS = (*_TEXT_FIELDS, *_DATA_FIELDS, *_OTHER_FIELDS)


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
            elif name == "tags":
                fields[name] = [tag.text("a tag") for tag in node.items(name)]
            elif name in ("expectations", "solution"):
                read = read_step if name == "solution" else vocabulary.expectation
                fields[name] = [read(item) for item in node.items(name)]
            elif name != "variants":
                fields[name] = read_answer(node) if name == "answer" else read_data(node)
    return fields


def _scenarios(
    node: YamlNode, defaults: dict[str, Any], path: str, vocabulary: Vocabulary
) -> list[Scenario]:
    """The scenario that `node` describes, or its variants if it has any."""
    entries = node.entries("a scenario", _FIELDS)
    for required in ("id", "prompt"):
        if required not in entries:
            raise node.error(f"this scenario has no {required}; add one")

    def fields(values: Mapping[str, Any] | None) -> dict[str, Any]:
        filled = node if values is None else node.filled_with(values)
        own = _fields(filled.entries("a scenario"), vocabulary)
        if isinstance(own.get("reset"), dict) and isinstance(defaults.get("reset"), dict):
            own["reset"] = defaults["reset"] | own["reset"]
        for listed in ("tags", "expectations"):
            own[listed] = [*own.get(listed, ()), *defaults.get(listed, ())]
        return {**defaults, **own, "origin": (path, node.line)}

    if "variants" not in entries:
        return [Scenario(**fields(None))]
    return _variants(entries["id"].text("id"), entries["variants"], fields)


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


def read_scenarios(text: str, path: str) -> list[Scenario]:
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
    shared = ("system", "reset", "tags", "expectations", "partial_credit", "answer_type")
    vocabulary = Vocabulary()
    given = top["defaults"].entries("defaults", shared) if "defaults" in top else {}
    defaults = _fields(given, vocabulary)
    found = []
    for node in top["scenarios"].items("scenarios"):
        with reported_at(node):
            found += _scenarios(node, defaults, path, vocabulary)
    return found
