"""Answering a browser's requests through our own fetcher, with its guards, limits and manners."""

from __future__ import annotations

import asyncio
import json
import warnings
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from playwright.async_api import Error, Request, Route

from ilpwrap import limits
from ilpwrap.errors import IlpwrapError, IlpwrapWarning, PageError
from ilpwrap.sources.content import Skipped
from ilpwrap.sources.exchange import Ask, Download
from ilpwrap.sources.links import are_related, host_of
from ilpwrap.sources.responses import Forbidden
from ilpwrap.threads import in_background

_WANTED = ("document", "script", "stylesheet", "xhr", "fetch")
_UNCHANGING = ("script", "stylesheet")  # fetched once for all of a run's pages
_MOST_KEPT_BYTES = 64 * 2**20
# In a picture's place. A failure would make some pages swap its address for a stand-in's.
_PIXEL = b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==")
_NOT_SENT = ("host", "user-agent", "accept-encoding", "content-length", "connection", "sec-ch-")
_NOT_RETURNED = ("content-encoding", "content-length", "transfer-encoding", "alt-svc", "link")


@dataclass
class Relay:
    """For one page. What its own site fails to send makes it fail, as it would be half drawn."""

    first: Download
    fetch: Callable[[Ask], Download]
    kept: dict[str, Download]
    pending: set[Request] = field(default_factory=set)
    count: int = 0
    failure: IlpwrapError | None = None

    def __post_init__(self) -> None:
        self._ready = {self.first.url: self.first}

    def is_own(self, request: Request) -> bool:
        return are_related(host_of(self.first.url) or "", host_of(request.url) or "")

    async def answer(self, route: Route) -> None:
        request = route.request
        with suppress(Error):  # the page has been closed
            if request.resource_type == "image":
                await route.fulfill(body=_PIXEL, content_type="image/gif")
            elif request.resource_type not in _WANTED:
                await route.abort()
            else:
                self.pending.add(request)
                try:
                    await self._relay(route, request)
                finally:
                    self.pending.discard(request)

    async def _relay(self, route: Route, request: Request) -> None:
        is_top = request.is_navigation_request() and request.frame.parent_frame is None
        try:
            got = await self._get(request, is_top)
        except IlpwrapError as error:
            self._note(error, request, is_top)
            await route.abort()
            return
        if is_top and got.url != request.url:
            # A browser that is given a redirect follows it by itself, so it is sent there afresh.
            self._ready[got.url] = got
            address = json.dumps(got.url).replace("<", "\\u003c")
            body = f"<script>location.replace({address})</script>"
            await route.fulfill(body=body, content_type="text/html")
            return
        headers = {name: value for name, value in got.headers.items() if name not in _NOT_RETURNED}
        if host_of(got.url) != host_of(request.url):
            headers.pop("set-cookie", None)
        await route.fulfill(status=got.status, headers=headers, body=got.body)

    async def _get(self, request: Request, is_top: bool) -> Download:
        url, is_kept = request.url, request.resource_type in _UNCHANGING
        if is_top and url in self._ready:
            return self._ready.pop(url)
        if is_kept and url in self.kept:
            return self.kept[url]
        self.count += 1
        if self.count > limits.RENDER_REQUESTS:
            self.failure = PageError(f"it makes more than {limits.RENDER_REQUESTS:,} requests.")
            raise self.failure
        given = (await request.all_headers()).items()
        headers = tuple((name, value) for name, value in given if not name.startswith(_NOT_SENT))
        body = request.post_data_buffer
        ask = Ask(url, request.method, headers, body, page=self.first.url, is_navigation=is_top)
        got = await asyncio.wrap_future(in_background(lambda: self.fetch(ask)))
        room = _MOST_KEPT_BYTES - sum(len(each.body) for each in self.kept.values())
        is_private = "no-store" in got.headers.get("cache-control", "")
        if is_kept and got.status == 200 and len(got.body) < room and not is_private:
            self.kept[url] = got
        return got

    def _note(self, error: IlpwrapError, request: Request, is_top: bool) -> None:
        is_needed = self.is_own(request) and request.resource_type not in ("stylesheet", "document")
        if is_top or not isinstance(error, PageError):
            self.failure = self.failure or error
        elif is_needed and isinstance(error, Forbidden):
            warnings.warn(f"{error} The page is drawn without it.", IlpwrapWarning, stacklevel=1)
        elif is_needed and not isinstance(error, Skipped):
            self.failure = self.failure or error
