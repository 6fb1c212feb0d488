"""`seahaven.helpers`: worldhost's SQL tools, adapted to Seahaven's `ctx`."""

from __future__ import annotations

from typing import Any

import worldhost
from worldhost import helpers
from worldhost_seahaven.tool import Tool


def _adapted(tool: worldhost.Tool) -> worldhost.Tool:
    return Tool.from_function(
        tool.fn, name=tool.name, description=tool.description, read_only=tool.read_only
    )


def run_sql(**options: Any) -> worldhost.Tool:
    return _adapted(helpers.run_sql(**options))


def describe_schema(**options: Any) -> worldhost.Tool:
    return _adapted(helpers.describe_schema(**options))
