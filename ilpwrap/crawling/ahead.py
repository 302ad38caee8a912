"""Fetching the URLs among a run's sources ahead of their turn, hosts side by side."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator

from ilpwrap.crawling.site import LiveSite, PageRequest
from ilpwrap.crawling.starts import Series, Start
from ilpwrap.errors import PageError
from ilpwrap.sources.source import Loaded, Source, Unreadable

MOST_AHEAD = 10_000


def fetched_ahead(wanted: Iterable[Source | Start], site: LiveSite) -> Iterator[Source]:
    """The same in the same order, with a source in the place of each URL."""
    pending: deque[tuple[Source, Series | None]] = deque()
    for each in wanted:
        if isinstance(each, Start):
            pending.append((site.request(each.url, each.source), each.series))
        else:
            pending.append((each, None))
        while pending and (len(pending) > MOST_AHEAD or _is_ready(pending[0][0])):
            yield from _due(*pending.popleft())
    while pending:
        yield from _due(*pending.popleft())


def _is_ready(source: Source) -> bool:
    return not isinstance(source, PageRequest) or source.arrival.done()


def _due(source: Source, series: Series | None) -> Iterator[Source]:
    if not isinstance(source, PageRequest):
        yield source
        return
    for request in series.due(source) if series else [source]:
        try:
            yield Loaded(request.read())
        except PageError as error:
            yield Unreadable(request.name, error)
