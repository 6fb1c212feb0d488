"""What a failing test shows of its instances: their calls and the rows that those changed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from worldhost import Instance
from worldhost.command import format_change, printable

_SHOWN = 50
_WIDTH = 300


def sections(variables: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """A title and a text for each instance among a test's fixtures and local variables."""
    seen = set()
    for name, value in variables.items():
        if type(value) is Instance and id(value) not in seen:
            seen.add(id(value))
            yield f"worldhost: {name}", "\n".join(_describe(value))


def _describe(instance: Instance) -> Iterator[str]:
    calls, changes = instance.call_log(), instance.diff()
    start = f"fixture '{instance.fixture}'" if instance.fixture else "a blank instance"
    yield f"{instance.world.name}, from {start}"
    yield f"calls ({len(calls)}{f', the last {_SHOWN} shown' if len(calls) > _SHOWN else ''}):"
    for number, call in list(enumerate(calls))[-_SHOWN:]:
        arguments = ", ".join(f"{name}={value!r}" for name, value in call.arguments.items())
        outcome = "" if call.error is None else f" -> error: {printable(call.error, _WIDTH)}"
        yield f"  {number}. {call.tool}({printable(arguments, _WIDTH)}){outcome}"
    cut = f", the first {_SHOWN} shown" if len(changes) > _SHOWN else ""
    yield f"changed rows ({len(changes)}{cut}):"
    for record in changes[:_SHOWN]:
        yield f"  {printable(format_change(record.to_dict()), _WIDTH)}"
