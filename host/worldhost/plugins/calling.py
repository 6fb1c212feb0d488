"""Calling a hook on every plugin of its kind."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from worldhost.errors import PluginError, did_you_mean
from worldhost.plugins import manager
from worldhost.plugins.discovery import Plugin, hook_of, in_calling_order, noun_of
from worldhost.plugins.manager import Implementation


@dataclass(frozen=True, slots=True)
class Offer:
    """What one plugin returned. `rank` is -1 for `tryfirst`, 1 for `trylast`, and otherwise 0."""

    plugin: Plugin
    value: Any
    rank: int = 0


@dataclass(frozen=True, slots=True)
class Gathered:
    """The `offers` of a kind's plugins in calling order, and the error of each `broken` one."""

    kind: str
    offers: list[Offer]
    broken: dict[Plugin, PluginError]

    def names(self) -> list[str]:
        """The sorted keys of the offers, for a hook that returns a dict by name.

        A plugin that returned something else is added to `broken`.
        """
        return sorted({name for offer in self._dicts() for name in offer.value})

    def find(self, name: str, missing: Callable[[str], Exception] = PluginError) -> Any:
        """What is offered under `name`, for a hook that returns a dict by name.

        Of two offers the lower rank wins, and a tie raises `PluginError`. If there is none, it
        raises `missing` with a message that lists the names.
        """
        offers = [offer for offer in self._dicts() if name in offer.value]
        noun = noun_of(self.kind)
        if not offers:
            self._raise_missing(noun, name, missing)
        best_rank = min(offer.rank for offer in offers)
        best = [offer for offer in offers if offer.rank == best_rank]
        if len(best) > 1:
            owners = " and ".join(offer.plugin.distribution for offer in best)
            raise PluginError(
                f"{owners} both offer a {noun} named '{name}'; uninstall one, or mark the hook "
                "that should win with tryfirst=True"
            )
        return best[0].value[name]

    def _dicts(self) -> list[Offer]:
        for offer in self.offers:
            if not isinstance(offer.value, Mapping):
                problem = f"{offer.plugin} must return a dict of factories by name"
                self.broken[offer.plugin] = PluginError(problem)
        return [offer for offer in self.offers if isinstance(offer.value, Mapping)]

    def _raise_missing(self, noun: str, name: str, missing: Callable[[str], Exception]) -> NoReturn:
        for plugin, error in self.broken.items():
            if plugin.name == name:
                raise error
        names = self.names()
        suspects = "".join(f" Perhaps it is in this one: {each}" for each in self.broken.values())
        raise missing(
            f"no {noun} named {name!r:.80}. Installed: {', '.join(names) or 'none'}."
            + (did_you_mean(name, names) or suspects)
        )


def _attach_all(kind: str) -> tuple[dict[Implementation, Plugin], dict[Plugin, PluginError]]:
    owners: dict[Implementation, Plugin] = {}
    broken: dict[Plugin, PluginError] = {}
    # pluggy calls the last one that was registered first.
    for plugin in reversed(in_calling_order(kind)):
        try:
            owners |= dict.fromkeys(plugin._attach(alone=False), plugin)
        except PluginError as error:
            broken[plugin] = error
    return owners, dict(reversed(broken.items()))


def gather(kind: str, /, **arguments: Any) -> Gathered:
    """Call a hook on every plugin of its kind, and tell which plugin gave each result.

    A plugin that fails to import, or whose hook raises, is listed in `broken` and stops no other.
    A wrapper that fails raises `PluginError`, since it stands between the caller and all results.
    """
    hook = hook_of(kind)
    owners, broken = _attach_all(kind)

    def note_failure(failed: Implementation, error: BaseException) -> None:
        try:
            owners[failed]._fail(error)
        except PluginError as explained:
            if failed.is_wrapper:
                raise
            broken[owners[failed]] = explained

    call = manager.HookCall(arguments, note_failure, owners)
    results = manager.run(hook, call)
    wrappers = [each for each in owners if each.is_wrapper]
    if hook.firstresult:
        results = [] if results is None else [results]
    elif not isinstance(results, Sequence):
        raise PluginError(
            f"{owners[wrappers[-1]]} wraps {hook.name}() and must return the list of results; "
            "write `results = yield`, and end with `return results`"
        )
    if not hook.firstresult and not arguments:
        answered = {owners[each] for each, value in call.answers if value is not None}
        for each, _ in call.answers:
            if owners[each] not in answered:
                broken.setdefault(owners[each], owners[each]._offers_nothing())
    unclaimed = list(call.answers)
    offers = []
    for value in results:
        matches = [index for index, (_, answer) in enumerate(unclaimed) if answer is value]
        # A value that no plain function returned was made by a wrapper.
        author = unclaimed.pop(matches[0])[0] if matches else wrappers[-1]
        offers.append(Offer(owners[author], value, author.rank))
    return Gathered(kind, offers, broken)


def _reraise(_: Implementation, error: BaseException) -> None:
    raise error


def call_hook(kind: str, /, **arguments: Any) -> Any:
    """Ask the plugins of a kind for a service. What their hooks raise reaches the caller as it is.

    A `firstresult` hook gives the first result that is not None, or None; another gives a list.
    A plugin that fails to import raises `PluginError`, unless another gave the first result.
    """
    hook = hook_of(kind)
    owners, broken = _attach_all(kind)
    if broken and not hook.firstresult:
        raise next(iter(broken.values()))
    result = manager.run(hook, manager.HookCall(arguments, _reraise, owners))
    if broken and result is None:
        raise next(iter(broken.values()))
    return result
