"""A world with partial credit, and agents whose runs differ in passes, scores and errors."""

import worldhost
from worldhost import Ctx, Scenario, expect

DESK = "run_desk:world"
HEBREW = "ENG-12 סגור עכשיו אבל ENG-13 עדיין פתוח"

world = worldhost.World("lamps", "1", "CREATE TABLE lit (n INTEGER PRIMARY KEY) STRICT;")


@world.tool
def light(ctx: Ctx, n: int) -> None:
    """Light a lamp."""
    ctx.db.execute("INSERT INTO lit VALUES (?)", n)


for name, lamps in {"one": [1], "both": [1, 2]}.items():
    world.add_scenario(
        Scenario(
            name,
            f"Light {lamps}.",
            expectations=[expect.inserted("lit", {"n": n}) for n in lamps],
            solution=[expect.step("light", {"n": n}) for n in lamps],
        )
    )


def idle(task):
    if task.id == "one":
        task.call("light", n=1)


def halfway(task):
    task.call("light", n=1)


def uneven(task):
    parts = [{"type": "text", "text": HEBREW}, {"type": "text", "text": "gpj\u202e.exe"}]
    task.add_message({"role": "assistant", "content": parts})
    task.call("light", n=1)
    if task.id == "one" and task.trial > 1:
        raise KeyError("the fuse blew")
    if task.id == "both" and task.trial > 1:
        task.call("light", n=2)


def restless(task):
    while True:
        task.attempt("light", {"n": 2})


def interrupted(task):
    raise KeyboardInterrupt
