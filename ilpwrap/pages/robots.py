"""A site's robots.txt, read as RFC 9309 says."""

from __future__ import annotations

from urllib.parse import urljoin

from protego import Protego

from ilpwrap.errors import PageError
from ilpwrap.pages.fetch import USER_AGENT, Fetcher
from ilpwrap.pages.redaction import without_userinfo
from ilpwrap.pages.responses import StatusError

_READ_BYTES = 500 * 1024


class Robots:
    def __init__(self, body: bytes) -> None:
        # The last line is read to its end: half of a rule would be another rule.
        rest = b"".join(body[_READ_BYTES : 2 * _READ_BYTES].splitlines()[:1])
        self._rules = Protego.parse((body[:_READ_BYTES] + rest).decode("utf-8-sig", "replace"))

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, USER_AGENT)

    @property
    def delay(self) -> float:
        """The seconds that the site wants between requests."""
        return self._rules.crawl_delay(USER_AGENT) or 0.0


def robots_for(url: str, fetcher: Fetcher) -> Robots:
    """The rules for a URL, fetched once and kept in its host's record.

    A missing file allows everything. One that cannot be had allows nothing, and raises.
    """
    host = fetcher.hosts.at(url)
    if host.robots is None:
        try:
            robots = Robots(fetcher.download(urljoin(without_userinfo(url), "/robots.txt")).body)
            host.robots, host.crawl_delay = robots, robots.delay
        except PageError as error:
            status = error.status if isinstance(error, StatusError) else 0
            is_missing = 400 <= status < 500 and status != 429
            host.robots = Robots(b"") if is_missing else str(error)
    if isinstance(host.robots, str):
        raise PageError(f"{host.robots} Without it, no more pages are fetched.")
    return host.robots
