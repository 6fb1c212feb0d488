"""Decoded queries and forms: their fields, and the files among them."""

from __future__ import annotations

import base64
from collections.abc import Iterable
from typing import Literal, Self, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, ConfigDict, Field, model_validator

from worldhost import ToolError

T = TypeVar("T")
BINARY = "application/octet-stream"
_MOST_FIELDS = 100_000


class File(BaseModel):
    """A file. Its content is text, or base64 if `encoding` says so."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, defer_build=True)

    content: str
    encoding: Literal["utf-8", "base64"] = "utf-8"
    filename: str = ""
    content_type: str = Field(default=BINARY, pattern=r"^[ -~]*$")

    @classmethod
    def of(cls, data: bytes, filename: str = "", content_type: str = BINARY) -> Self:
        """The file that holds `data`. Text stays text, so that a recording can be read."""
        encoding: Literal["utf-8", "base64"]
        try:
            content, encoding = data.decode(), "utf-8"
        except UnicodeDecodeError:
            content, encoding = base64.b64encode(data).decode(), "base64"
        if not (content_type.isascii() and content_type.isprintable()):
            content_type = BINARY
        return cls(content=content, encoding=encoding, filename=filename, content_type=content_type)

    @property
    def data(self) -> bytes:
        """The file's bytes."""
        if self.encoding == "base64":
            return base64.b64decode(self.content, validate=True)
        return self.content.encode()

    @model_validator(mode="after")
    def _decodes(self) -> Self:
        if self.encoding == "base64":
            _ = self.data
        return self


class Fields(dict[str, T]):
    """A dict of each name's last value, which also keeps the others, in `pairs`."""

    def __init__(self, pairs: Iterable[tuple[str, T]] = ()) -> None:
        self.pairs = list(pairs)
        super().__init__(self.pairs)

    def getlist(self, name: str) -> list[T]:
        """Every value that was sent for `name`, in order."""
        return [value for each, value in self.pairs if each == name]


def media_type(content_type: str | None) -> str:
    """`Text/Plain; charset=utf-8` gives `text/plain`."""
    return (content_type or "").partition(";")[0].strip().lower()


def check_field_count(count: int) -> None:
    """A field takes some hundred bytes once it is read, however few it was sent in."""
    if count > _MOST_FIELDS:
        message = f"a request may have {_MOST_FIELDS} fields and parts of fields; send JSON instead"
        raise ToolError("invalid_body", message)


def url_decoded(text: str) -> list[tuple[str, str]]:
    check_field_count(text.count("&") + 1)
    return parse_qsl(text, keep_blank_values=True)


class _Parts:
    """Collects what python-multipart's parser reports: each part's headers and content."""

    def __init__(self) -> None:
        self.parts: list[tuple[dict[bytes, bytes], bytearray]] = []
        self.is_complete = False
        self._name = self._value = b""

    def begin_part(self) -> None:
        self.parts.append(({}, bytearray()))

    def add_header_name(self, data: bytes, start: int, end: int) -> None:
        self._name += data[start:end]

    def add_header_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def end_header(self) -> None:
        self.parts[-1][0][self._name.lower()] = self._value
        self._name = self._value = b""

    def add_content(self, data: bytes, start: int, end: int) -> None:
        self.parts[-1][1].extend(data[start:end])

    def end(self) -> None:
        self.is_complete = True


def multipart_decoded(content_type: str, body: bytes) -> list[tuple[str, str | File]]:
    """The fields and files of a multipart body. Raises a `ToolError` if it is malformed."""
    from python_multipart.multipart import MultipartParser, parse_options_header

    found = _Parts()
    try:
        boundary = parse_options_header(content_type)[1].get(b"boundary")
        if not boundary:
            raise ValueError("its Content-Type names no boundary")
        parser = MultipartParser(
            boundary,
            {
                "on_part_begin": found.begin_part,
                "on_header_field": found.add_header_name,
                "on_header_value": found.add_header_value,
                "on_header_end": found.end_header,
                "on_part_data": found.add_content,
                "on_end": found.end,
            },
        )
        parser.write(body)
        parser.finalize()
        if not found.is_complete:
            raise ValueError("it ends before its last boundary")
        return [_field(headers, bytes(content)) for headers, content in found.parts]
    except ValueError as error:
        raise ToolError("invalid_body", f"the multipart body is malformed: {error}") from None


def _field(headers: dict[bytes, bytes], content: bytes) -> tuple[str, str | File]:
    from python_multipart.multipart import parse_options_header

    options = parse_options_header(headers.get(b"content-disposition", b""))[1]
    if b"name" not in options:
        raise ValueError("a part has no name")
    name = options[b"name"].decode(errors="replace")
    if b"filename" not in options:
        try:
            return name, content.decode()
        except UnicodeDecodeError:
            # Bytes that are not text are a file, even without a file's name.
            pass
    filename = options.get(b"filename", b"").decode(errors="replace")
    content_type = headers.get(b"content-type", b"").decode("latin-1").strip()
    return name, File.of(content, filename, content_type or BINARY)
