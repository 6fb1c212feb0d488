"""A world as the `environment_factory` of TRL's `GRPOTrainer`. Nothing here imports TRL.

TRL finds tools among a class's public functions, and has transformers build their schemas from
type hints and Google-style docstrings. So each world gets a class with those written for it.
"""

from __future__ import annotations

import functools
import inspect
import json
import operator
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal

from worldhost import HostError, RecordingError, World, WorldBug
from worldhost.recordings import how_to_end
from worldhost.users import HOW_TO_TALK, UserError
from worldhost_evals.task import Task, reply_text
from worldhost_evals.taskset import Names, TaskSet, UserChoice

__all__ = ["dataset_rows", "environment_factory"]

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "null": type(None)}
# What transformers would read as the docstring's own structure.
_MARKERS = re.compile(r"(Args|Returns|Raises|\((?i:choices)):")
_SAID_BY_HINT = {"type", "enum", "const", "description", "title"}


def dataset_rows(
    world: World | str, scenarios: Names = (), tags: Names = ()
) -> list[dict[str, Any]]:
    """A row for each scenario, for `datasets.Dataset.from_list`.

    The system prompt says to call `submit`, because TRL shows an environment no plain text. If a
    scenario's user writes the first message, the row's is empty, and `reset` supplies it.
    """
    return [
        {
            "scenario": each.id,
            "prompt": [
                {
                    "role": "system",
                    "content": _joined(each.system, _rules(bool(each.user), each.answer_schema)),
                },
                {"role": "user", "content": each.prompt},
            ],
        }
        for each in TaskSet(world, scenarios, tags).scenarios.values()
    ]


def environment_factory(
    world: World | str,
    scenarios: Names = (),
    tags: Names = (),
    *,
    record: bool = False,
    data_dir: Path | str | None = None,
    user: UserChoice = None,
) -> type[Any]:
    """A class whose methods are the world's tools and `submit`, and whose reward is the score.

    Scenarios with a user add `say`. `user` plays it: a function, "module:function", or a mapping
    such as `{"model": ..., "base_url": ...}`. By default, the config says who does.
    """
    tasks = TaskSet(world, scenarios, tags, record=record, data_dir=data_dir, user=user)
    tasks.check_user()
    methods = {tool["name"]: _method(tool) for tool in tasks.tools()}
    # TRL logs the reward under the class's name.
    return type(tasks.world.name, (_Environment,), methods | {"_tasks": tasks})


def _rules(has_user: bool, answer_schema: dict[str, Any] | None) -> str:
    return f"{HOW_TO_TALK} " * has_user + how_to_end(answer_schema)


def _joined(*paragraphs: str | None) -> str:
    return "\n\n".join(filter(None, paragraphs))


class _Environment:
    _tasks: ClassVar[TaskSet]
    _task: Task | None = None
    _resets = 0

    def reset(self, /, scenario: str | None = None, **row: Any) -> str | None:
        """Start the row's scenario. Returns the task, unless the row's prompt holds it."""
        if scenario is None:
            # The environments of a batch have been reset equally often, so they agree.
            names = list(self._tasks.scenarios)
            scenario = names[self._resets % len(names)]
        self._resets += 1
        self._release()
        self._task = task = self._tasks.start(scenario, label="trl")
        prompt = row.get("prompt") or ""
        texts = [prompt] if isinstance(prompt, str) else [each["content"] for each in prompt]
        if self._tasks.scenarios[scenario].prompt:
            if any(task.prompt in text for text in texts):
                return None
        elif any(HOW_TO_TALK in text for text in texts):
            return "\n\n" * bool(texts[-1]) + task.prompt if task.prompt else None
        ending = _rules(task.has_user, task.answer_schema)
        return "\n\n" * bool(texts[-1]) + _joined(task.system, task.prompt, ending)

    def get_reward(self) -> float | None:
        """The score. None, which TRL leaves out, if the grader, the host or the user failed."""
        task = self._started()
        try:
            task._episode.cut_off("the agent stopped before it had ended")
            return task._finish().score
        except (HostError, RecordingError, UserError):
            return None

    def _started(self) -> Task:
        if self._task is None:
            raise WorldBug("this environment has no episode; call reset() first")
        return self._task

    def _release(self) -> None:
        if self._task is not None:
            self._task._episode.close()
            self._task = None

    # TRL pools environments and never closes one.
    __del__ = _release


def _method(tool: Mapping[str, Any]) -> Callable[..., str]:
    name, schema = tool["name"], tool["input_schema"]
    if name in ("reset", "get_reward") or name.startswith("_"):
        raise WorldBug(f"TRL does not take '{name}' for a tool; rename it")

    def method(self: _Environment, /, **arguments: Any) -> str:
        # Text, because TRL reads a list as content blocks and prints a dict as Python.
        outcome = self._started().attempt(name, arguments)
        return reply_text(outcome.result_json, outcome.error)

    properties, required = schema.get("properties", {}), schema.get("required", ())
    hints = {key: _hint(value) for key, value in properties.items()}
    Parameter = inspect.Parameter
    try:
        parameters = [Parameter("self", Parameter.POSITIONAL_ONLY)] + [
            Parameter(
                key,
                Parameter.KEYWORD_ONLY,
                default=Parameter.empty if key in required else properties[key].get("default"),
                annotation=hint,
            )
            for key, hint in hints.items()
        ]
        vars(method)["__signature__"] = inspect.Signature(parameters)
    except ValueError as error:
        raise WorldBug(f"TRL cannot describe tool '{name}': {error}; rename it") from None
    method.__name__ = method.__qualname__ = name
    method.__annotations__ = hints
    lines = [f"    {key}: {_plain(_describe(key, value))}" for key, value in properties.items()]
    method.__doc__ = _joined(
        _MARKERS.sub(r"\1 -", tool["description"] or name),
        "\n".join(["Args:", *lines]) if lines else None,
    )
    return method


def _plain(text: str) -> str:
    return _MARKERS.sub(r"\1 -", " ".join(text.split()))


def _hint(schema: Any) -> Any:
    """The nearest type that transformers can turn back into a schema."""
    if not isinstance(schema, dict):
        return Any
    choices = [schema["const"]] if "const" in schema else schema.get("enum")
    if choices and all(type(each) in _TYPES.values() for each in choices):
        return Literal[tuple(choices)]
    kind = schema.get("type")
    branches = [schema | {"type": each} for each in kind] if isinstance(kind, list) else None
    if branches := branches or schema.get("anyOf") or schema.get("oneOf"):
        hints = [_hint(each) for each in branches]
        return Any if Any in hints else functools.reduce(operator.or_, hints)
    if kind == "array":
        return list[_hint(schema.get("items"))]  # type: ignore[misc]
    return dict if kind == "object" else _TYPES.get(str(kind), Any)


def _describe(name: str, schema: Mapping[str, Any]) -> str:
    """The description, then whatever a type hint cannot say, such as bounds and nested fields."""
    branches = [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]
    if len(branches) == 1:
        schema = branches[0] | {key: value for key, value in schema.items() if key != "anyOf"}
    rest = {k: v for k, v in schema.items() if k not in _SAID_BY_HINT and v not in (None, "")}
    text = schema.get("description") or name.replace("_", " ")
    return f"{text} {json.dumps(rest, ensure_ascii=False)}" if rest else text
