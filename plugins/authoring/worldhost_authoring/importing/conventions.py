"""One file has one decimal mark and one order of day and month. Its own cells say which."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from worldhost_authoring.importing.source import BadCell, Source, shown

_Value = TypeVar("_Value")


class Convention:
    """`evidence` reads the file again, giving each line with the choices that fit a cell of it."""

    def __init__(
        self,
        source: Source,
        option: str,
        evidence: Callable[[], Iterable[tuple[int, Iterable[str]]]],
    ) -> None:
        given: str | None = getattr(source.options, option)
        self.choice = given
        self._source, self._option = source, option
        self._note = None if given else source.note
        self._flag = flag = f"--{option.replace('_', '-')}"
        self._because = f"{flag} is {given}"
        self._evidence: Callable[[], Iterable[tuple[int, Iterable[str]]]] | None = evidence

    def pick(
        self, readings: Mapping[str, _Value], text: str, line: int, usual: str | None = None
    ) -> _Value:
        """The reading that the file's convention gives. `usual` applies if no cell settles it."""
        values = list(readings.values())
        if len(values) > 1 and len(set(values)) == 1:
            return values[0]
        self._source.use(self._option)
        if self.choice is None:
            self._settle(readings, line)
        choice = self.choice or usual
        if choice is not None and choice in readings:
            if self._note and len(readings) > 1:
                because = self._because if self.choice else "that is usual"
                self._note(
                    f"{shown(text)} and its like are read as with {self._flag} {choice}, "
                    f"since {because}"
                )
                self._note = None
            return readings[choice]
        if self.choice is None:
            meanings = " or ".join(f"{value} ({self._flag} {c})" for c, value in readings.items())
            raise BadCell(f"{shown(text)} is ambiguous: it is {meanings}; pass the flag that fits")
        raise BadCell(
            f"{shown(text)} needs {self._flag} {' or '.join(readings)}, but {self._because}; "
            "write the whole file one way"
        )

    def _settle(self, readings: Iterable[str], line: int) -> None:
        if self._fits_only_one(readings, line) or self._evidence is None:
            return
        evidence, self._evidence = self._evidence, None
        any(self._fits_only_one(choices, at) for at, choices in evidence())

    def _fits_only_one(self, choices: Iterable[str], line: int) -> bool:
        choices = list(choices)
        if len(choices) == 1:
            self.choice, self._because = choices[0], f"line {line} needs {choices[0]}"
        return len(choices) == 1
