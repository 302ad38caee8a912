"""Fetching in the background: a queue for each host, and a few threads to serve it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue

from ilpwrap.sources.guard import Origin, origin
from ilpwrap.sources.page import Page

Queued = tuple[str, Future[Page]]


class Downloads:
    """Its threads are daemons, unlike an executor's, so that Ctrl-C waits for no server."""

    def __init__(self, fetch: Callable[[str], Page], concurrency: int) -> None:
        self._fetch, self._concurrency = fetch, concurrency
        self._queues: dict[Origin | None, SimpleQueue[Queued | None]] = {}
        self._is_closed = False

    def queue(self, url: str) -> Future[Page]:
        if (host := origin(url)) not in self._queues:
            self._queues[host] = SimpleQueue()
            for _ in range(self._concurrency):
                threading.Thread(
                    target=self._serve, args=(self._queues[host],), daemon=True
                ).start()
        page: Future[Page] = Future()
        self._queues[host].put((url, page))
        return page

    def close(self) -> None:
        """What is still queued is never asked for."""
        self._is_closed = True
        for queue in self._queues.values():
            for _ in range(self._concurrency):
                queue.put(None)

    def _serve(self, queue: SimpleQueue[Queued | None]) -> None:
        while (queued := queue.get()) and not self._is_closed:
            url, page = queued
            try:
                page.set_result(self._fetch(url))
            except Exception as error:
                page.set_exception(error)
