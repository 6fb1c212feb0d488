"""Reading the function calls in a YAML file: expectations, matchers, steps and results.

`name: arguments` calls the function that some plugin offers under that name. How the arguments are
read follows from the function's signature, so bundled functions need no special cases.
"""

from __future__ import annotations

import inspect
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from inspect import Parameter
from typing import Any

from worldhost import WorldBug, did_you_mean
from worldhost.hooks import gather
from worldhost.scenarios import Event, Expectation, Result, Step, describe_failure
from worldhost_grading.matching import Matcher
from worldhost_grading.row_values import Filler, fill_pattern, fill_sql
from worldhost_grading.values import show
from worldhost_grading.yaml_text import YamlError, YamlNode

_MAY_BE_A_MAPPING = re.compile(r"\b(Any|object|Mapping|dict|Expectation)\b")
# The arguments that are code, by function and parameter, and how a row's values go into each.
_CODE: dict[tuple[str, str], Filler] = {
    ("sql", "query"): fill_sql,
    ("answer", "among"): fill_sql,
    ("mentions", "among"): fill_sql,
    ("said", "among"): fill_sql,
    ("$matches", "pattern"): fill_pattern,
}


@contextmanager
def reported_at(node: YamlNode) -> Iterator[None]:
    """Give any `WorldBug` from the block the line of `node`, unless it has a line already."""
    try:
        yield
    except YamlError:
        raise
    except WorldBug as error:
        raise node.error(str(error)) from None


class _Reader(ABC):
    """Reads data and calls. In data, a mapping whose one key is in `dollar_names` is a call."""

    dollar_names: Sequence[str] = ()

    @abstractmethod
    def call_named(self, name: str, given: YamlNode | None) -> Any:
        """Call the function that has this name, with the arguments in `given`."""

    def data(self, node: YamlNode) -> Any:
        if node.is_list:
            return [self.data(item) for item in node.items("a list")]
        if not node.is_mapping:
            return node.scalar()
        entries = node.entries("a mapping")
        for name, given in entries.items():
            if name in self.dollar_names and len(entries) == 1:
                return self.call_named(name, given)
            if name in self.dollar_names:
                raise given.error(f"{name} must be the only key of its mapping; see $all_of")
            if name.startswith("$") and not name.startswith("$$"):
                hint = did_you_mean(name, self.dollar_names)
                hint = hint or f" For a key that starts with $, write ${name}."
                raise given.error(f"{name} means nothing here.{hint}{self.broken_plugins()}")
        return {
            name[1:] if name.startswith("$$") else name: self.data(given)
            for name, given in entries.items()
        }

    def broken_plugins(self) -> str:
        """What to add to the error for an unknown name."""
        return ""

    def argument(self, parameter: Parameter | None, node: YamlNode) -> Any:
        """The value that `node` gives for `parameter`."""
        return self.data(node)

    def call(self, function: Callable[..., Any], name: str, given: YamlNode | None) -> Any:
        signature = inspect.signature(function)
        ordered, named = self._arguments(signature.parameters, name, given)
        try:
            signature.bind(*ordered, **named)
        except TypeError as error:
            takes = ", ".join(signature.parameters) or "no arguments"
            raise WorldBug(f"{name}: {error}; it takes {takes}") from None
        try:
            return function(*ordered, **named)
        except (WorldBug, RecursionError):
            raise
        except Exception as error:
            raise WorldBug(f"{name} raised {describe_failure(error)}") from error

    def _arguments(
        self, parameters: Mapping[str, Parameter], name: str, given: YamlNode | None
    ) -> tuple[list[Any], dict[str, Any]]:
        """A mapping gives arguments by name, a list several in order, and a scalar the first."""
        if given is None or (not parameters and read_data(given) in (True, {}, None)):
            return [], {}
        listed = list(parameters.values())
        star = next((each for each in listed if each.kind is each.VAR_POSITIONAL), None)
        if given.is_mapping and not _takes_a_whole_mapping(listed) and not _is_dollar_call(given):
            takes_any_name = any(each.kind is each.VAR_KEYWORD for each in listed)
            entries = given.entries(name, None if takes_any_name else tuple(parameters))
            ordered = []
            if star and star.name in entries:
                # What comes before `*args` can then only be passed by position.
                for each in listed[: listed.index(star)]:
                    if each.name not in entries:
                        raise given.error(f"{name} needs '{each.name}' to go with '{star.name}'")
                    ordered.append(self.argument(each, entries.pop(each.name)))
                items = entries.pop(star.name).items(star.name)
                ordered += [self.argument(star, item) for item in items]
            return ordered, {
                key: self.argument(parameters.get(key), _as_argument(name, key, node))
                for key, node in entries.items()
            }
        positional = [each for each in listed if each.kind <= Parameter.POSITIONAL_OR_KEYWORD]
        required = [each for each in positional if each.default is each.empty]
        if given.is_list and (star or len(required) > 1):
            items = given.items(name)
            for at, each in enumerate(positional[: len(items)]):
                items[at] = _as_argument(name, each.name, items[at])
            return [
                self.argument(positional[at] if at < len(positional) else star, item)
                for at, item in enumerate(items)
            ], {}
        first = listed[0] if listed else None
        given = _as_argument(name, first.name, given) if first else given
        if _annotation(first) == "str" and not given.is_mapping:
            return [given.text(name)], {}
        return [self.argument(first, given)], {}


