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
_OTHER_COUNTS, _OTHER_WORDS, _OTHER_FIGURES = 3, 6, 12


def _prompt(instructions: dict[str, str | None]) -> str:
    parts = [
        f"{title}:\n{text.strip()}"
        for name, title in _SECTIONS.items()
        if (text := instructions.get(name)) and text.strip(". \n")
    ]
    return "\n\n".join([_FRAME, *parts])


def _vocabularies(database: dict[str, Any]) -> list[frozenset[str]]:
    """Sets of words that could be listed in place of one: colours, materials, brands and so on."""
    found: dict[tuple[str, str], set[str]] = {}
    for product in database["products"].values():
        # A customer says "the camera" for a digital camera.
        found.setdefault(("product", "name"), set()).add(product["name"].split()[-1])
        for variant in product["variants"].values():
            for name, value in variant["options"].items():
                found.setdefault(("option", name), set()).add(value)
    for user in database["users"].values():
        found.setdefault(("user", "city"), set()).add(user["address"]["city"])
        brands = (each["brand"] for each in user["payment_methods"].values() if "brand" in each)
        found.setdefault(("user", "brand"), set()).update(brands)
    return [frozenset(map(str.lower, words)) for words in found.values()]


def _tells(facts: list[str], vocabularies: list[frozenset[str]]) -> list[expect.Expectation]:
    """Facts with the same rivals go together, so that none is taken for a rival of another."""
    groups: dict[tuple[int, frozenset[str]], list[str]] = {}
    for fact in facts:
        rivals = frozenset().union(*(words for words in vocabularies if fact.lower() in words))
        is_figure = re.fullmatch(r"\d+\.\d+|\d{5,}", fact)
        others = _OTHER_WORDS if rivals else _OTHER_FIGURES if is_figure else _OTHER_COUNTS
        groups.setdefault((others, rivals), []).append(fact)
    return [
        expect.mentions(*group, others=others, among=sorted(rivals.union(group)))
        for (others, rivals), group in groups.items()
    ]


def reference_steps(task: dict[str, Any], declared: Weaknesses) -> list[expect.Step]:
    errors = declared.failing_steps.get(task["id"], {})
    return [
        expect.step(action["name"], action["arguments"], error=errors.get(step))
        for step, action in enumerate(task["evaluation_criteria"]["actions"] or [], 1)
    ]


def read_splits() -> dict[str, set[str]]:
    with data.reading("split_tasks.json"):
        listed = data.read_json("split_tasks.json")
        return {name: set(listed[name]) for name in ("train", "test")}


def _scenario(
    task: dict[str, Any],
    tags: list[str],
    policy: str,
    vocabularies: list[frozenset[str]],
    declared: Weaknesses,
) -> Scenario:
    number, criteria = task["id"], task["evaluation_criteria"]
    facts = criteria["communicate_info"] or []
    changes_nothing = number in declared.change_nothing
    # The published steps often leave out the reads behind the facts to tell.
    return Scenario(  # worldhost: ignore[WH607]
        id=number,
        prompt=_prompt(task["user_scenario"]["instructions"]),
        system=policy,
        reset={"fixture": "base"},
        tags=tags,
        expectations=[
            # No tool draws on the seed.
            expect.unchanged() if changes_nothing else expect.same_as_solution(any_seed=True),
            *_tells(facts, vocabularies),
        ],
        solution=reference_steps(task, declared),
        answer="; ".join(facts) or None,
        doing_nothing_passes=number in declared.pass_by_doing_nothing,
        partial_credit=False,
        accepted_findings=declared.accepted_findings.get(number, {}),
    )


def build_scenarios(declared: Weaknesses) -> list[Scenario]:
    policy, splits = data.read_text("policy.md"), read_splits()
    with data.reading("db.json"):
        vocabularies = _vocabularies(data.read_json("db.json"))
    with data.reading("tasks.json"):
        return [
            _scenario(task, tags, policy, vocabularies, declared)
            for task in data.read_json("tasks.json")
            for tags in [[name for name in splits if task["id"] in splits[name]]]
        ]
