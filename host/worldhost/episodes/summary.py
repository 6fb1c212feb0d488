"""The facts that tell one episode from another in a listing."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def episode_summary(header: Mapping[str, Any]) -> dict[str, Any]:
    """The `world`, `fixture`, `seed`, `scenario`, `model`, `label` and `forked_from` of an episode.

    `header` is that of an `Episode` or a `Recording`. A fact that does not apply is None.
    """
    return {
        "world": header["world"]["name"],
        "fixture": header["options"]["fixture"],
        "seed": header["options"]["seed"],
        "scenario": header["scenario"] and header["scenario"]["id"],
        "model": header["metadata"].get("model"),
        "label": header["metadata"].get("label"),
        "forked_from": header["forked_from"],
    }
