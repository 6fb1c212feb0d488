"""The hook by which plugins name kinds of expectation and matcher for scenario files."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from worldhost.hooks import hookspec


@hookspec("expectations", noun="kind of expectation")
def worldhost_expectations() -> Mapping[str, Callable[..., Any]] | None:
    """Functions or classes, by the names that scenario files call them.

    One whose name starts with `$` makes a `Matcher`. Any other makes an `Expectation`.
    """
