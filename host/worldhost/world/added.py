"""`AddedWorld`: one `add_world` line, and what can be checked of it alone."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from worldhost.errors import WorldBug, did_you_mean
from worldhost.names import TOOL_NAME, TOOL_NAME_RULE

if TYPE_CHECKING:
    from worldhost.instance.world import World

_NAME = re.compile(r"(?!main$|temp$|.*__)[a-z][a-z0-9_]*")


@dataclass(frozen=True, slots=True, eq=False)
class AddedWorld:
    """The arguments of one `add_world` call, as `World.added_worlds` lists them."""

    world: World
    name: str
    store: str | None
    tool_prefix: str
    tool_allow_list: tuple[str, ...] | None
    tool_block_list: tuple[str, ...] | None
    startup: Mapping[str, Any]
    # The file and line of the `add_world` call.
    origin: tuple[str, int]

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not _NAME.fullmatch(self.name):
            raise self.error(
                "that is not a node name; pass name= in lower case, with digits and single "
                "underscores, and not 'main' or 'temp'"
            )
        if self.store is not None and not (isinstance(self.store, str) and self.store.strip()):
            raise self.error("store= must name a scope, such as 'eu'; leave it out to share")
        if self.tool_prefix and not TOOL_NAME.fullmatch(self.tool_prefix):
            raise self.error(
                f"tool_prefix={self.tool_prefix!r} makes invalid names; {TOOL_NAME_RULE}"
            )
        if self.tool_allow_list is not None and self.tool_block_list is not None:
            raise self.error("it has both an allow list and a block list; keep one")
        hooks = self.world._startup
        for keyword in self.startup:
            if not any(hook.accepts(keyword) for hook in hooks):
                known = [each for hook in hooks for each in hook.keywords]
                raise self.error(
                    f"no startup hook of '{self.world.name}' takes '{keyword}'; remove it."
                    + did_you_mean(keyword, known)
                )

    def lets_through(self, tool: str) -> bool:
        """Whether the allow or block list passes `tool`, named without the prefix."""
        if self.tool_allow_list is not None:
            return tool in self.tool_allow_list
        return tool not in (self.tool_block_list or ())

    @property
    def place(self) -> str:
        """This call and its file and line, for messages."""
        return f"add_world({self.name!r}) at {self.origin[0]}:{self.origin[1]}"

    def error(self, message: str) -> CompositionError:
        """An error that points at this call."""
        return CompositionError(f"{self.place}: {message}", self.origin)


class CompositionError(WorldBug):
    """A composition that cannot be sealed, because of the `add_world` at `path` and `line`."""

    def __init__(self, message: str, origin: tuple[str, int] = ("", 0)) -> None:
        super().__init__(message)
        self.path, self.line = origin


def tool_list(names: Iterable[str] | None, keyword: str) -> tuple[str, ...] | None:
    """`names` as a tuple. One text is refused, since it would be read as a list of letters."""
    if isinstance(names, str):
        raise WorldBug(f"{keyword} takes a list of names; write [{names!r}]")
    return None if names is None else tuple(names)
