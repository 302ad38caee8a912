"""Fetching in the background: a queue for each host, and somewhere for pages to wait."""

from __future__ import annotations

import pickle
import tempfile
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import IO, TypeVar

from ilpwrap.files import explaining
from ilpwrap.sources.guard import Origin, origin
from ilpwrap.sources.page import Page
from ilpwrap.threads import in_background, settle

T = TypeVar("T")

MOST_THREADS = 32
_HELD_BYTES = 64 * 2**20


class Downloads:
    """Hosts are served side by side, each in the order of asking and `concurrency` at a time."""

    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._queues: dict[Origin | None, deque[Callable[[], None]]] = defaultdict(deque)
        self._turns: Counter[Origin | None] = Counter()  # under way or waiting for a thread
        self._waiting: deque[Origin | None] = deque()
        self._threads = 0
        self._lock = threading.Lock()

    def queue(self, url: str, fetch: Callable[[], T]) -> Future[T]:
        result: Future[T] = Future()
        with self._lock:
            self._queues[host := origin(url)].append(partial(settle, result, fetch))
            if self._turns[host] < self._concurrency:
                self._turns[host] += 1
                self._waiting.append(host)
                if self._threads < MOST_THREADS:
                    self._threads += 1
                    in_background(self._serve)
        return result

    def close(self) -> None:
        """What is still queued is never asked for."""
        with self._lock:
            self._queues.clear()

    def _serve(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._threads -= 1
                    return
                host = self._waiting.popleft()
            while work := self._next_for(host):
                work()

    def _next_for(self, host: Origin | None) -> Callable[[], None] | None:
        with self._lock:
            if queue := self._queues[host]:
                return queue.popleft()
            self._turns[host] -= 1
            return None


class Backlog:
    """Pages that came before their turn. A quick host's would fill the memory behind a slow one."""

    def __init__(self) -> None:
        self._bytes = self._on_disk = 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def hold(self, page: Page) -> Callable[[], Page]:
        """Gives the way to take the page back, once."""
        with self._lock:
            if self._bytes < _HELD_BYTES:
                self._bytes += len(page.content)
                return partial(self._release, page)
            with explaining("a temporary file"):
                file = self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                place = file.seek(0, 2)
                pickle.dump(page, file)
            self._on_disk += 1
            return partial(self._load, file, place)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _release(self, page: Page) -> Page:
        with self._lock:
            self._bytes -= len(page.content)
        return page

    def _load(self, file: IO[bytes], place: int) -> Page:
        with self._lock:
            file.seek(place)
            page: Page = pickle.load(file)
            self._on_disk -= 1
            if not self._on_disk:
                file.truncate(0)
        return page
