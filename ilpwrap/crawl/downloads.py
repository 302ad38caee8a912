"""Scrapy's downloader, which paces the requests to each host, running in the background.

Its transport is pages/fetch.py, so that a crawl has the same retries, size cap, address guard and
rule for headers as every other command.
"""

from __future__ import annotations

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import urlsplit

from ilpwrap.errors import IlpwrapError, MissingDependency
from ilpwrap.pages.page import Page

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
Download = Callable[[str, float], "Future[Page]"]  # a URL, and the delay that its host asks for


@contextmanager
def downloads(fetch: Callable[[str], Page], delay: float, concurrency: int) -> Iterator[Download]:
    """Give a function that queues a URL, for `fetch` to get when its host's turn comes."""
    logging.getLogger("scrapy").setLevel(logging.CRITICAL)
    opened: Future[_Spider] = Future()

    async def run() -> None:
        runner = AsyncCrawlerRunner(settings(delay, concurrency))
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


def settings(delay: float, concurrency: int) -> dict[str, Any]:
    return {
        "TWISTED_REACTOR_ENABLED": False,
        "DOWNLOAD_HANDLERS": {_SCHEME: _Handler, "http": None, "https": None},
        "DOWNLOADER_MIDDLEWARES_BASE": {},
        # Naming the extensions leaves out those that listen on a port, such as the telnet console.
        "EXTENSIONS_BASE": {"scrapy.extensions.throttle.AutoThrottle": 0},
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "DOWNLOAD_DELAY": delay,
        "DOWNLOAD_DELAY_JITTER": 0,
        "CONCURRENT_REQUESTS_PER_DOMAIN": concurrency,
        "AUTOTHROTTLE_ENABLED": delay > 0,
        "AUTOTHROTTLE_START_DELAY": delay,
        "AUTOTHROTTLE_MAX_DELAY": max(delay, 60),
        "AUTOTHROTTLE_TARGET_CONCURRENCY": concurrency,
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

    def queue(self, url: str, asked_delay: float) -> Future[Page]:
        return asyncio.run_coroutine_threadsafe(self._download(url, asked_delay), self._loop)

    def finish(self) -> None:
        self._loop.call_soon_threadsafe(self.finished.set)

    async def _download(self, url: str, asked_delay: float) -> Page:
        engine, host = self.crawler.engine, urlsplit(url).hostname or ""
        assert engine is not None
        request = Request(f"{_SCHEME}://page/", meta={"url": url, "download_slot": host})
        if asked_delay > self.settings.getfloat("DOWNLOAD_DELAY"):
            engine.downloader.per_slot_settings[host] = {"delay": asked_delay, "concurrency": 1}
            request.meta["autothrottle_dont_adjust_delay"] = True
        await engine.download_async(request)
        page: Page = request.meta["page"]
        return page


class _Handler(BaseDownloadHandler):
    async def download_request(self, request: Request) -> Response:
        spider, start = self.crawler.spider, time.monotonic()
        assert isinstance(spider, _Spider)
        if spider.finished.is_set():
            raise IlpwrapError("The crawl has ended.")
        fetching = _in_thread(lambda: spider.fetch(request.meta["url"]))
        request.meta["page"] = await asyncio.wrap_future(fetching)
        request.meta["download_latency"] = time.monotonic() - start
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
