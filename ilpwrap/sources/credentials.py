"""The user's headers, logins and cookies, and which requests get them."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress

import httpx

from ilpwrap.errors import IlpwrapError
from ilpwrap.sources import guard
from ilpwrap.sources.cookies import Cookies
from ilpwrap.sources.options import FetchOptions


class Credentials:
    """Only `sites`, the URLs that the user named, get their headers, and each its own login."""

    def __init__(self, sites: Iterable[str], options: FetchOptions) -> None:
        self.cookies = Cookies(options.cookies)
        self._headers = _user_headers(options)
        self._logins: dict[guard.Origin | None, dict[str, str]] = {}
        for site in sites:
            with suppress(httpx.InvalidURL, UnicodeError):
                if "@" in site or guard.origin(site) not in self._logins:
                    url = httpx.URL(site)
                    for origin in guard.origins_of_site(str(url)):
                        self._logins.setdefault(origin, {}).update(login_in(url))

    def add_to(self, headers: httpx.Headers, url: httpx.URL) -> list[tuple[bytes, bytes]]:
        if (login := self._logins.get(guard.origin(str(url)))) is not None:
            headers.update(self._headers)
            headers.update(login)
        headers.update(login_in(url))
        lines = [line for line in headers.raw if line[0].lower() != b"cookie"]
        given = [value for name, value in headers.raw if name.lower() == b"cookie"]
        cookie = self.cookies.header(url, given)
        return [*lines, (b"Cookie", cookie)] if cookie else lines


def login_in(url: httpx.URL) -> dict[str, str]:
    if not url.userinfo:
        return {}
    pair = f"{url.username}:{url.password}".encode()
    return {"Authorization": f"Basic {b64encode(pair).decode()}"}


def _user_headers(options: FetchOptions) -> httpx.Headers:
    # The message leaves the value out, as it is often a secret.
    for name, value in options.headers:
        if not (name.isascii() and name.strip() and f"{name}{value.strip()}".isprintable()):
            raise IlpwrapError(f"The header {name!r} has a character that HTTP does not allow.")
    return httpx.Headers([(n.strip(), v.strip()) for n, v in options.headers], encoding="utf-8")
