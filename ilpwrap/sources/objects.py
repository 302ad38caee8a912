"""Pages as a Python program gives them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from os import PathLike, fspath
from typing import Protocol

from ilpwrap.errors import PageError
from ilpwrap.sources.options import ReadOptions
from ilpwrap.sources.page import Page
from ilpwrap.sources.source import Loaded, Source, Unreadable


class Response(Protocol):
    """Of requests, httpx or Scrapy."""

    @property
    def url(self) -> object: ...


# A str is HTML, and never a name.
PageLike = bytes | str | PathLike[str] | Page | Response
# One path stands for all the pages of a folder, a glob or an archive.
Pages = Iterable[PageLike] | PathLike[str]


def as_page(page: PageLike, url: str | None = None, name: str = "page") -> Page:
    if isinstance(page, bytes | str):
        return Page(url or name, page, url)
    if isinstance(page, Page):
        return page
    if isinstance(page, PathLike):
        from ilpwrap.sources.locations import read_page

        return read_page(fspath(page), url=url)
    from ilpwrap.sources.responses import page_from_response

    return page_from_response(page)


def as_sources(pages: Pages, reading: ReadOptions) -> Iterator[Source]:
    if isinstance(pages, PathLike):
        from ilpwrap.sources.locations import find_pages

        return find_pages([fspath(pages)], reading)
    if isinstance(pages, str | bytes):
        raise TypeError('pages must be a list of pages, such as [html], or a Path("folder")')
    return (_source(page, f"pages[{number}]") for number, page in enumerate(pages))


class _PathSource(Source):
    __slots__ = ()

    def read(self) -> Page:
        from ilpwrap.sources.locations import read_page

        return read_page(self.location)


def _source(page: PageLike, name: str) -> Source:
    if isinstance(page, PathLike):
        return _PathSource(fspath(page))
    try:
        return Loaded(as_page(page, name=name))
    except PageError as error:
        return Unreadable(name, error)
