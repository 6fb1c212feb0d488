"""Token counts, as each server reports them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from worldhost.models import Usage


def count(table: Any, *keys: str) -> int:
    """The number under `keys`, or 0. A reply with odd counts is still a reply."""
    for key in keys:
        table = table.get(key) if isinstance(table, Mapping) else None
    try:
        return max(0, int(table))
    except (TypeError, ValueError, OverflowError):
        return 0


def reconciled(usage: Usage, total: int) -> Usage:
    """Some gateways count reasoning beside the output. Only their `total` then has it all."""
    left_out = total - usage.input - usage.output
    if not total and usage.reasoning > usage.output:
        left_out = usage.reasoning
    if left_out <= 0:
        return usage
    return usage._replace(output=usage.output + left_out, reasoning=usage.reasoning or left_out)
