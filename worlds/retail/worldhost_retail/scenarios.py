"""A scenario for each of the original's tasks."""

from __future__ import annotations

import re
from typing import Any

from worldhost import Scenario, expect
from worldhost_retail import data
from worldhost_retail.weaknesses import Weaknesses

_FRAME = """\
You are serving the customer described below. The description is addressed to the customer, who \
cannot reply: take it as what they would say and choose at each point, and as their yes to the \
actions that they want. Do what the policy allows of it. Then give, as your final answer, your \
message to the customer, with everything that they asked to know."""
_SECTIONS = {
    "reason_for_call": "Why the customer is in touch",
    "known_info": "What the customer knows",
    "unknown_info": "What the customer does not know",
    "task_instructions": "How the customer behaves",
}
# A message may well quote a dozen prices or item ids, but a count is easily guessed.
_OTHER_COUNTS, _OTHER_FIGURES = 3, 12


def _prompt(instructions: dict[str, str | None]) -> str:
    parts = [
        f"{title}:\n{text.strip()}"
        for name, title in _SECTIONS.items()
        if (text := instructions.get(name)) and text.strip(". \n")
    ]
    return "\n\n".join([_FRAME, *parts])


def _tells(fact: str) -> expect.Expectation:
    is_count = re.fullmatch(r"\d{1,4}", fact)
    return expect.mentions(fact, others=_OTHER_COUNTS if is_count else _OTHER_FIGURES)


def _scenario(task: dict[str, Any], tags: list[str], policy: str, declared: Weaknesses) -> Scenario:
    number, criteria = task["id"], task["evaluation_criteria"]
    facts, errors = criteria["communicate_info"] or [], declared.failing_steps.get(number, {})
    changes_nothing = number in declared.change_nothing
    return Scenario(
        id=number,
        prompt=_prompt(task["user_scenario"]["instructions"]),
        system=policy,
        reset={"fixture": "base"},
        tags=tags,
        expectations=[
            expect.unchanged() if changes_nothing else expect.same_as_solution(),
            *map(_tells, facts),
        ],
        solution=[
            expect.step(action["name"], action["arguments"], error=errors.get(step))
            for step, action in enumerate(criteria["actions"] or [], 1)
        ],
        answer="; ".join(facts) or None,
        doing_nothing_passes=number in declared.pass_by_doing_nothing,
        partial_credit=False,
    )


def build_scenarios(declared: Weaknesses) -> list[Scenario]:
    policy = data.read_text("policy.md")
    with data.reading("split_tasks.json"):
        listed = data.read_json("split_tasks.json")
        splits = {name: set(listed[name]) for name in ("train", "test")}
    with data.reading("tasks.json"):
        return [
            _scenario(
                task, [name for name in splits if task["id"] in splits[name]], policy, declared
            )
            for task in data.read_json("tasks.json")
        ]
