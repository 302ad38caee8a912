"""Where a crawl may go."""

from __future__ import annotations

from collections.abc import Iterable
from urllib.parse import urlsplit

from ilpwrap.crawling.robots import robots_for
from ilpwrap.errors import PageError
from ilpwrap.sources import guard
from ilpwrap.sources.content import is_url
from ilpwrap.sources.fetch import Fetcher
from ilpwrap.sources.links import host_and_port
from ilpwrap.sources.redaction import redact


class Bounds:
    """Some hosts, given by name or by URL, or with None any; and with `robots` their robots.txt."""

    def __init__(self, hosts: Iterable[str] | None, fetcher: Fetcher, *, robots: bool) -> None:
        self._hosts = None if hosts is None else set(map(host_and_port, hosts))
        self._fetcher, self._robots = fetcher, robots

    def refusal(self, url: str, source: str | None = None) -> str | None:
        """Why a URL, linked from `source`, is not fetched. Raises if robots.txt cannot be had."""
        if not is_url(url):
            return "it is not an http or https address"
        if self._hosts is not None and (host := host_and_port(url)) not in self._hosts:
            return f"it is on another host (to allow that, add --allow-host {host})"
        elsewhere = source and urlsplit(source).hostname != urlsplit(url).hostname
        resolve = self._fetcher.hosts.addresses
        if source and elsewhere and (reason := guard.refusal(source, url, resolve)):
            return reason
        return self.forbidding(url)

    def forbidding(self, url: str) -> str | None:
        agent = self._fetcher.user_agent
        try:
            if self._robots and not robots_for(url, self._fetcher).allows(url, agent):
                return "robots.txt forbids it"
        except PageError as error:
            raise PageError(f"{redact(url)}: not fetched, for want of {error}") from None
        return None
