"""`/metrics`, in Prometheus's text format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from worldhost.server.site import Server
from worldhost.server.tally import CALL_SECONDS, Tally

_MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def _family(name: str, kind: str, text: str, samples: Iterable[tuple[str, float]]) -> str:
    """Each sample is what follows the name, such as labels, and the value."""
    lines = [f"# HELP worldhost_{name} {text}", f"# TYPE worldhost_{name} {kind}"]
    lines += [f"worldhost_{name}{suffix} {value}" for suffix, value in samples]
    return "\n".join(lines) + "\n"


def _single(name: str, text: str, value: int) -> str:
    return _family(name, "counter" if name.endswith("_total") else "gauge", text, [("", value)])


def _label(name: str, value: object) -> str:
    escaped = str(value).replace("\\", "\\\\").replace('"', '\\"')
    return f'{{{name}="{escaped}"}}'


def metrics_route(server: Server) -> Route:
    async def metrics(_: Request) -> Response:
        """The whole server's episodes, calls, errors and stuck tools, as text for Prometheus."""
        return _response(server._sessions.peers.tallies, server.capacity)

    return Route("/metrics", metrics)


def _response(tallies: Sequence[Tally], capacity: int) -> Response:
    """The sums over all workers."""

    def total(name: str) -> int:
        return sum(getattr(tally, name) for tally in tallies)

    errors: Counter[str] = Counter()
    for tally in tallies:
        errors.update(tally.errors_by_code)
    by_time = zip(*(tally.calls_by_time for tally in tallies), strict=True)
    up_to = list(accumulate(map(sum, by_time)))
    times: list[tuple[str, float]] = [
        ("_bucket" + _label("le", bound), count)
        for bound, count in zip((*CALL_SECONDS, "+Inf"), up_to, strict=True)
    ]
    times += [("_sum", total("call_seconds")), ("_count", up_to[-1])]
    by_code = [(_label("code", code), count) for code, count in sorted(errors.items())]
    by_worker = [(_label("worker", number), each.sessions) for number, each in enumerate(tallies)]
    families = [
        _single("episodes", "Live episodes.", total("live_episodes")),
        _single("episodes_started_total", "Resets, forks and resumes.", total("started_episodes")),
        _single("sessions", "Slots that are taken.", total("sessions")),
        _single("capacity", "Slots in all.", capacity),
        _single("calls_total", "Calls that were answered.", up_to[-1]),
        _family("call_errors_total", "counter", "Calls answered with an error.", by_code),
        _family("call_seconds", "histogram", "Time from a call's arrival to its answer.", times),
        _single("stuck_tools", "Tools that still run past their deadline.", total("stuck_tools")),
        _single("workers", "Worker processes.", len(tallies)),
        _single("worker_restarts_total", "Workers that were replaced.", total("restarts")),
        _family("worker_sessions", "gauge", "Slots that each worker has taken.", by_worker),
    ]
    return Response("".join(families), media_type=_MEDIA_TYPE)
