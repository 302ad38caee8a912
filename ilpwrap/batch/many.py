"""Many pages at once, for Python programs."""

from __future__ import annotations

import warnings
from collections.abc import Generator, Iterable
from contextlib import closing
from os import PathLike, fspath
from typing import Any

from ilpwrap.batch.runner import read_all
from ilpwrap.batch.tally import Tally
from ilpwrap.errors import IlpwrapWarning, PageError
from ilpwrap.schema import Record
from ilpwrap.sources.locations import read_page
from ilpwrap.sources.objects import as_page
from ilpwrap.sources.page import Page
from ilpwrap.sources.source import Loaded, Source, Unreadable
from ilpwrap.wrapper.loaded import LoadedWrapper


def extract_many(
    wrapper: LoadedWrapper, pages: Iterable[object], jobs: int | None = None
) -> Generator[list[Record], None, None]:
    """Each page's records, in order: one list a page, which is empty for a page that fails.

    A page is HTML as bytes or text, a path, or an HTTP response. A failure gives an
    IlpwrapWarning, and so does drift, after the last page. By default a big batch uses all cores.
    """
    if isinstance(pages, str | bytes | PathLike):
        raise TypeError("pages must be a list of pages, such as [html] or folder.iterdir()")
    if jobs is not None and jobs < 1:
        raise ValueError("jobs must be at least 1, or None to use all cores when that pays")
    return _records(Tally(wrapper), pages, jobs)


def _records(
    tally: Tally, pages: Iterable[Any], jobs: int | None
) -> Generator[list[Record], None, None]:
    sources = (_source(page, f"pages[{number}]") for number, page in enumerate(pages))
    with closing(read_all(sources, tally, jobs)) as results:
        for result in results:
            for message in result.messages:
                warnings.warn(message, IlpwrapWarning, stacklevel=2)
            yield result.records
    for alarm in tally.watch.alarms():
        warnings.warn(alarm, IlpwrapWarning, stacklevel=2)


class _PathSource(Source):
    __slots__ = ()

    def read(self) -> Page:
        return read_page(self.name)


def _source(page: object, name: str) -> Source:
    if isinstance(page, PathLike):
        return _PathSource(fspath(page))
    try:
        return Loaded(as_page(page, name=name))
    except PageError as error:
        return Unreadable(name, error)
