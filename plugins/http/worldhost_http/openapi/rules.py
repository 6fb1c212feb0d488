"""WH710 to WH712: `worldhost check --openapi FILE`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from worldhost import WorldBug, hookimpl
from worldhost.lint import Finding, Rule, Subject
from worldhost_http.services import routes

if TYPE_CHECKING:
    from worldhost_http.openapi.comparison import Comparison


def _comparison(subject: Subject) -> Comparison | Finding | None:
    """None if there is nothing to compare, and a finding if the file cannot be used."""
    if subject.openapi is None:
        return None
    from worldhost_http.openapi.comparison import compare

    try:
        routes(subject.world)
    except WorldBug:
        # WH504 or WH703 reports it.
        return None
    try:
        return compare(subject.world, subject.openapi, subject)
    except WorldBug as error:
        return Finding(str(error), "pass --openapi a description that can be read")


def responses_fit(subject: Subject) -> Iterator[Finding]:
    found = _comparison(subject)
    if isinstance(found, Finding):
        yield found
    elif found is not None:
        yield from found.response_findings()


def routes_fit(subject: Subject) -> Iterator[Finding]:
    found = _comparison(subject)
    if not isinstance(found, Finding | None):
        yield from found.route_findings()


def all_is_compared(subject: Subject) -> Iterator[Finding]:
    found = _comparison(subject)
    if not isinstance(found, Finding | None):
        yield from found.coverage_findings()


@hookimpl
def worldhost_lint_rules() -> list[Rule]:
    return [
        Rule(
            "WH710",
            "error",
            "Responses fit the API description",
            responses_fit,
            "With --openapi, each scenario's solution is played, and each call to a routed tool is "
            "turned into its HTTP response and compared with the described schema. A real SDK may "
            "fail on a field that is missing or has another type.",
        ),
        Rule(
            "WH711",
            "warning",
            "Routes fit the API description",
            routes_fit,
            "With --openapi, a route is reported if none of its methods is described, if its "
            "status is not, if it would refuse a described parameter or drop a required one, or if "
            "it requires one that is not described.",
        ),
        Rule(
            "WH712",
            "warning",
            "The whole API description is compared",
            all_is_compared,
            "With --openapi, this lists the operations that have no route, and those that no "
            "solution calls. Nothing is known about their responses.",
        ),
    ]
