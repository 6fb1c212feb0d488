"""WH201 and WH203: world code that would not replay."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from worldhost.lint import Finding, Rule, Subject
from worldhost_lints.code import Source, code_of

_CLOCKS = {
    *(f"datetime.datetime.{name}" for name in ("now", "utcnow", "today")),
    "datetime.date.today",
    *(
        f"time.{name}{unit}"
        for name in ("time", "monotonic", "perf_counter", "clock_gettime")
        for unit in ("", "_ns")
    ),
}
# These read the clock only when called with so few arguments that no time is among them.
_CLOCKS_BY_DEFAULT = {
    **dict.fromkeys(("time.gmtime", "time.localtime", "time.ctime", "time.asctime"), 0),
    "time.strftime": 1,
}
_RANDOM_IDS = {f"uuid.uuid{version}" for version in (1, 4, 6, 7, 8)}
_ENTROPY = {"os.urandom", "os.getrandom"}


def no_wall_clock(subject: Subject) -> Iterator[Finding]:
    for source, node, meaning in code_of(subject).references():
        if source.is_under("middleware"):
            continue
        by_default = meaning in _CLOCKS_BY_DEFAULT
        if meaning in _CLOCKS or (
            by_default and _argument_count(source, node) == _CLOCKS_BY_DEFAULT[meaning]
        ):
            yield Finding(
                f"{meaning} reads the machine's clock",
                "use ctx.clock.now() or ctx.clock.iso()",
                source.path,
                node.lineno,
            )


def no_unseeded_randomness(subject: Subject) -> Iterator[Finding]:
    for source, node, meaning in code_of(subject).references():
        if cause := _why_unseeded(source, node, meaning):
            fix = "use ctx.ids.uuid()" if meaning in _RANDOM_IDS else "draw from ctx.ids.random"
            yield Finding(f"{meaning} {cause}", fix, source.path, node.lineno)


def _why_unseeded(source: Source, node: ast.expr, meaning: str) -> str | None:
    module, _, name = meaning.partition(".")
    if meaning == "random.Random":
        count = _argument_count(source, node)
        if count is None:
            return None
        if count:
            in_function = any(source.names.functions_around(node))
            return None if in_function else "made at import is shared by every instance"
    elif module in ("random", "secrets"):
        if not name or "." in name or name == "compare_digest":
            return None
    elif meaning not in _RANDOM_IDS | _ENTROPY:
        return None
    return "does not follow the instance's seed"


def _argument_count(source: Source, node: ast.expr) -> int | None:
    """How many arguments `node` is called with, or None where it is only named."""
    call = source.names.parents[node]
    if isinstance(call, ast.Call) and call.func is node:
        return len(call.args) + len(call.keywords)
    return None


RULES = [
    Rule(
        "WH201",
        "warning",
        "World code does not read the wall clock",
        no_wall_clock,
        "An instance has a clock of its own, which starts at its fixture's time. A time from the "
        "machine is out of step with every other row, and differs when the episode is replayed. "
        "Names are followed through aliases, and a function that is only handed on, as in "
        "default_factory=datetime.now, counts too. A module or folder named middleware is left "
        "alone, since timing a real call takes a real clock.",
    ),
    Rule(
        "WH203",
        "warning",
        "World code draws from the instance's seed",
        no_unseeded_randomness,
        "The same fixture and seed must give the same episode. random, secrets, os.urandom and "
        "uuid4 draw from the process or the system instead, so no two runs agree. ctx.ids.random "
        "is a random.Random seeded for the instance, and ctx.ids.uuid() makes ids. A "
        "random.Random(seed) made inside a function is no finding, nor is the type's name in an "
        "annotation.",
    ),
]
