"""A site's pages: from the store if they are there, else downloaded within the run's bounds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import httpx

from ilpwrap.crawling.bounds import Bounds
from ilpwrap.crawling.downloads import Backlog, Downloads
from ilpwrap.crawling.manners import Manners
from ilpwrap.crawling.store import PageStore
from ilpwrap.crawling.walk_log import WalkLog
from ilpwrap.errors import PageError
from ilpwrap.sources.content import Skipped
from ilpwrap.sources.exchange import NOT_MODIFIED, Validators
from ilpwrap.sources.fetch import Fetcher
from ilpwrap.sources.hosts import HOSTS, Hosts
from ilpwrap.sources.options import ReadOptions
from ilpwrap.sources.page import Page
from ilpwrap.sources.redaction import redact
from ilpwrap.sources.responses import StatusError
from ilpwrap.sources.source import Source
from ilpwrap.wrapper.expected import missing_share
from ilpwrap.wrapper.loaded import LoadedWrapper
from ilpwrap.wrapper.router import Router


class Arrival(NamedTuple):
    take: Callable[[], Page]
    validators: Validators | None = None
    is_unchanged: bool = False


class PageRequest(Source):
    """A page on its way. Once it is read, it has the `page` or the `error`."""

    __slots__ = ("arrival", "error", "log", "page", "stored")

    def __init__(
        self, url: str, arrival: Future[Arrival], log: WalkLog | None, *, stored: bool = False
    ) -> None:
        self.name, self.arrival, self.log, self.stored = url, arrival, log, stored
        self.page: Page | None = None
        self.error: PageError | None = None

    @property
    def is_gone(self) -> bool:
        error = self.arrival.exception()
        return isinstance(error, StatusError) and error.status in (404, 410)

    def read(self) -> Page:
        try:
            page = self.arrival.result().take()
            if self.log:
                self.log.receive(page)
        except PageError as error:
            self.error = error
            raise
        self.page = page
        return page


@dataclass(frozen=True)
class LiveSite:
    """With no store it is no crawl, and a URL that the user named is fetched wherever it leads."""

    store: PageStore | None
    bounds: Bounds
    fetcher: Fetcher  # that knows no bounds
    bounded: Fetcher
    downloads: Downloads
    backlog: Backlog
    log: WalkLog | None

    def for_wrapper(self, wrapper: LoadedWrapper | Router) -> LiveSite:
        """The same site, whose rendered pages are waited for until they have these fields."""
        return replace(self, bounded=self.bounded.awaiting(partial(missing_share, wrapper)))

    def request(self, url: str, source: str | None) -> PageRequest:
        """Start getting a URL that the page `source` links to.

        A URL from a sitemap on disk or a sources file is its own source: the rules for links hold.
        """
        if self.store and url in self.store:
            arrival: Future[Arrival] = Future()
            arrival.set_result(Arrival(partial(self.store.get, url)))
            return PageRequest(url, arrival, self.log, stored=True)
        known = self.store.validators(url) if self.store else None
        arrival = self.downloads.queue(url, partial(self._get, url, source, known))
        return PageRequest(url, arrival, self.log)

    def _get(self, url: str, source: str | None, known: Validators | None) -> Arrival:
        fetcher = self.bounded if self.store or source else self.fetcher
        if fetcher is self.bounded and (reason := self.bounds.refusal(url, source)):
            raise Skipped(f"{redact(url)}: not followed, as {reason}.")
        got = fetcher.download(url, known)
        if self.store and got.status == NOT_MODIFIED:
            return Arrival(partial(self.store.get, url), known, is_unchanged=True)
        return Arrival(self.backlog.hold(fetcher.page_of(url, got)), got.validators)


@contextmanager
def open_site(
    typed: Sequence[str],
    store: PageStore | None,
    manners: Manners,
    reading: ReadOptions,
    *,
    listed: Sequence[str] = (),
    log: WalkLog | None = None,
    hosts: Hosts = HOSTS,
    transport: httpx.BaseTransport | None = None,
) -> Iterator[LiveSite]:
    """The start URLs are those that the user `typed`, and those that are `listed` in files."""
    fetcher = Fetcher(
        typed, reading, listed=listed, delay=manners.delay, hosts=hosts, transport=transport
    )
    allowed = None if manners.hosts is None else [*typed, *listed, *manners.hosts]
    bounds = Bounds(allowed, fetcher, robots=manners.robots)
    bounded = fetcher.within(bounds.refusal, bounds.forbidding)
    with closing(Backlog()) as backlog, closing(Downloads(manners.concurrency)) as downloads:
        yield LiveSite(store, bounds, fetcher, bounded, downloads, backlog, log)
