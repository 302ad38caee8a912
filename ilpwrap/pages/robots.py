"""A site's robots.txt, read as RFC 9309 says."""

from __future__ import annotations

from urllib.parse import urljoin

from protego import Protego

from ilpwrap.errors import PageError
from ilpwrap.pages.fetch import USER_AGENT, Fetcher
from ilpwrap.pages.responses import StatusError

_READ_BYTES = 500 * 1024


class Robots:
    def __init__(self, url: str, fetcher: Fetcher) -> None:
        """A missing file allows everything. One that cannot be had allows nothing, and raises."""
        try:
            body = fetcher.download(urljoin(url, "/robots.txt")).body
        except PageError as error:
            status = error.status if isinstance(error, StatusError) else 0
            if status == 429 or not 400 <= status < 500:
                raise PageError(f"{error} Without it, no more pages are fetched.") from error
            body = b""
        self._rules = Protego.parse(body[:_READ_BYTES].decode("utf-8-sig", "replace"))

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, USER_AGENT)

    @property
    def delay(self) -> float:
        """The seconds that the site wants between requests."""
        return self._rules.crawl_delay(USER_AGENT) or 0.0
