"""A scenario's `user` in a YAML file."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from worldhost import User, UserReply
from worldhost_grading.yaml_calls import Vocabulary, read_data, read_step, reported_at
from worldhost_grading.yaml_text import YamlNode

_TEXTS = ("instructions", "guidelines", "greeting", "opens", "actor")
_LISTS = ("stop", "ends_on", "tools")


def user_fields(node: YamlNode, vocabulary: Vocabulary) -> dict[str, Any]:
    """The arguments of `User` that `node` gives."""
    given: dict[str, Any] = {}
    for name, value in node.entries("a user", tuple(each.name for each in fields(User))).items():
        if name in _TEXTS:
            given[name] = value.text(name)
        elif name in _LISTS:
            given[name] = [e.text(name) for e in (value.items(name) if value.is_list else [value])]
        elif name == "script":
            given[name] = [_reply(each, vocabulary) for each in value.items(name)]
        else:
            given[name] = read_data(value)
    return given


def _reply(node: YamlNode, vocabulary: Vocabulary) -> UserReply:
    if not node.is_mapping:
        return UserReply(node.text("a reply"))
    given: dict[str, Any] = {}
    names = tuple(each.name for each in fields(UserReply))
    for name, value in node.entries("a reply", names).items():
        if name == "calls":
            given[name] = [read_step(each) for each in value.items(name)]
        elif name == "when" and value.is_mapping:
            given[name] = vocabulary.data(value)
        else:
            given[name] = value.text(name) if name in ("text", "when") else read_data(value)
    with reported_at(node):
        return UserReply(**given)
