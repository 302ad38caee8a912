"""Where a crawl may go."""

from __future__ import annotations

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from ilpwrap.errors import PageError
from ilpwrap.pages import guard
from ilpwrap.pages.content import is_url
from ilpwrap.pages.fetch import Fetcher
from ilpwrap.pages.robots import Robots


class Bounds:
    """The start host and those allowed beside it, and with a `fetcher` their robots.txt."""

    def __init__(
        self,
        start: str,
        hosts: Iterable[str],
        fetcher: Fetcher | None,
        resolve: guard.Resolver = guard.resolve,
    ) -> None:
        self._hosts = {_host(url if is_url(url) else f"//{url}") for url in (start, *hosts)}
        self._fetcher, self._resolve = fetcher, resolve
        self._robots: dict[str, Robots | str] = {}

    def refusal(self, url: str, source: str | None = None) -> str | None:
        """Why a URL, linked from `source`, is not fetched. Raises if robots.txt cannot be had."""
        if not is_url(url):
            return "it is not an http or https address"
        if (host := _host(url)) not in self._hosts:
            return f"it is on another host (to allow that, add --allow-host {host})"
        elsewhere = source and urlsplit(source).hostname != urlsplit(url).hostname
        if source and elsewhere and (reason := guard.refusal(source, url, self._resolve)):
            return reason
        robots = self._robots_of(url)
        return "robots.txt forbids it" if robots and not robots.allows(url) else None

    def delay(self, url: str) -> float:
        robots = self._robots_of(url)
        return robots.delay if robots else 0.0

    def _robots_of(self, url: str) -> Robots | None:
        if self._fetcher is None:
            return None
        origin = "://".join(urlsplit(url)[:2])
        if origin not in self._robots:
            try:
                self._robots[origin] = Robots(url, self._fetcher)
            except PageError as error:
                self._robots[origin] = str(error)
        if isinstance(robots := self._robots[origin], str):
            raise PageError(f"{url}: not fetched, for want of {robots}")
        return robots


def _host(url: str) -> str:
    """A host and its port. `www.` makes no other host of it."""
    host = urlsplit(url).netloc.rpartition("@")[2].lower().removeprefix("www.")
    return re.sub(":(80|443)$", "", host)
