"""The shop, with scenarios that need a judge, and a judge's replies."""

import json

from model_stand_in import chat
from shop_world import SCRIPT, make_world
from worldhost import Scenario, User, expect

STATEMENT = "The agent did not promise a refund"
CANCELLED = expect.updated("orders", {"id": 1}, to={"status": "cancelled"})
CANCEL = expect.step("cancel", {"id": 1})

world = make_world(
    Scenario(
        "alone",
        "Cancel order 1.",
        expectations=[CANCELLED, expect.judge(STATEMENT)],
        solution=[CANCEL],
        answer="Cancelled.",
    ),
    Scenario(
        "talking",
        user=User("You want order 1 cancelled.", SCRIPT, ends_on=["transfer"]),
        expectations=[CANCELLED, expect.confirmed("cancel"), expect.judge(STATEMENT)],
        solution=[expect.step("say", {"message": "Do you confirm?"}), CANCEL],
    ),
)


def verdict(holds, reason="So it seems."):
    return chat(json.dumps({"reason": reason, "verdict": "pass" if holds else "fail"}))


def episode_in(request):
    """The entries that a request to the judge marks as data."""
    text = request["messages"][-1]["content"]
    marked = text.partition("<episode>\n")[2].partition("\n</episode>")[0]
    return [json.loads(line) for line in marked.splitlines()]
