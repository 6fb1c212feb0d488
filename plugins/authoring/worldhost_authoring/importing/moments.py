"""Reads the cells of date and time columns, by one file's conventions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, tzinfo

from worldhost_authoring.importing import dates
from worldhost_authoring.importing.conventions import Convention
from worldhost_authoring.importing.source import BadCell, Source, shown

_PLAIN_TIME = re.compile(
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)?)?", re.ASCII
)


class Moments:
    """`texts` reads the file again, giving each date cell with its line."""

    def __init__(self, source: Source, texts: Callable[[], Iterable[tuple[int, str]]]) -> None:
        self.line = 0
        self._source, self._options, self._texts = source, source.options, texts
        self._order = Convention(source, "date_order", self._order_evidence)

    def _note(self, text: str, name: str) -> None:
        self._source.note(text, self.line, name)

    def timestamp(self, text: str, name: str) -> str:
        return self._canonical(self.in_utc(text, name), name)

    def day(self, text: str, name: str, *, required: bool) -> str | None:
        """A bare date, or a timestamp if it has a time. None if it is neither and need not be."""
        moment = self._moment(text, name)
        if moment is None:
            if required:
                raise self._not_a_date(text)
            return None
        if moment.tzinfo is None and moment.time() == time():
            return moment.date().isoformat()
        return self._canonical(dates.in_utc(moment, self._zone(moment), text), name)

    def _canonical(self, moment: datetime, name: str) -> str:
        if moment.microsecond % 1000:
            self._note("times are cut to milliseconds", name)
        return dates.canonical(moment)

    def _zone(self, moment: datetime) -> tzinfo:
        if moment.tzinfo is None:
            self._source.use("timezone")
        return self._options.timezone or UTC

    def in_utc(self, text: str, name: str) -> datetime:
        moment = self._moment(text, name)
        if moment is None:
            raise self._not_a_date(text)
        return dates.in_utc(moment, self._zone(moment), text)

    def _not_a_date(self, text: str) -> BadCell:
        return BadCell(
            f"{shown(text)} is not a date; write it like 2026-06-01 09:00, or if it means no "
            f"value, pass --null {shown(text)}"
        )

    def _moment(self, text: str, name: str) -> datetime | None:
        if _PLAIN_TIME.fullmatch(text):
            with suppress(ValueError):
                return datetime.fromisoformat(text)
        spelled = dates.parse(text)
        if spelled is None:
            moment = dates.from_number(text, self._options.serial_dates)
            if moment is not None and moment.tzinfo is not None:
                self._note("numbers are read as Unix times", name)
            elif moment is not None:
                self._source.use("serial_dates")
            return moment
        if spelled.short_year:
            self._note("two-digit years are read as 1969 to 2068", name)
        day = spelled.days.get("") or self._order.pick(
            self._likely(spelled, text), text, self.line, spelled.usual_order
        )
        return datetime.combine(day, spelled.time or time())

    def _likely(self, spelled: dates.Spelled, text: str) -> dict[str, date]:
        """Only with dashes is a two-digit year often first; elsewhere that takes the flag."""
        if self._options.date_order or len(spelled.days) == 1 or "-" in text[:3]:
            return spelled.days
        return {order: day for order, day in spelled.days.items() if order != "ymd"}

    def _order_evidence(self) -> Iterator[tuple[int, Iterable[str]]]:
        for line, text in self._texts():
            with suppress(BadCell):
                if (spelled := dates.parse(text)) and "" not in spelled.days:
                    yield line, self._likely(spelled, text)
