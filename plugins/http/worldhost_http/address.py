"""An episode's address, and the placeholder that world code sees instead.

The address holds the agent's token and differs after each resume or fork. So it is replaced as a
request arrives, and filled in as the response leaves.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from worldhost_http.messages import BASE_URL, Request, Response

# In a request to an added world's API, the address of the root world's.
_ROOT_URL = "http://root.worldhost.invalid"
# The token, where it was sent apart from the address.
_TOKEN = "token.worldhost.invalid"
_IN_EVERY_PLACEHOLDER = "worldhost.invalid"

# The ways in which a URL is written: plainly, in a query or form, and in PHP's JSON.
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    lambda url: quote(url, safe=""),
    quote,
    lambda url: url.replace("/", "\\/"),
)
# For each header, the places in its value where a path from the server's root begins.
_ROOTED_PATH = {
    "location": re.compile(r"(^\s*)(?=/(?!/))"),
    "content-location": re.compile(r"(^\s*)(?=/(?!/))"),
    "link": re.compile(r"((?:^|,)\s*<)(?=/(?!/))"),
    # `Path=/` loses its slash, so that the cookie is also sent to the address itself.
    "set-cookie": re.compile(r"(;\s*path\s*=\s*)(?:/(?=\s*(?:;|$))|(?=/))", re.IGNORECASE),
}


@dataclass(frozen=True)
class Address:
    """The API that answers is at `origin + root + prefix`. The defaults are those of `send`."""

    origin: str = BASE_URL
    root: str = ""
    token: str = ""
    prefix: str = ""

    def _placeholders(self) -> list[tuple[str, str]]:
        """Each real text, with its placeholder. Of two for one text, the later is preferred."""
        root_url = self.origin + self.root
        urls = [(root_url, _ROOT_URL), (root_url + self.prefix, BASE_URL)]
        pairs = [(spell(real), spell(fixed)) for real, fixed in urls for spell in _SPELLINGS]
        return [*pairs, (self.token, _TOKEN)] if self.token else pairs

    def hide(self, request: Request) -> Request:
        """`request`, with placeholders wherever it held this address."""
        sign = self.token or _IN_EVERY_PLACEHOLDER
        if not (_holds(request, sign) or sign in request.path or sign in request.query):
            return request
        swap = _Swap(dict(self._placeholders()))
        headers = [(name, swap.text(value)) for name, value in request.headers]
        path, query = swap.text(request.path), swap.text(request.query)
        return with_body(Request(request.method, path, query, headers), swap.data(request.body))

    def fill(self, response: Response) -> Response:
        """`response`, with this address for each placeholder, and its paths kept inside it."""
        headers = [(name, self._rooted(name, value)) for name, value in response.headers]
        body = response.body
        if _holds(response, _IN_EVERY_PLACEHOLDER):
            swap = _Swap({fixed: real for real, fixed in self._placeholders()})
            headers = [(name, swap.text(value)) for name, value in headers]
            body = swap.data(body)
        return Response(response.status, headers, body)

    def _rooted(self, name: str, value: str) -> str:
        path = self.root + self.prefix
        if not path or name not in _ROOTED_PATH:
            return value
        return _ROOTED_PATH[name].sub(lambda found: found[1] + path, value)


def with_body(request: Request, body: bytes) -> Request:
    """`request` with another body, and a `Content-Length` to match if it had one."""
    headers = [
        (name, str(len(body)) if name == "content-length" else value)
        for name, value in request.headers
    ]
    return Request(request.method, request.path, request.query, headers, body)


def _holds(message: Request | Response, text: str) -> bool:
    return text.encode() in message.body or any(text in value for _, value in message.headers)


class _Swap:
    """Replaces each key of `pairs` by its value, in one pass and the longest first."""

    def __init__(self, pairs: dict[str, str]) -> None:
        self.pairs = pairs

    def text(self, text: str) -> str:
        present = sorted((key for key in self.pairs if key in text), key=len, reverse=True)
        if not present:
            return text
        return re.sub("|".join(map(re.escape, present)), lambda found: self.pairs[found[0]], text)

    def data(self, data: bytes) -> bytes:
        # Latin-1 maps each byte to one character, and addresses are ASCII.
        return self.text(data.decode("latin-1")).encode("latin-1")
