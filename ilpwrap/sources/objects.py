"""A page as a Python program gives it."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

from ilpwrap.sources.page import Page


def as_page(page: object, url: str | None = None, name: str = "page") -> Page:
    if isinstance(page, bytes | str):
        return Page(url or name, page, url)
    if isinstance(page, Page):
        return page
    if isinstance(page, PathLike):
        from ilpwrap.sources.locations import read_page

        return read_page(Path(page), url=url)
    from ilpwrap.sources.responses import page_from_response

    return page_from_response(page)
