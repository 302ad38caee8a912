"""A site's pages: from the store if they are there, else downloaded within the crawl's bounds."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial

import httpx

from ilpwrap.crawl.bounds import Bounds
from ilpwrap.crawl.downloads import Downloads
from ilpwrap.crawl.store import PageStore
from ilpwrap.errors import PageError
from ilpwrap.sources.content import Skipped
from ilpwrap.sources.fetch import Fetcher
from ilpwrap.sources.hosts import HOSTS, Hosts
from ilpwrap.sources.options import ReadOptions
from ilpwrap.sources.page import Page
from ilpwrap.sources.redaction import redact
from ilpwrap.sources.responses import StatusError
from ilpwrap.sources.source import Source


@dataclass(frozen=True)
class Manners:
    delay: float = 0.5
    concurrency: int = 1
    robots: bool = True
    hosts: tuple[str, ...] = ()  # beside the start host


class PageRequest(Source):
    """A page on its way. Once it is read, it has the `page` or the `error`."""

    __slots__ = ("_get", "error", "page", "stored")

    def __init__(self, url: str, get: Callable[[], Page], *, stored: bool = False) -> None:
        self.name, self._get, self.stored = url, get, stored
        self.page: Page | None = None
        self.error: PageError | None = None

    @property
    def is_gone(self) -> bool:
        return isinstance(self.error, StatusError) and self.error.status in (404, 410)

    def read(self) -> Page:
        try:
            self.page = self._get()
        except PageError as error:
            self.error = error
            raise
        return self.page


@dataclass(frozen=True)
class LiveSite:
    store: PageStore
    bounds: Bounds
    downloads: Downloads

    def request(self, url: str, source: str | None) -> PageRequest:
        """Start getting a URL that the page `source` links to."""
        if url in self.store:
            return PageRequest(url, lambda: self.store.get(url), stored=True)
        try:
            if reason := self.bounds.refusal(url, source):
                raise Skipped(f"{redact(url)}: not followed, as {reason}.")
        except PageError as error:
            return PageRequest(url, _raising(error))
        return PageRequest(url, self.downloads.queue(url).result)


def _raising(error: PageError) -> Callable[[], Page]:
    def get() -> Page:
        raise error

    return get


@contextmanager
def open_site(
    start: str,
    store: PageStore,
    manners: Manners,
    reading: ReadOptions,
    *,
    hosts: Hosts = HOSTS,
    transport: httpx.BaseTransport | None = None,
) -> Iterator[LiveSite]:
    fetcher = partial(
        Fetcher, start, reading, delay=manners.delay, hosts=hosts, transport=transport
    )
    bounds = Bounds(start, manners.hosts, fetcher(), robots=manners.robots)
    with closing(Downloads(fetcher(refuse=bounds.refusal).page, manners.concurrency)) as downloads:
        yield LiveSite(store, bounds, downloads)
