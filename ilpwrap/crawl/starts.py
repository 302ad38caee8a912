"""The URLs that a run starts from: typed, numbered, listed in a file, or in a site's sitemaps."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from ilpwrap import limits
from ilpwrap.crawl.robots import robots_for
from ilpwrap.crawl.site import LiveSite, PageRequest
from ilpwrap.errors import IlpwrapError, PageError
from ilpwrap.files import read_bytes, read_text
from ilpwrap.sources import guard
from ilpwrap.sources.content import is_url
from ilpwrap.sources.fetch import Fetcher
from ilpwrap.sources.redaction import redact, without_userinfo
from ilpwrap.sources.source import Unreadable
from ilpwrap.sources.url_lists import matcher, numbered, read_sitemap


class Series:
    """The URLs of one {1..50}. Those that are missing after its last page are no failure."""

    def __init__(self, name: str) -> None:
        self.name = redact(name)
        self.missing: list[PageRequest] = []
        self.has_ended = False
        self._has_begun = False

    def due(self, request: PageRequest) -> list[PageRequest]:
        """The requests to read now. A missing page waits until a later one shows it to be a gap."""
        if not request.is_gone:
            self._has_begun = True
        elif self._has_begun:
            self.missing.append(request)
            return []
        due, self.missing = [*self.missing, request], []
        return due


class Start(NamedTuple):
    url: str
    source: str | None = None  # the sitemap that lists it, if the user did not name it
    series: Series | None = None


class Starts:
    """`lists` are files of URLs. `sitemaps` are files, URLs of sitemaps, or URLs of sites."""

    def __init__(self, lists: Sequence[str], sitemaps: Sequence[str], pattern: str | None) -> None:
        self._pattern, self._matches = pattern, matcher(pattern or "")
        self._series: list[Series] = []
        self.sitemaps = list(filter(is_url, sitemaps))
        urls = [url for file in lists for url in read_urls(file)]
        for file in (each for each in sitemaps if not is_url(each)):
            sitemap = read_sitemap(file, read_bytes(Path(file)))
            urls += sitemap.pages
            self.sitemaps += sitemap.sitemaps
        listed = [start for url in dict.fromkeys(urls) for start in self.of(url)]
        self.listed = [start for start in listed if self._matches(start.url)]
        if listed and not self.listed:
            raise self._none_match(len(listed), listed[0].url)

    def of(self, url: str) -> list[Start]:
        if (urls := numbered(url)) == [url]:
            return [Start(url)]
        self._series.append(series := Series(url))
        return [Start(each, None, series) for each in urls]

    @property
    def are_many(self) -> bool:
        """Whether the user has not typed each URL."""
        return bool(self.listed or self.sitemaps or self._series)

    def notes(self) -> list[str]:
        return [
            f"{series.name} ends before {series.missing[0].name}."
            for series in self._series
            if series.missing
        ]

    def mapped(self, site: LiveSite) -> Iterator[Start | Unreadable]:
        """The pages in the sitemaps that match, and each sitemap that cannot be read."""
        urls = {start.url: None for start in self.listed}
        matching = len(urls)
        for found in _mapped(self.sitemaps, site.fetcher):
            if isinstance(found, Unreadable):
                matching += 1
                yield found
            elif found.url not in urls:
                if len(urls) == limits.START_URLS:
                    raise IlpwrapError(
                        f"The sitemaps list more than {limits.START_URLS:,} URLs. "
                        "Name some of those in their index."
                    )
                urls[found.url] = None
                if self._matches(found.url):
                    matching += 1
                    yield found
        if self.sitemaps and not urls and not matching:
            raise IlpwrapError(f"{redact(self.sitemaps[0])}: its sitemap lists no page.")
        if self.sitemaps and not matching:
            raise self._none_match(len(urls), next(reversed(urls)))

    def _none_match(self, count: int, example: str) -> IlpwrapError:
        return IlpwrapError(
            f"None of the {count:,} URLs matches {self._pattern!r}. One is {redact(example)}"
        )


def _mapped(named: list[str], fetcher: Fetcher) -> Iterator[Start | Unreadable]:
    pending, seen = deque(map(Start, named)), set[str]()
    while pending:
        url, source, _ = pending.popleft()
        if url in seen:
            continue
        seen.add(url)
        if len(seen) > limits.SITEMAPS:
            raise IlpwrapError(f"{redact(url)}: there are more than {limits.SITEMAPS:,} sitemaps.")
        try:
            if source and (reason := guard.refusal(source, url, fetcher.hosts.addresses)):
                raise PageError(f"{redact(url)}: not fetched, as {reason}.")
            if source is None and _is_site(url):
                home = without_userinfo(url)
                listed = robots_for(url, fetcher).sitemaps or ["/sitemap.xml"]
                pending += (Start(urljoin(home, each), home) for each in listed)
                continue
            got = fetcher.download(url)
            sitemap = read_sitemap(redact(url), got.body)
        except PageError as error:
            yield Unreadable(url, error)
            continue
        pending += (Start(each, got.url) for each in sitemap.sitemaps)
        yield from (Start(each, got.url) for each in sitemap.pages)


def _is_site(url: str) -> bool:
    """Whether it is any page of a site, rather than a sitemap."""
    _, _, path, query, _ = urlsplit(url.lower())
    is_map = "sitemap" in path + query or path.endswith((".xml", ".gz", ".txt"))
    return path == "/robots.txt" or not is_map


def read_urls(name: str) -> list[str]:
    """A URL a line. The first line may be a heading, and # starts a comment."""
    text = sys.stdin.read() if name == "-" else read_text(Path(name))
    lines = ((n, line.strip().strip("\"'")) for n, line in enumerate(text.split("\n"), 1))
    filled = [(n, line) for n, line in lines if line and not line.startswith("#")]
    has_heading = len(filled) > 1 and not any(mark in filled[0][1] for mark in "./")
    for number, line in filled[has_heading:]:
        if not is_url(line):
            raise IlpwrapError(
                f"{name}:{number}: {redact(line)[:80]!r} is no URL. "
                "Put one on each line, starting with https:// or http://."
            )
    if not filled:
        raise IlpwrapError(f"{name}: it lists no URL.")
    return [line for _, line in filled[has_heading:]]
