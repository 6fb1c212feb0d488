"""Dates and times in their common spellings. Nothing here chooses between day and month."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import NamedTuple

from worldhost_authoring.importing.source import BadCell, shown

ORDERS = ("dmy", "mdy", "ymd")
SERIAL_EPOCHS = {"1900": datetime(1899, 12, 30), "1904": datetime(1904, 1, 1)}

_MONTHS = "january february march april may june july august september october november december"
# Names that mean one offset wherever they are used. CST, IST and BST do not.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"edt": -4, "est": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
_TIME = re.compile(
    r"(?:t|,? (?:at )?)(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)"
    r"(?:[.,](?P<fraction>\d+))?)?|(?= ?[ap]\.?m))(?: ?(?P<half>[ap])\.?m\.?)?"
    r"(?: ?(?P<zone>[a-z]{1,5}))?(?: ?(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?"
    r"(?: [a-z]{3,5}| \(.*\)|\[.*\])?)?(?= \d{4}$|$)"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_NUMERIC = re.compile(r"(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)|(\d{4})\u5e74(\d\d?)\u6708(\d\d?)\u65e5")
# 202603041700 would otherwise pass for Unix milliseconds in 1976.
_DIGITS_ONLY = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)([0-2]\d)([0-5]\d)([0-5]\d)?")
_DAY, _NAME, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<m>[a-z]{3,9})", r"(?P<y>\d{4}|\d\d)"
_NAMED = [
    re.compile(r"[-/., ]+".join(parts))
    for parts in ((_DAY, _NAME, _YEAR), (_NAME, _DAY, _YEAR), (r"(?P<y>\d{4})", _NAME, _DAY))
]


class Spelled(NamedTuple):
    """`days` has the date under each order that gives one, or under "" if no order is needed."""

    days: dict[str, date]
    time: time | None = None
    short_year: bool = False
    # The order that people who write this spelling nearly always mean.
    usual_order: str | None = None


def parse(text: str) -> Spelled | None:
    """None if `text` is not written like a date."""
    if len(text) > 80:
        return None
    plain = " ".join(unicodedata.normalize("NFKC", text).lower().replace("\u2212", "-").split())
    plain = re.sub(r"^(\d{8}t\d\d)(\d\d)(\d\d)", r"\1:\2:\3", _WEEKDAY.sub("", plain))
    if digits := _DIGITS_ONLY.fullmatch(plain):
        plain = f"{digits[1]}t{':'.join(filter(None, digits.groups()[1:]))}"
    clock = _TIME.search(plain)
    if clock:
        plain = plain[: clock.start()] + plain[clock.end() :]
    spelled = _parse_day(plain)
    if spelled is None:
        return None
    if not spelled.days:
        raise BadCell(f"{shown(text)} is not a day of the calendar; correct it")
    return spelled._replace(time=_time(clock, text)) if clock else spelled


def _days(**candidates: tuple[str, str | int, str]) -> dict[str, date]:
    days = {}
    for order, (year, month, day) in candidates.items():
        century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
        if len(year) in (2, 4) and len(day) <= 2:
            with suppress(ValueError):
                days[order.strip("_")] = date(century + int(year), int(month), int(day))
    return days


def _parse_day(text: str) -> Spelled | None:
    if found := _NUMERIC.fullmatch(text):
        first, mark, second, third = found.groups()
        if len(first) == 4:
            return Spelled(_days(_=(first, second, third)))
        days = _days(
            dmy=(third, second, first), mdy=(third, first, second), ymd=(first, second, third)
        )
        return Spelled(days, None, len(third) < 4, "dmy" if mark == "." else None)
    if found := _COMPACT.fullmatch(text):
        year, month, day = filter(None, found.groups())
        return Spelled(_days(_=(year, month, day)))
    for spelling in _NAMED:
        if found := spelling.fullmatch(text):
            for number, name in enumerate(_MONTHS.split(), 1):
                if name.startswith(found["m"]):
                    days = _days(_=(found["y"], number, found["d"]))
                    return Spelled(days, None, len(found["y"]) < 4)
    return None


def _time(clock: re.Match[str], text: str) -> time:
    hour = int(clock["hour"])
    if clock["half"] and 1 <= hour <= 12:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    elif clock["half"] and (hour > 12) != (clock["half"] == "p"):
        raise BadCell(f"the hour of {shown(text)} contradicts its AM or PM; correct it")
    try:
        zone = None
        if clock["sign"]:
            offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
            zone = timezone(-offset if clock["sign"] == "-" else offset)
        elif clock["zone"]:
            zone = timezone(timedelta(hours=_ZONES[clock["zone"]]))
        microsecond = int((clock["fraction"] or "").ljust(6, "0")[:6])
        return time(hour, int(clock["minute"] or 0), int(clock["second"] or 0), microsecond, zone)
    except KeyError:
        raise BadCell(
            f"the zone of {shown(text)} is unknown or means several offsets; write an offset such "
            "as -06:00, or remove the zone and pass --timezone"
        ) from None
    except ValueError:
        raise BadCell(f"{shown(text)} is not a time of day; correct it") from None


def from_number(text: str, serial_dates: str | None) -> datetime | None:
    """Unix seconds or milliseconds, or a spreadsheet's day number."""
    if re.fullmatch(r"\d{9,10}(\.\d+)?|\d{12,13}", text, re.ASCII):
        milliseconds = round(float(text) * (1 if float(text) >= 1e11 else 1000))
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=milliseconds)
    if not re.fullmatch(r"\d{5}([.,]\d+)?", text, re.ASCII):
        return None
    if serial_dates is None:
        raise BadCell(
            f"{shown(text)} looks like a spreadsheet's day number; pass --serial-dates 1900 "
            "(or 1904 for old Mac workbooks), or format the column as a date and export it again"
        )
    seconds = round(float(text.replace(",", ".")) * 86400)
    return SERIAL_EPOCHS[serial_dates] + timedelta(seconds=seconds)


def in_utc(moment: datetime, zone: tzinfo, text: str) -> datetime:
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone)
        if zone is not UTC and moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise BadCell(
                f"{shown(text)} is skipped or repeated when the clocks change in {zone}; "
                "write its offset after it"
            )
    try:
        return moment.astimezone(UTC)
    except OverflowError:
        raise BadCell(f"{shown(text)} is outside the years 1 to 9999 in UTC") from None


def canonical(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds")[:-6] + "Z"
