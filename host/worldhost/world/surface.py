"""Which tools a world offers to an agent, and through which `add_world` lines.

The names in an allow list are looked up one by one, and the added world's tools are never listed.
So the cost follows the tools that reach the root, even where there are very many paths.
"""

from __future__ import annotations

from typing import NamedTuple

from worldhost.errors import did_you_mean
from worldhost.names import TOOL_NAME, TOOL_NAME_RULE
from worldhost.world.added import AddedWorld, CompositionError
from worldhost.world.declarations import Declarations
from worldhost.world.tool import Tool


class OfferedTool(NamedTuple):
    """A tool as some world offers it: under `name`, by way of the `add_world` lines `through`."""

    # The sort key: a world's own tools come first, then each added world's, in declared order.
    position: tuple[int, ...]
    name: str
    tool: Tool
    through: tuple[AddedWorld, ...]

    def passed_up(self, added: AddedWorld, place: int) -> OfferedTool:
        """This offer as the host sees it. `added` is the host's `add_world` line number `place`."""
        name = added.tool_prefix + self.name
        if not TOOL_NAME.fullmatch(name):
            raise added.error(f"the prefixed name '{name}' is invalid; {TOOL_NAME_RULE}")
        return OfferedTool((1, place, *self.position), name, self.tool, (added, *self.through))


def _clash(first: OfferedTool, second: OfferedTool) -> CompositionError:
    other = first.through[0].place if first.through else "the host itself"
    return second.through[0].error(
        f"it offers a tool named '{second.name}', and so does {other}; "
        "give one a tool_prefix, or leave the tool out with tool_block_list"
    )


class Surfaces:
    """Works out what each world offers, and remembers it for the length of one seal."""

    def __init__(self) -> None:
        self._own: dict[Declarations, dict[str, OfferedTool]] = {}
        self._listed: dict[Declarations, dict[str, OfferedTool]] = {}
        self._found: dict[tuple[Declarations, str], OfferedTool | None] = {}

    def _own_tools(self, world: Declarations) -> dict[str, OfferedTool]:
        if world not in self._own:
            self._own[world] = {
                name: OfferedTool((0, place), name, tool, ())
                for place, (name, tool) in enumerate(world.tools.items())
                if not tool.hidden
            }
        return self._own[world]

    def of(self, world: Declarations) -> dict[str, OfferedTool]:
        """All that `world` offers, by name. Raises `CompositionError` if two names clash."""
        if world not in self._listed:
            offers = dict(self._own_tools(world))
            for place, added in enumerate(world.added_worlds):
                for inner in self._let_through(added):
                    offer = inner.passed_up(added, place)
                    if offers.setdefault(offer.name, offer) is not offer:
                        raise _clash(offers[offer.name], offer)
            self._listed[world] = offers
        return self._listed[world]

    def _let_through(self, added: AddedWorld) -> list[OfferedTool]:
        if added.tool_allow_list is None:
            return [each for each in self.of(added.world).values() if added.lets_through(each.name)]
        found = (self._find(added.world, name) for name in set(added.tool_allow_list))
        return sorted(filter(None, found), key=lambda offer: offer.position)

    def _find(self, world: Declarations, name: str) -> OfferedTool | None:
        if (world, name) not in self._found:
            found = self._own_tools(world).get(name)
            for place, added in enumerate(world.added_worlds):
                inner_name = name.removeprefix(added.tool_prefix)
                if not name.startswith(added.tool_prefix) or not added.lets_through(inner_name):
                    continue
                if inner := self._find(added.world, inner_name):
                    if found:
                        raise _clash(found, inner.passed_up(added, place))
                    found = inner.passed_up(added, place)
            self._found[world, name] = found
        return self._found[world, name]

    def check_lists(self, added: AddedWorld) -> None:
        """Raise `CompositionError` if an allow or block list names a tool that is not offered."""
        for name in added.tool_allow_list or added.tool_block_list or ():
            if not self._find(added.world, name):
                raise added.error(
                    f"its list names '{name}', which '{added.world.name}' does not offer; remove "
                    "it, or write it without this tool_prefix."
                    + did_you_mean(name, self._own_tools(added.world))
                )
