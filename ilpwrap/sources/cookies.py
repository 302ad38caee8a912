"""The cookies that sites set, sent back byte for byte beside the user's own."""

from __future__ import annotations

from urllib.request import Request

import httpx

# The jar wants text. This maps every byte, and unlike Latin-1 turns none of UTF-8's into a space.
_CODEC = "cp437"


class Cookies:
    def __init__(self) -> None:
        self._cookies = httpx.Cookies()

    def keep(self, request: httpx.Request, response: httpx.Response) -> None:
        lines = [line for line in response.headers.raw if line[0].lower() == b"set-cookie"]
        as_text = httpx.Response(200, headers=lines, request=request)
        as_text.headers.encoding = _CODEC
        self._cookies.extract_cookies(as_text)

    def header(self, url: httpx.URL, given: list[bytes]) -> bytes:
        """The Cookie header for a URL. What the site has set replaces a `given` one of its name."""
        self._cookies.jar.add_cookie_header(request := Request(str(url)))
        theirs = _pairs(request.get_header("Cookie", "").encode(_CODEC))
        names = {pair.partition(b"=")[0] for pair in theirs}
        ours = [pair for pair in _pairs(b";".join(given)) if pair.partition(b"=")[0] not in names]
        return b"; ".join(ours + theirs)


def _pairs(header: bytes) -> list[bytes]:
    return list(filter(None, map(bytes.strip, header.split(b";"))))
