"""A stand-in for scenarios that could not be made, so that a world's other scenarios still load."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from worldhost.scenario.scenario import Scenario


@dataclass(frozen=True, eq=False)
class UnmadeScenarios(Scenario):
    """Takes the place of the scenarios `ID-...`, which could not be made for this `reason`.

    It is listed and selected like any scenario, so that a run which wanted them reports an error
    and does not go ahead without them.
    """

    reason: str = field(default="", kw_only=True)


def why_unmade(id: str, scenarios: Iterable[Scenario]) -> str | None:
    """The error for a missing `id`, if a stand-in among `scenarios` has taken its place."""
    for each in scenarios:
        if isinstance(each, UnmadeScenarios) and id.startswith(f"{each.id}-"):
            return f"the scenarios '{each.id}-...' could not be made: {each.reason}"
    return None
