"""Scrapy's downloader, which queues the requests to each host, running in the background.

Its transport is sources/fetch.py, so that a crawl has the same pace, retries, size cap,
address guard and rule for headers as every other command.
"""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import urlsplit

from ilpwrap.errors import IlpwrapError, MissingDependency
from ilpwrap.sources.page import Page

try:
    from scrapy import Request, Spider
    from scrapy.core.downloader.handlers.base import BaseDownloadHandler
    from scrapy.crawler import AsyncCrawlerRunner
    from scrapy.http import Response
except ImportError as error:
    raise MissingDependency.extra("crawl", "Crawling") from error

# Scrapy sees only this scheme, so its own clients can never fetch a page past the guard.
_SCHEME = "ilpwrap"

T = TypeVar("T")
Download = Callable[[str], "Future[Page]"]


@contextmanager
def downloads(fetch: Callable[[str], Page], concurrency: int) -> Iterator[Download]:
    """Give a function that queues a URL, for `fetch` to get when its host's turn comes."""
    logging.getLogger("scrapy").setLevel(logging.CRITICAL)
    opened: Future[_Spider] = Future()

    async def run() -> None:
        runner = AsyncCrawlerRunner(settings(concurrency))
        await runner.crawl(_Spider, fetch=fetch, opened=opened)

    def fail_if_unopened(ended: Future[None]) -> None:
        if not opened.done():
            opened.set_exception(IlpwrapError(f"Scrapy did not start: {ended.exception()!r}"))

    ended = _in_thread(lambda: asyncio.run(run()))
    ended.add_done_callback(fail_if_unopened)
    spider = opened.result()
    try:
        yield spider.queue
    finally:
        spider.finish()


def settings(concurrency: int) -> dict[str, Any]:
    return {
        "TWISTED_REACTOR_ENABLED": False,
        "DOWNLOAD_HANDLERS": {_SCHEME: _Handler, "http": None, "https": None},
        "DOWNLOADER_MIDDLEWARES_BASE": {},
        # Some extensions listen on a port, such as the telnet console.
        "EXTENSIONS_BASE": {},
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "DOWNLOAD_DELAY": 0,
        "CONCURRENT_REQUESTS_PER_DOMAIN": concurrency,
    }


class _Spider(Spider):
    """Stays open, and downloads what another thread queues."""

    name = "ilpwrap"
    fetch: Callable[[str], Page]
    opened: Future[_Spider]

    async def start(self) -> AsyncIterator[Request]:
        self._loop, self.finished = asyncio.get_running_loop(), asyncio.Event()
        self.opened.set_result(self)
        await self.finished.wait()
        return
        yield

    def queue(self, url: str) -> Future[Page]:
        return asyncio.run_coroutine_threadsafe(self._download(url), self._loop)

    def finish(self) -> None:
        self._loop.call_soon_threadsafe(self.finished.set)

    async def _download(self, url: str) -> Page:
        engine, host = self.crawler.engine, urlsplit(url).hostname or ""
        assert engine is not None
        request = Request(f"{_SCHEME}://page/", meta={"url": url, "download_slot": host})
        await engine.download_async(request)
        page: Page = request.meta["page"]
        return page


class _Handler(BaseDownloadHandler):
    async def download_request(self, request: Request) -> Response:
        spider = self.crawler.spider
        assert isinstance(spider, _Spider)
        if spider.finished.is_set():
            raise IlpwrapError("The crawl has ended.")
        fetching = _in_thread(lambda: spider.fetch(request.meta["url"]))
        request.meta["page"] = await asyncio.wrap_future(fetching)
        return Response(request.url, request=request)


def _in_thread(work: Callable[[], T]) -> Future[T]:
    """Python waits for an executor's threads as it exits, and Ctrl-C must not wait for a server."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
