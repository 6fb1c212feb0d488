"""Reading YAML as JSON data that remembers its lines.

YAML 1.1 turns `no` into False, `2026-06-01` into a date, `01234` into 668 and `12:30` into 750.
Here a plain scalar is text unless JSON would read it as something else.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

import yaml

from worldhost import WorldBug, did_you_mean
from worldhost_grading.row_values import PLACEHOLDER, Filler, RowValues, fill_text

_JSON_SCALAR = re.compile(r"null|true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_OTHER_SPELLINGS = {"~": None, "Null": None, "NULL": None} | {
    spell(str(value)): value for value in (True, False) for spell in (str, str.upper)
}
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DEEPEST = 500
_EXPANDED_NODES = 100_000
_EXPANSION = 20
_PLAIN_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map")}
# Mistakes that are hard to see, each as a pattern for a line and its fix. They may parse, and
# then fail as something else.
_UNSEEN = (
    (r"^\s*(```|~~~)", "remove the ``` lines around it"),
    (r"^ *(- *)?\t", "it is indented with a tab: use spaces"),
    (
        r"^[ -]*(\w+: ?)?[^\S \t]|^[ -]*\w*[\u200b\ufeff]",
        "it has a no-break or invisible space: type a plain one",
    ),
)
_MISTAKES = (
    *_UNSEEN,
    (r"[\u2018\u2019\u201c-\u201e]", "replace its curly quotes with straight ones"),
    (r'"[^"]*\\', "write text that has backslashes in 'single quotes'"),
    (r"^\s*//", "start a comment with #"),
    (r"""^[ -]*\w+: [^"'\[{].*:( |$)""", "put text that has a colon in quotes"),
    (r"^[ -]*\w+: [@`%*]", "put text that starts with a symbol in quotes"),
)


def likely_cause(text: str, line: int, *, parsed: bool = False) -> tuple[int, str] | None:
    """A common mistake on `line` or beside it, as its line and its fix.

    If the text `parsed`, only the mistakes that are hard to see are looked for.
    """
    lines = text.split("\n")
    for number in (line, line - 1, line + 1):
        for sign, fix in _UNSEEN if parsed or number != line else _MISTAKES:
            if 0 < number <= len(lines) and re.search(sign, lines[number - 1]):
                return number, fix
    return None


class YamlError(WorldBug):
    """A mistake in a YAML file, with the line that it is on."""

    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


