"""A scenario for each of the original's tasks."""

from __future__ import annotations

import re
from typing import Any

from worldhost import Scenario, User, UserReply, expect
from worldhost_airline import changes, data
from worldhost_airline.weaknesses import Weaknesses

_WRITERS = frozenset(tool.__name__ for tool in changes.TOOLS)
_TRANSFER = "transfer_to_human_agents"
_ORDER_MATTERS = {"reordered": "the original compares the payment history in order"}
# It knows nothing of the task, and serves to try an agent or a harness with no model.
_SCRIPT = (
    "Hello, I need some help with my travel.",
    UserReply("Yes.", when=re.compile(r"(?i)\b(confirm|proceed)\b"), agrees=True, repeat=True),
)


def _scenario(task: dict[str, Any], policy: str, declared: Weaknesses) -> Scenario:
    number, outputs = str(task["id"]), task["outputs"]
    steps = [expect.step(action["name"], action["kwargs"]) for action in task["actions"]]
    if any(step.tool in _WRITERS for step in steps):
        # No tool draws on the seed.
        expectations = [expect.same_as_solution(exact=True, any_seed=True)]
    else:
        expectations = [expect.unchanged()]
    if outputs:
        expectations.append(expect.said(*outputs, substring=True))
        steps.append(expect.step("say", {"message": "; ".join(outputs)}))
    is_idle = number in declared.pass_by_doing_nothing
    return Scenario(
        id=number,
        system=policy,
        user=User(task["instruction"], _SCRIPT, ends_on=[_TRANSFER]),
        reset={"fixture": "base"},
        tags=["idle" if is_idle else "active"],
        expectations=expectations,
        # Nothing can follow the transfer, which ends the conversation.
        solution=sorted(steps, key=lambda step: step.tool == _TRANSFER),
        doing_nothing_passes=is_idle,
        partial_credit=False,
        accepted_findings=_ORDER_MATTERS if number in declared.depend_on_order else {},
    )


def build_scenarios(declared: Weaknesses) -> list[Scenario]:
    policy = data.read_policy()
    with data.reading("tasks.json", "gpt-4o-airline.json") as path:
        return [_scenario(task, policy, declared) for task in data.read_tasks(path)]
