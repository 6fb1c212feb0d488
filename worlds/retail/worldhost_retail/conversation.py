"""`retail/conversation`: the same shop, with a customer to talk to and the original's reward."""

from __future__ import annotations

import re
from textwrap import indent
from typing import Any

import worldhost_retail
from worldhost import Scenario, User, UserReply, expect
from worldhost_retail import changes, data
from worldhost_retail.scenarios import read_splits, reference_steps
from worldhost_retail.weaknesses import KNOWN

_HEADINGS = {
    "reason_for_call": "Reason for call",
    "known_info": "Known info",
    "unknown_info": "Unknown info",
    "task_instructions": "Task instructions",
}
# It knows nothing of the task, and serves to try an agent or a harness with no model.
_SCRIPT = (
    "Hello, I need some help with my shopping.",
    UserReply("Yes.", when=re.compile(r"(?i)\b(confirm|proceed)\b"), agrees=True, repeat=True),
)
_WRITERS = frozenset(tool.__name__ for tool in changes.TOOLS)


def _instructions(user_scenario: dict[str, Any]) -> str:
    """The task's `user_scenario`, laid out as the original gives it to its customer."""

    def section(heading: str, text: str) -> str:
        return heading + ":\n" + indent(text, "\t")

    given = user_scenario["instructions"]
    parts = [f"Domain: {given['domain']}"]
    parts += [section(title, given[name]) for name, title in _HEADINGS.items() if given.get(name)]
    persona = [section("Persona", user_scenario["persona"])] if user_scenario.get("persona") else []
    return "\n".join([*persona, section("Instructions", "\n".join(parts))])


def _solution(task: dict[str, Any]) -> list[expect.Step]:
    """The reference actions, with a question before each change and the facts at the end."""
    steps = []
    for step in reference_steps(task, KNOWN):
        if step.tool in _WRITERS:
            steps.append(expect.step("say", {"message": "Do you confirm?"}))
        steps.append(step)
    facts = task["evaluation_criteria"]["communicate_info"] or ["That is all done."]
    return [*steps, expect.step("say", {"message": "; ".join(facts)})]


def _scenario(task: dict[str, Any], tags: list[str], policy: str, guidelines: str) -> Scenario:
    criteria = task["evaluation_criteria"]
    assertions = criteria["nl_assertions"] if "NL_ASSERTION" in criteria["reward_basis"] else None
    changes_nothing = task["id"] in KNOWN.change_nothing
    database = (
        expect.unchanged()
        if changes_nothing
        else expect.same_as_solution(exact=True, any_seed=True)
    )
    return Scenario(
        id=task["id"],
        system=policy,
        user=User(
            _instructions(task["user_scenario"]),
            _SCRIPT,
            guidelines=guidelines,
            greeting="Hi! How can I help you today?",
            stop=["###STOP###", "###TRANSFER###", "###OUT-OF-SCOPE###"],
            max_steps=200,
            max_errors=10,
        ),
        reset={"fixture": "base"},
        tags=tags,
        expectations=[database, *map(expect.judge, assertions or ())],
        solution=_solution(task),
        doing_nothing_passes=changes_nothing and not assertions,
        partial_credit=False,
    )


def build_scenarios() -> list[Scenario]:
    policy, splits = data.read_text("policy.md"), read_splits()
    guidelines = data.read_text("simulation_guidelines.md").strip()
    with data.reading("tasks.json"):
        return [
            _scenario(task, tags, policy, guidelines)
            for task in data.read_json("tasks.json")
            for tags in [[name for name in splits if task["id"] in splits[name]]]
        ]


world = worldhost_retail.world.without_scenarios()
world.add_scenarios(build_scenarios)