def _check_size(text: str) -> None:
    """Refuse nesting that would overflow libyaml's stack, and aliases that multiply without end."""
    most = _EXPANDED_NODES + _EXPANSION * len(text)
    sizes: dict[str, int] = {}
    # Each open list or mapping: its anchor, and how many nodes came before it.
    inside: list[tuple[str | None, int]] = []
    nodes = 0
    for event in yaml.parse(text, Loader=_LOADER):
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, before = inside.pop()
            if anchor is not None:
                sizes[anchor] = nodes - before
            continue
        if isinstance(event, yaml.CollectionStartEvent):
            inside.append((event.anchor, nodes))
        nodes += sizes.get(event.anchor or "", 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(inside) > _DEEPEST or nodes > most:
            problem = "it nests too deep" if nodes <= most else "its aliases make it too large"
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise YamlError(f"{problem}; simplify it", line)


class YamlNode:
    """A piece of a YAML file. `values` fill its `${name}` placeholders."""

    def __init__(
        self, node: Any, values: Mapping[str, Any] | None = None, fill: Filler = fill_text
    ) -> None:
        self._node = node
        self._fill = fill
        self.values = values
        self.line: int = node.start_mark.line + 1
        if node.tag not in _PLAIN_TAGS:
            raise self.error(f"the tag {node.tag} is not supported; remove it")

    @classmethod
    def parse(cls, text: str) -> YamlNode:
        """The root of a YAML document. Raises `YamlError`."""
        try:
            _check_size(text)
            root = yaml.compose(text, Loader=_LOADER)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", None) or " ".join(str(error).split())
            line = mark.line + 1 if mark else 1
            line, fix = likely_cause(text, line) or (line, "correct that line")
            raise YamlError(f"not YAML: {problem}; {fix}", line) from None
        if root is None:
            raise YamlError("the file is empty; start it with 'version: 1' and 'scenarios:'", 1)
        return cls(root)

    def error(self, message: str) -> YamlError:
        """An error to raise about this node's line."""
        return YamlError(message, self.line)

    def filled_with(self, values: Mapping[str, Any]) -> YamlNode:
        """This node, with `values` for its placeholders."""
        return YamlNode(self._node, values)

    def filled_by(self, fill: Filler) -> YamlNode:
        """This node as code, such as SQL, into which `fill` puts a row's values safely."""
        is_row = isinstance(self.values, RowValues)
        return YamlNode(self._node, self.values, fill) if is_row else self

    @property
    def has_placeholders(self) -> bool:
        if self.is_list:
            return any(item.has_placeholders for item in self.items("a list"))
        if self.is_mapping:
            return any(YamlNode(n).has_placeholders for pair in self._node.value for n in pair)
        return PLACEHOLDER.search(self._node.value) is not None

    @property
    def is_mapping(self) -> bool:
        return isinstance(self._node, yaml.MappingNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self._node, yaml.SequenceNode)

    def items(self, label: str) -> list[YamlNode]:
        """The items of a list. `label` names this node if it is not one."""
        if not self.is_list:
            raise self.error(f"{label} must be a list")
        return [YamlNode(item, self.values) for item in self._node.value]

    def entries(self, label: str, known: tuple[str, ...] | None = None) -> dict[str, YamlNode]:
        """The entries of a mapping, with `<<` merged in. A key outside `known` is an error."""
        if not self.is_mapping:
            raise self.error(f"{label} must be a mapping")
        merged: dict[str, YamlNode] = {}
        own: dict[str, YamlNode] = {}
        for key_node, value_node in self._node.value:
            key, value = YamlNode(key_node, self.values), YamlNode(value_node, self.values)
            name = key.text("a key")
            is_from_row = isinstance(self.values, RowValues) and key.has_placeholders
            if is_from_row and name.startswith(("$", "<<")):
                raise key.error(f"a row gives the key {name!r:.80}, which is syntax; leave it out")
            if name == "<<" and not key_node.style:
                for source in value.items("<<") if value.is_list else [value]:
                    merged = source.entries("what << merges", known) | merged
            elif name in own:
                raise key.error(f"'{name}' appears twice in {label}; keep one")
            elif known is not None and name not in known:
                hint = did_you_mean(name, known) or f" It takes {', '.join(known)}."
                raise key.error(f"{label} has no '{name}'.{hint}")
            else:
                own[name] = value
        return merged | own

    def text(self, label: str) -> str:
        """A scalar as text, whatever it looks like."""
        if self.is_list or self.is_mapping:
            raise self.error(f"{label} must be text")
        if self.values is None:
            return str(self._node.value)
        return self._fill(self._node.value, self._value)

    def scalar(self) -> Any:
        """A scalar as JSON would read it, or else as text."""
        text, is_plain = self._node.value, not self._node.style
        whole = PLACEHOLDER.fullmatch(text)
        if whole and self.values is not None and self._fill is fill_text:
            return self._value(whole[1])
        if is_plain and not text:
            raise self.error("a value is missing; write null, or quote text that starts with #")
        if is_plain and _JSON_SCALAR.fullmatch(text):
            try:
                return json.loads(text)
            except ValueError:
                raise self.error("that is not a number that JSON can read; quote it") from None
        if is_plain and text in _OTHER_SPELLINGS:
            return _OTHER_SPELLINGS[text]
        return self.text("a value")

    def _value(self, name: str) -> Any:
        values = self.values or {}
        if name not in values:
            owner = "the query's row" if isinstance(values, RowValues) else "a case of the variants"
            raise self.error(f"{owner} has no '{name}'.{did_you_mean(name, values)}")
        return values[name]
