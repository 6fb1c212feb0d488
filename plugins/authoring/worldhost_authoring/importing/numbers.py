"""Numbers as spreadsheets write them."""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal

from worldhost_authoring.importing.source import BadCell, shown

POINT, COMMA = "point", "comma"

CURRENCY = re.compile(r"[$\u20ac\xa3\xa5\u20b9]")
_SIGNED = re.compile(r"\((?P<bracketed>.+)\)|(?P<trailing>.+)-|-(?P<leading>.+)|\+?(?P<plain>.+)")


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    group = f"[{thousands} '\u2019]"
    # The second form is the Indian one: 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    return re.compile(
        rf"(?=[{decimal}]?\d)({grouped}|\d*)(?:[{decimal}](\d*))?([eE][-+]?\d{{1,3}})?", re.ASCII
    )


_SPELLINGS = {POINT: _spelling(".", ","), COMMA: _spelling(",", ".")}


def readings(text: str) -> dict[str, Decimal]:
    """The value of `text` under each decimal mark with which it is a number."""
    # Only width and spaces are normalised: NFKC as a whole would turn a squared 5 into 52.
    plain = "".join(
        unicodedata.normalize("NFKC", each) if each.isspace() or each >= "\uff00" else each
        for each in text
    )
    plain = CURRENCY.sub("", plain.replace("\u2212", "-").replace("\u2013", "-"), count=1)
    signed = _SIGNED.fullmatch(plain.strip())
    if signed is None or signed.lastgroup is None:
        return {}
    sign, digits = "" if signed.lastgroup == "plain" else "-", signed[signed.lastgroup].strip()
    found = {}
    for mark, spelling in _SPELLINGS.items():
        if parts := spelling.fullmatch(digits):
            whole = "".join(filter(str.isdigit, parts[1]))
            found[mark] = Decimal(f"{sign}{whole or 0}.{parts[2] or 0}{parts[3] or ''}")
    return found


def whole(number: Decimal, written: object) -> int:
    if number != number.to_integral_value():
        raise BadCell(f"{shown(written)} is not a whole number, and the column is INTEGER")
    if not -(2**63) <= number < 2**63:
        raise BadCell(f"{shown(written)} does not fit in SQLite's 64-bit INTEGER")
    return int(number)