def _as_argument(function: str, parameter: str, node: YamlNode) -> YamlNode:
    fill = _CODE.get((function, parameter))
    return node.filled_by(fill) if fill else node


def _annotation(parameter: Parameter | None) -> str:
    """The annotation as text, whether or not its module postpones annotations."""
    if parameter is None or parameter.annotation is parameter.empty:
        return ""
    annotation = parameter.annotation
    return annotation.__name__ if isinstance(annotation, type) else str(annotation)


def _takes_a_whole_mapping(parameters: Sequence[Parameter]) -> bool:
    """Whether a mapping is the one argument itself, as in `$has: {a: 1}`."""
    return (
        len(parameters) == 1
        and parameters[0].kind <= Parameter.POSITIONAL_OR_KEYWORD
        and not _annotation(parameters[0]).startswith(("list", "tuple", "Sequence"))
        and _MAY_BE_A_MAPPING.search(_annotation(parameters[0])) is not None
    )


def _is_dollar_call(node: YamlNode) -> bool:
    return any(name.startswith("$") for name in node.entries("a mapping"))


class _SolutionReader(_Reader):
    dollar_names = ("$result",)

    def call_named(self, name: str, given: YamlNode | None) -> Any:
        return self.call(Result, name, given)


class Vocabulary(_Reader):
    """Reads expectations, with the kinds of expectation and matcher that plugins offer now."""

    def __init__(self) -> None:
        self._offered = gather("expectations")
        names = self._offered.names()
        self.dollar_names = [name for name in names if name.startswith("$")]
        self._expectation_names = [name for name in names if not name.startswith("$")]
        self._functions: dict[str, Callable[..., Any]] = {}

    def broken_plugins(self) -> str:
        return "".join(f" Perhaps it is in this one: {e}" for e in self._offered.broken.values())

    def call_named(self, name: str, given: YamlNode | None) -> Any:
        if name not in self._functions:
            self._functions[name] = self._offered.find(name)
        if not callable(self._functions[name]):
            raise WorldBug(f"the plugin that offers {name} must give a function or a class for it")
        made = self.call(self._functions[name], name, given)
        kind = Matcher if name.startswith("$") else Expectation
        if not isinstance(made, kind):
            raise WorldBug(f"{name} returned {show(made)}; it must return expect.{kind.__name__}")
        return made

    def argument(self, parameter: Parameter | None, node: YamlNode) -> Any:
        annotation = _annotation(parameter)
        if not re.search(r"\bExpectation\b", annotation):
            return self.data(node)
        if node.is_list:
            return [self.argument(parameter, item) for item in node.items("a list")]
        if not node.is_mapping and re.search(r"\bstr\b", annotation):
            return node.text("an argument")
        return self.expectation(node)

    def expectation(self, node: YamlNode) -> Any:
        """The expectation that `node` describes: a bare name, or a name with its arguments."""
        entries: Mapping[str, YamlNode | None]
        entries = node.entries("it") if node.is_mapping else {node.text("an expectation"): None}
        if len(entries) != 1:
            raise node.error("an expectation is one name, with its arguments indented beneath it")
        ((name, given),) = entries.items()
        known = self._expectation_names
        if name not in known:
            hint = did_you_mean(name, known) or f" There are {', '.join(known)}."
            raise node.error(f"'{name}' is not an expectation.{hint}{self.broken_plugins()}")
        with reported_at(node):
            return self.call_named(name, given)


class _EventReader(_SolutionReader):
    """Reads an event: its `on` may be an expectation, and its arguments may hold `$result`."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    def argument(self, parameter: Parameter | None, node: YamlNode) -> Any:
        if parameter is not None and parameter.name == "on":
            return self._vocabulary.argument(parameter, node)
        return self.data(node)


def read_event(node: YamlNode, vocabulary: Vocabulary) -> Any:
    """One event of a scenario."""
    with reported_at(node):
        return _EventReader(vocabulary).call(Event, "an event", node)


def read_data(node: YamlNode) -> Any:
    """Plain data, in which `$` means nothing special."""
    if node.is_list:
        return [read_data(item) for item in node.items("a list")]
    if node.is_mapping:
        return {name: read_data(given) for name, given in node.entries("a mapping").items()}
    return node.scalar()


def read_answer(node: YamlNode) -> Any:
    """A solution's answer: data in which `$result` may stand for a value."""
    return _SolutionReader().data(node)


def read_step(node: YamlNode) -> Any:
    """One step of a solution."""
    with reported_at(node):
        return _SolutionReader().call(Step, "a step", node)
