"""How pages are read and fetched."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ilpwrap import limits
from ilpwrap.sources.content import is_page_type
from ilpwrap.sources.json_pages import is_json_type

if TYPE_CHECKING:
    from ilpwrap.sources.cookie_file import SavedCookie
    from ilpwrap.sources.page import Page

USER_AGENT = "ilpwrap"


@dataclass(frozen=True, slots=True)
class Rendering:
    scrolls: int = 0
    clicks: tuple[str, ...] = ()  # the words on controls that load more
    # How usual the most usual field is that a page still lacks, from 0 to 1.
    missing_share: Callable[[Page], float] | None = None


@dataclass(frozen=True, slots=True)
class FetchOptions:
    headers: tuple[tuple[str, str], ...] = ()  # sent only to the site that the user named
    header_sites: tuple[str, ...] = ()  # URLs of the sites that get them, in the place of that
    proxy: str | None = None  # by default, that of HTTP_PROXY, HTTPS_PROXY and NO_PROXY
    timeout: float = 20.0  # seconds of silence
    deadline: float = limits.FETCH_SECONDS  # for one page, with its redirects and retries
    retries: int = 3
    backoff: float = 0.5  # seconds before the first retry; it doubles
    delay: float = 0.5  # seconds between the requests of a sample or a crawl
    max_bytes: int = limits.PAGE_BYTES
    cookies: tuple[SavedCookie, ...] = ()
    render: Rendering | None = None
    save: Path | None = None  # a folder for a copy of each page

    @property
    def user_agent(self) -> str:
        """Unlike the other headers, it goes to every host, and chooses the rules of robots.txt."""
        given = [value for name, value in self.headers if name.strip().lower() == "user-agent"]
        return given[-1].strip() if given else USER_AGENT


@dataclass(frozen=True, slots=True)
class ReadOptions:
    encoding: str | None = None  # outranks what HTTP, an archive or the page says
    base_url: str | None = None  # the address of pages that come with none
    fetch: FetchOptions = FetchOptions()
    # JSON lies beside pages for many reasons, so it is a page only where that is wanted.
    wanted: Literal["markup", "json", "either"] = "markup"

    def wants(self, content_type: str) -> bool:
        """Whether a reply in an archive is a page."""
        if is_json_type(content_type):
            return self.wanted != "markup"
        return self.wanted != "json" and is_page_type(content_type)

    def awaiting(self, missing_share: Callable[[Page], float]) -> ReadOptions:
        """Return the options with which rendering waits for a wrapper's fields."""
        render = self.fetch.render and replace(self.fetch.render, missing_share=missing_share)
        return replace(self, fetch=replace(self.fetch, render=render))

    def rendering(self, is_needed: bool) -> ReadOptions:
        """Return the options with rendering on, if that is needed."""
        if not is_needed or self.fetch.render:
            return self
        return replace(self, fetch=replace(self.fetch, render=Rendering()))

    def for_json(self, is_json: bool) -> ReadOptions:
        return replace(self, wanted="json") if is_json else self
