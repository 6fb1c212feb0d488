"""Whether a reference solution could have got its answer from what its calls returned."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

from worldhost import Scenario
from worldhost_lints.trials import Exchange, Run

_WORD = re.compile(r"\d+(?:\.\d+)?(?![^\W_])|[^\W_]+")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


def lack_of_support(scenario: Scenario, run: Run) -> str | None:
    """Why nothing supports the answer of `run`, worded to follow "but"; None if something does."""
    answer = json.loads(run.seen["the answer"])
    if not run.exchanges:
        return "its solution makes no call"
    if isinstance(answer, bool):
        return None  # Any result, or the mere success of a call, may decide a yes or no.
    if callable(scenario.solution):
        is_blind = _ignores_results(scenario.solution, run)
        return "its solution returns that without reading any result" if is_blind else None
    told = _words(f"{scenario.system or ''} {scenario.prompt}")
    for _, value in _leaves(answer):
        if isinstance(value, str | int | float) and not _is_supported(value, run.exchanges, told):
            what = "that" if value == answer else f"{value!r:.80}"
            return f"no step's result shows {what}"
    return None


class _WasRead(BaseException):
    """Not an `Exception`, so that a solution's own handlers let it through."""


class _Unreadable:
    """Stands for a result, and raises when it is used."""

    def _raise(self, *_: Any) -> NoReturn:
        raise _WasRead

    __getattribute__ = __getitem__ = __iter__ = __len__ = __bool__ = __contains__ = _raise
    __eq__ = __hash__ = __repr__ = _raise


def _ignores_results(solve: Callable[..., Any], run: Run) -> bool:
    """Whether a function gives the same answer when no result can be read. No tool is called."""
    calls = 0

    def call(name: str, arguments: Any) -> _Unreadable:
        nonlocal calls
        calls += 1
        if calls > len(run.exchanges):
            raise _WasRead
        return _Unreadable()

    try:
        return bool(solve(call) == run.answer)
    except (Exception, _WasRead):
        return False


def _is_supported(value: str | float, exchanges: Sequence[Exchange], told: str) -> bool:
    if isinstance(value, bool):
        return True
    if _is_shown(_words(value), exchanges, told):
        return True
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        return round(float(value), 6) in _numbers([json.loads(each.result) for each in exchanges])
    # A sentence: each number or key in it must come from somewhere, and something from a result.
    parts = [part.strip(".,;:!?()\"'*`") for part in value.split()]
    if len(parts) < 2:
        return False
    new = [part for part in parts if _words(part).strip() and _words(part) not in told]
    facts = [part for part in new if re.search(r"\d", part)]
    if facts:
        return all(_is_supported(part, exchanges, told) for part in facts)
    return any(_is_shown(_words(part), exchanges, told) for part in new or parts)


def _is_shown(words: str, exchanges: Sequence[Exchange], told: str) -> bool:
    """Whether a result holds `words`, other than by repeating what the solution itself sent."""
    for each in exchanges:
        if words not in told and words in _words_of_json(each.arguments):
            return False
        if words in _words_of_json(each.result):
            return True
    return False


def _words(value: object) -> str:
    """The words in lower case, spaced so that `in` finds only whole ones."""
    # The T of a time would otherwise join its day to its hour.
    text = re.sub(r"(?<=\d)T(?=\d)", " ", str(value))
    # 12.50 is 12.5, and 12.0 is 12.
    words = [
        word.rstrip("0").rstrip(".") if "." in word else word
        for word in _WORD.findall(text.casefold())
    ]
    return f" {' '.join(words)} "


def _words_of_json(text: str) -> str:
    leaves = [(path, value) for path, value in _leaves(json.loads(text)) if type(value) is not list]
    keys = {key for path, _ in leaves for key in path}
    return _words(" ".join([*(str(value) for _, value in leaves), *sorted(keys)]))


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each scalar and each list in JSON data, with the keys that lead to it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
        return
    yield path, value
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item, path)


def _numbers(results: Sequence[Any]) -> set[float]:
    """The numbers that one step of counting or adding gives, in each result or over them all."""
    found: set[float] = set()
    for batch in (results, *([each] for each in results)):
        totals: dict[tuple[str, ...], float] = defaultdict(float)
        tallies: Counter[tuple[tuple[str, ...], Any]] = Counter()
        sizes: Counter[tuple[str, ...]] = Counter()
        for path, value in (leaf for result in batch for leaf in _leaves(result)):
            if isinstance(value, list):
                found.add(len(value))
                sizes[path] += len(value)
                continue
            is_in_a_list = any(path[:length] in sizes for length in range(len(path) + 1))
            if not is_in_a_list and len(batch) == 1:
                continue  # A lone value is neither counted nor added up.
            tallies[path, value] += 1
            if type(value) in (int, float):
                totals[path] += value
        found.update(totals.values(), tallies.values(), sizes.values())
    return {round(number, 6) for number in found}
