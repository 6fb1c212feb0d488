"""How an episode is put to a model. Exports and trainers share this, so that they agree."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterable, Mapping
from typing import Any

from worldhost.names import SAY

# For the system prompt, wherever a model's plain reply does not reach the episode.
HOW_TO_END = "When you have finished, call submit, with your answer if one is asked for."
HOW_TO_TALK = (
    "The user reads only what you pass to say, which returns their reply. "
    "Go on until the conversation has ended."
)
SUBMIT = "submit"
_FREE_TEXT = "Your final answer or reply. Leave it empty if the task asks for none."


def how_to_end(answer_schema: dict[str, Any] | None = None) -> str:
    """`HOW_TO_END`, followed by the schema of the answer if the scenario has an `answer_type`.

    A trainer has one `submit` for all its scenarios, so only the prompt can say which type is due.
    """
    if answer_schema is None:
        return HOW_TO_END
    schema = json.dumps(inline_references(answer_schema), ensure_ascii=False)
    return f"{HOW_TO_END} The answer must fit this JSON schema: {schema}"


def submit_tool(answer_schemas: Iterable[dict[str, Any] | None] = ()) -> dict[str, Any]:
    """The `submit` tool of an episode with a scenario, in the form of `World.list_tools`.

    `answer_schemas` has the `answer_schema` of each scenario that it is for. If they differ, the
    tool takes an answer of any of them.
    """
    distinct = list({json.dumps(each): each for each in answer_schemas}.values())
    typed = [each for each in distinct if each is not None]
    schema: dict[str, Any] = {"additionalProperties": False}
    answer: dict[str, Any]
    if not typed:
        answer = {"type": "string", "default": "", "description": _FREE_TEXT}
    elif len(distinct) == 1:
        answer = {"description": "Your final answer."} | copy.deepcopy(typed[0])
        if "$defs" in answer:
            schema["$defs"] = answer.pop("$defs")
    else:
        choices = [inline_references(each or {"type": "string"}) for each in distinct]
        answer = {"anyOf": choices, "description": "Your final answer, as the task asks for it."}
    schema |= {"properties": {"answer": answer}, "type": "object"}
    if typed and None not in distinct:
        schema["required"] = ["answer"]
    description = "End the task. Call this once, when you have finished."
    return {"name": SUBMIT, "description": description, "input_schema": schema}


def say_tool() -> dict[str, Any]:
    """The `say` tool of an episode whose scenario has a user, in the form of `World.list_tools`."""
    message = {"type": "string", "description": "What to tell or ask the user."}
    schema = {
        "additionalProperties": False,
        "properties": {"message": message},
        "required": ["message"],
        "type": "object",
    }
    description = "Send the user a message, and get their reply. They see nothing else that you do."
    return {"name": SAY, "description": description, "input_schema": schema}


def inline_references(schema: dict[str, Any]) -> dict[str, Any]:
    """A copy of a tool's JSON schema with each `$ref` written out, and without `$defs`.

    Many trainers and chat templates look only at `properties`. Where a type holds itself, the
    inner one is left open; the world still checks it in full.
    """
    inlined: dict[str, Any] = _inlined(schema, schema.get("$defs", {}), ())
    return inlined


def _inlined(schema: Any, definitions: Mapping[str, Any], within: tuple[str, ...]) -> Any:
    if isinstance(schema, list):
        return [_inlined(each, definitions, within) for each in schema]
    if not isinstance(schema, dict):
        return schema
    rest = {key: value for key, value in schema.items() if key not in ("$defs", "$ref")}
    if not isinstance(schema.get("$ref"), str):
        return {key: _inlined(value, definitions, within) for key, value in rest.items()}
    name = schema["$ref"].rpartition("/")[2]
    target = {} if name in within else definitions.get(name, {})
    return _inlined(target | rest, definitions, (*within, name))
